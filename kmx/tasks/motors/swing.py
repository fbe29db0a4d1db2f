"""The compiled transient: classical generators and a bank of motors on a linear network.

The motors share a bus, so the network sees only the sum of their currents. It therefore reduces
to four ports, the generators' buses and the motors', and a step is linear in the motors.
"""

import math
from typing import Annotated

import numpy as np

from kmx.core.arrays import Array, Matrix
from kmx.kernels.simd import inline_helper, kernel
from kmx.tasks.motors.bank import (
    LAST_STAGE,
    SAMPLE_SECONDS,
    STAGE_REACH,
    STAGE_WEIGHT,
    Bank,
    advance_bank,
)
from kmx.tasks.motors.motors import OMEGA
from kmx.tasks.motors.network import GENERATOR_INERTIA, GENERATOR_REACTANCE, GENERATORS

MOTOR_PORT = GENERATORS
PORTS = GENERATORS + 1
FAULTED, CLEARED = 0, 1
TIME_TOLERANCE = 1e-12

CURVES = ("angle_deg", "voltage_pu", "bus5_voltage_pu", "bus5_active_pu", "bus5_reactive_pu")
"""δ3 − δ1, |V3|, and the voltage and whole load of the motors' bus."""

_STATES = [f"{at}_{part}" for at in ("now", "start", "end") for part in ("angle", "speed")]
MACHINE = np.dtype([(name, np.float64) for name in ("emf", "power", *_STATES)], align=True)
"""A generator. Its state is held three times, as a motor's is; the speed is a deviation."""
Machines = Annotated[Array, MACHINE, 1]
Currents = Annotated[Array, complex, 1]
Impedance = Annotated[Array, complex, 2]


@kernel
def integrate(
    machines: Machines,
    bank: Bank,
    currents: Currents,
    impedances: Annotated[Array, complex, 3],
    load_admittance: complex,
    clearing: float,
    steps: int,
    curves: Matrix,
) -> tuple[int, bool]:
    """Fill `curves`, a row per sample; return how many, and whether the machines kept in step.

    `currents` are injected at the ports, and `impedances[FAULTED]` and `[CLEARED]` turn them
    into voltages. `machines`, `bank` and `currents` come in the steady state and are used up.
    """
    step = SAMPLE_SECONDS / steps
    for sample in range(len(curves)):
        time = sample * SAMPLE_SECONDS
        impedance = impedances[CLEARED if time >= clearing - TIME_TOLERANCE else FAULTED]
        voltage = _port_voltage(impedance, currents, MOTOR_PORT)
        power = voltage * (load_admittance * voltage - currents[MOTOR_PORT]).conjugate()
        first, second, third = machines[0].now_angle, machines[1].now_angle, machines[2].now_angle
        curves[sample, 0] = math.degrees(third - first)
        curves[sample, 1] = abs(_port_voltage(impedance, currents, 2))
        curves[sample, 2] = abs(voltage)
        curves[sample, 3], curves[sample, 4] = power.real, power.imag
        if max(first, second, third) - min(first, second, third) > math.pi:
            return sample + 1, False
        for part in range(steps):
            faulted = min(max(clearing - time - part * step, 0.0), step)
            if faulted > TIME_TOLERANCE:
                _take_step(machines, bank, currents, impedances[FAULTED], faulted)
            if step - faulted > TIME_TOLERANCE:
                _take_step(machines, bank, currents, impedances[CLEARED], step - faulted)
    return len(curves), True


@kernel
def _take_step(
    machines: Machines, bank: Bank, currents: Currents, impedance: Impedance, step: float
) -> None:
    for stage in range(LAST_STAGE + 1):
        weight, reach = STAGE_WEIGHT[stage] * step, STAGE_REACH[stage] * step
        voltage = _port_voltage(impedance, currents, MOTOR_PORT)
        for port in range(GENERATORS):
            m = machines[port]
            # The reactance takes no active power, so Pe is that of the source current.
            terminal = _port_voltage(impedance, currents, port)
            electrical = (terminal * currents[port].conjugate()).real
            d_angle = OMEGA * m.now_speed
            d_speed = (m.power - electrical) / (2 * GENERATOR_INERTIA[port])
            m.end_angle += weight * d_angle
            m.end_speed += weight * d_speed
            if stage == LAST_STAGE:
                m.now_angle = m.start_angle = m.end_angle
                m.now_speed = m.start_speed = m.end_speed
            else:
                m.now_angle = m.start_angle + reach * d_angle
                m.now_speed = m.start_speed + reach * d_speed
        for port in range(GENERATORS):
            angle, size = machines[port].now_angle, machines[port].emf / GENERATOR_REACTANCE[port]
            currents[port] = complex(size * math.sin(angle), -size * math.cos(angle))
        currents[MOTOR_PORT] = advance_bank(bank, voltage, stage, step)


@inline_helper
def _port_voltage(impedance: Impedance, currents: Currents, port: int) -> complex:
    voltage = 0j
    for other in range(PORTS):
        voltage += impedance[port, other] * currents[other]
    return voltage
