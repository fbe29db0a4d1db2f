"""The motor's equations as a textbook writes them, for SciPy to solve."""

import numpy as np
from scipy.optimize import brentq

OMEGA = 120 * np.pi


def impedance(values, slip):
    R1, X1, Xm, R2, X2 = values[:5]
    rotor = R2 / slip + 1j * X2
    return R1 + 1j * X1 + 1j * Xm * rotor / (1j * Xm + rotor)


class PlainMotor:
    def __init__(self, values, voltage):
        R1, X1, Xm, R2, X2, self.TJ, self.A, self.C, L = values
        self.inner = R1 + 1j * (X1 + X2 * Xm / (X2 + Xm))
        self.drop, self.T0 = X1 + Xm - self.inner.imag, (X2 + Xm) / (OMEGA * R2)

        def surplus(slip):
            return abs(voltage) ** 2 * (1 / impedance(values, slip)).real - L

        slips = np.geomspace(1e-6, 1, 200)
        slip = brentq(surplus, 1e-6, slips[np.argmax(surplus(slips) > 0)], xtol=1e-15)
        current = voltage / impedance(values, slip)
        emf = voltage - self.inner * current
        self.Tm0 = (emf * current.conjugate()).real / (self.A * (1 - slip) ** 2 + self.C)
        self.start = np.array([emf, slip])

    def slopes(self, state, voltage):
        emf, slip = state[0], state[1].real
        current = (voltage - emf) / self.inner
        load = self.Tm0 * (self.A * (1 - slip) ** 2 + self.C)
        return [
            -1j * OMEGA * slip * emf - (emf - 1j * self.drop * current) / self.T0,
            (load - (emf * current.conjugate()).real) / self.TJ,
        ]
