"""Third-order induction motors, and their steady state. Per unit on each motor's own rating."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kmx.core.arrays import Array, Matrix, Vector
from kmx.core.errors import Refused

FREQUENCY_HZ = 60
OMEGA = 2 * math.pi * FREQUENCY_HZ
PARAMETERS = ("R1", "X1", "Xm", "R2", "X2", "TJ", "A", "C", "L")


@dataclass(frozen=True, eq=False)
class Motors:
    """Motors on one bus.

    Attributes:
        values: A row per motor, with the columns of PARAMETERS.
        share: Each motor's part of the active power that they draw together.
        names: What a message calls each, such as "Motor 6".
    """

    values: Matrix
    share: Vector
    names: list[str]

    def __len__(self) -> int:
        return len(self.share)

    def take(self, rows: Array) -> "Motors":
        return Motors(self.values[rows], self.share[rows], [self.names[row] for row in rows])

    def column(self, parameter: str) -> Vector:
        return self.values[:, PARAMETERS.index(parameter)]

    @property
    def rating(self) -> Vector:
        """Each motor's rating, per unit of the active power that they draw together."""
        return self.share / self.column("L")

    @property
    def eigenvalue(self) -> Vector:
        """An approximation of the slow mode, in 1/s."""
        return -1 / (self.column("R2") * self.column("TJ"))


class SteadyState(NamedTuple):
    """Each motor at rest in its equations, and the constants of those equations.

    Attributes:
        admittance: 1 / (R1 + jX'), through which the EMF draws its current.
        reactance_drop: X − X'.
        decay: 1 / T0, the rate at which the EMF of an open-circuited motor fades.
        torque: Tm0, the load torque at synchronous speed.
    """

    slip: Vector
    emf: Array
    admittance: Array
    reactance_drop: Vector
    decay: Vector
    torque: Vector


def steady_state(motors: Motors, voltage: complex) -> SteadyState:
    """The state in which each motor draws its load factor L. Refused if one cannot."""
    R1, X1, Xm, R2, X2, _, A, C, _ = motors.values.T
    slip = steady_slip(motors, abs(voltage))
    current = voltage / (R1 + 1j * X1 + 1 / (1 / (1j * Xm) + 1 / (R2 / slip + 1j * X2)))
    transient = X1 + X2 * Xm / (X2 + Xm)
    emf = voltage - (R1 + 1j * transient) * current
    return SteadyState(
        slip=slip,
        emf=emf,
        admittance=1 / (R1 + 1j * transient),
        reactance_drop=X1 + Xm - transient,
        decay=OMEGA * R2 / (X2 + Xm),
        torque=(emf * current.conj()).real / (A * (1 - slip) ** 2 + C),
    )


@np.errstate(all="ignore")
def steady_slip(motors: Motors, voltage: float) -> Vector:
    """The smaller slip at which the input power is L: a quadratic in r = R2 / slip."""
    R1, X1, Xm, R2, X2, _, A, C, L = motors.values.T
    conductance, stator, rotor = L / voltage**2, X1 + Xm, X2 + Xm
    leakage = stator * rotor - Xm**2
    a = conductance * (R1**2 + stator**2) - R1
    b = Xm**2 * (2 * conductance * R1 - 1)
    c = conductance * ((R1 * rotor) ** 2 + leakage**2) - R1 * rotor**2
    r = (np.sqrt(b**2 - 4 * a * c) - b) / (2 * a)
    slip = R2 / r

    # Power peaks at a larger slip than torque does, so a root may lie where the motor stalls.
    # The torque is proportional to r / D(r); compare the logarithmic slopes against slip.
    real, imaginary = R1 * r - leakage, stator * r + R1 * rotor
    motor_slope = (2 * r * (R1 * real + stator * imaginary) / (real**2 + imaginary**2) - 1) / slip
    load_slope = -2 * A * (1 - slip) / (A * (1 - slip) ** 2 + C)

    runs = (a > 0) & (slip > 0) & (slip < 1) & (motor_slope > load_slope)
    if not runs.all():
        row = runs.argmin()
        why = "its losses at no load are higher" if a[row] <= 0 else "it would stall"
        raise Refused(
            f"{motors.names[row]} cannot run at the load factor L = {L[row]:.6g} on a voltage of "
            f"{voltage:.4g} pu: {why}. L is input power over rating, and the impedances are per "
            "unit on that same rating."
        )
    return slip
