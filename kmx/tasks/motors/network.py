"""The 3-machine 9-bus system (Anderson and Fouad) and its power flow. Buses count from 0."""

from collections.abc import Iterable
from functools import cache
from typing import NamedTuple

import numpy as np

from kmx.core.arrays import Array
from kmx.core.errors import Refused


class Branch(NamedTuple):
    start: int
    end: int
    resistance: float
    reactance: float
    charging: float = 0.0


BASE_MVA = 100.0
BUSES = 9
MOTOR_BUS = 4
FAULT_BUS = 6
FAULTED_LINE = Branch(4, 6, 0.032, 0.161, 0.306)
BRANCHES = (
    Branch(0, 3, 0.0, 0.0576),
    Branch(1, 6, 0.0, 0.0625),
    Branch(2, 8, 0.0, 0.0586),
    Branch(3, 4, 0.010, 0.085, 0.176),
    Branch(3, 5, 0.017, 0.092, 0.158),
    FAULTED_LINE,
    Branch(5, 8, 0.039, 0.170, 0.358),
    Branch(6, 7, 0.0085, 0.072, 0.149),
    Branch(7, 8, 0.0119, 0.1008, 0.209),
)
LOADS = np.array([0, 0, 0, 0, 1.25 + 0.5j, 0.9 + 0.3j, 0, 1 + 0.35j, 0])

# The generators stand at the first buses. The first is the slack, whose power is solved for.
GENERATORS = 3
GENERATOR_VOLTAGE = np.array([1.04, 1.025, 1.025])
GENERATOR_POWER = np.array([0.0, 1.63, 0.85])
GENERATOR_REACTANCE = np.array([0.0608, 0.1198, 0.1813])
GENERATOR_INERTIA = np.array([23.64, 6.40, 3.01])

TOLERANCE = 1e-10
MAX_ITERATIONS = 30


class PowerFlow(NamedTuple):
    """Each bus's voltage, and each generator's power and EMF behind its transient reactance."""

    voltage: Array
    generation: Array
    emf: Array


def admittance_matrix(branches: Iterable[Branch]) -> Array:
    matrix = np.zeros((BUSES, BUSES), complex)
    for start, end, resistance, reactance, charging in branches:
        series = 1 / complex(resistance, reactance)
        matrix[[start, end], [start, end]] += series + 0.5j * charging
        matrix[[start, end], [end, start]] -= series
    return matrix


def solve_power_flow(loads: Array) -> PowerFlow:
    """Newton's method from a flat start, with loads of constant power."""
    matrix = admittance_matrix(BRANCHES)
    wanted = np.pad(GENERATOR_POWER, (0, BUSES - GENERATORS)) - loads
    polar = np.r_[np.zeros(BUSES), GENERATOR_VOLTAGE, np.ones(BUSES - GENERATORS)]
    free = np.r_[1:BUSES, BUSES + GENERATORS : 2 * BUSES]
    for _ in range(MAX_ITERATIONS):
        voltage = polar[BUSES:] * np.exp(1j * polar[:BUSES])
        power = voltage * (matrix @ voltage).conj()
        mismatch = np.r_[(wanted - power).real, (wanted - power).imag][free]
        if np.abs(mismatch).max() < TOLERANCE:
            generation, terminal = (power + loads)[:GENERATORS], voltage[:GENERATORS]
            emf = terminal + 1j * GENERATOR_REACTANCE * (generation / terminal).conj()
            return PowerFlow(voltage, generation, emf)
        flows = voltage[:, None] * (matrix * voltage).conj()
        slopes = np.c_[1j * (np.diag(power) - flows), (np.diag(power) + flows) / polar[BUSES:]]
        jacobian = np.r_[slopes.real, slopes.imag][np.ix_(free, free)]
        polar[free] += np.linalg.solve(jacobian, mismatch)
    raise Refused(
        f"The power flow does not converge with {loads[MOTOR_BUS].real * BASE_MVA:.6g} MW at the "
        f"motors' bus {MOTOR_BUS + 1}: the network cannot supply these loads."
    )


@cache
def power_flow() -> PowerFlow:
    """The state before the fault. Motors replace part of a load, so every model shares it."""
    return solve_power_flow(LOADS)


def motor_voltage() -> complex:
    return complex(power_flow().voltage[MOTOR_BUS])
