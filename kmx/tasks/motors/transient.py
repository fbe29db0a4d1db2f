"""A three-phase fault next to bus 7, cleared by opening line 5-7, and its critical duration."""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from kmx.core.arrays import Array
from kmx.core.errors import Refused
from kmx.tasks.motors import network
from kmx.tasks.motors.bank import SAMPLE_SECONDS, pack_bank, steps_per_sample
from kmx.tasks.motors.motors import Motors, steady_state
from kmx.tasks.motors.network import GENERATOR_REACTANCE, GENERATORS, LOADS, MOTOR_BUS
from kmx.tasks.motors.swing import CURVES, MACHINE, integrate

FAULT_REACTANCE = 1e-6
SCAN_MS = range(0, 501, 10)
HALVINGS = 10


class Response(NamedTuple):
    """The CURVES by name, a sample per ms from the fault on. They end where stability is lost."""

    curves: dict[str, Array]
    stable: bool


@dataclass(frozen=True, eq=False)
class System:
    """The network with its generators and motors, the instant before the fault."""

    machines: Array
    bank: Array
    currents: Array
    impedances: Array
    load_admittance: complex
    samples: int
    steps: int

    def simulate(self, clearing_ms: float) -> Response:
        curves = np.empty((self.samples, len(CURVES)))
        count, stable = integrate(
            self.machines.copy(),
            self.bank.copy(),
            self.currents.copy(),
            self.impedances,
            self.load_admittance,
            clearing_ms / 1000,
            self.steps,
            curves,
        )
        if not np.isfinite(curves[count - 1]).all():
            raise Refused(
                f"The simulation of a {clearing_ms:g} ms fault diverged. Lower `step_ms`."
            )
        return Response(dict(zip(CURVES, curves[:count].T, strict=True)), stable)

    def critical_clearing_ms(self) -> float | str:
        """The longest fault up to which the machines keep in step, or why there is none."""
        unstable: float | None = next((ms for ms in SCAN_MS if not self.simulate(ms).stable), None)
        if unstable is None:
            return f"above {SCAN_MS[-1]} ms"
        if unstable == 0:
            return "unstable without a fault"
        stable = unstable - SCAN_MS.step
        for _ in range(HALVINGS):
            middle = (stable + unstable) / 2
            if self.simulate(middle).stable:
                stable = middle
            else:
                unstable = middle
        return stable


def curves_at_rest() -> dict[str, float]:
    flow, load = network.power_flow(), LOADS[MOTOR_BUS]
    angle = np.angle(flow.emf[2] / flow.emf[0], deg=True)
    values = angle, abs(flow.voltage[2]), abs(flow.voltage[MOTOR_BUS]), load.real, load.imag
    return dict(zip(CURVES, values, strict=True))


def ratings(motors: Motors, motor_fraction: float) -> Array:
    """Each motor's rating on the system's base."""
    return motors.rating * motor_fraction * LOADS[MOTOR_BUS].real


def build_system(
    motors: Motors,
    motor_fraction: float,
    horizon: float = 2.0,
    step_ms: float = 1.0,
    fault_reactance: float = FAULT_REACTANCE,
) -> System:
    """What the motors leave of their bus's load is an impedance, so the power flow still holds."""
    flow, voltage = network.power_flow(), network.motor_voltage()
    state, rating = steady_state(motors, voltage), ratings(motors, motor_fraction)
    injected = np.sum(rating * state.admittance * state.emf)

    shunts = LOADS.conj() / np.abs(flow.voltage) ** 2
    shunts[:GENERATORS] += 1 / (1j * GENERATOR_REACTANCE)
    shunts[MOTOR_BUS] += injected / voltage
    faulted = network.admittance_matrix(network.BRANCHES) + np.diag(shunts)
    cleared = faulted - network.admittance_matrix([network.FAULTED_LINE])
    faulted[network.FAULT_BUS, network.FAULT_BUS] += 1 / (1j * fault_reactance)
    ports = [*range(GENERATORS), MOTOR_BUS]

    machines = np.zeros(GENERATORS, MACHINE)
    machines["emf"], machines["power"] = np.abs(flow.emf), flow.generation.real
    machines["now_angle"] = machines["start_angle"] = machines["end_angle"] = np.angle(flow.emf)
    return System(
        machines=machines,
        bank=pack_bank(motors, state, rating),
        currents=np.r_[flow.emf / (1j * GENERATOR_REACTANCE), injected],
        impedances=np.linalg.inv([faulted, cleared])[np.ix_([0, 1], ports, ports)],
        load_admittance=shunts[MOTOR_BUS],
        samples=round(horizon / SAMPLE_SECONDS) + 1,
        steps=max(steps_per_sample(motors, state), math.ceil(1 / step_ms)),
    )
