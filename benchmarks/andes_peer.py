"""The same motors, network and fault in ANDES, an independent power-system simulator."""

import logging
from typing import Any, NamedTuple

import andes
import numpy as np

from kmx.tasks.motors import network
from kmx.tasks.motors.motors import Motors, steady_state
from kmx.tasks.motors.transient import build_system, ratings

FAULT_REACTANCE = 1e-4  # The value that ANDES takes by default; kmx is given the same.
FAULT_AT = 0.002  # ANDES takes no event at time 0.
MARGIN_MS = 0.1

logging.getLogger("andes").setLevel(logging.CRITICAL)  # It logs an unstable run as an error.


class Agreement(NamedTuple):
    """The largest gaps in initial slip and in δ3 − δ1, and ANDES's verdicts around kmx's limit."""

    cct_ms: float
    slip_gap: float
    angle_gap: float
    stable_below: bool
    stable_above: bool


def prepared(motors: Motors, motor_fraction: float, clearing_ms: float, step: float = 1e-3) -> Any:
    """A system with its power flow solved, ready for `TDS.run()` over two seconds.

    kmx supplies each motor's load torque and the static load that is left; ANDES finds the slips.
    """
    options = ["Runtime.sparselib=spsolve"]  # The default solver crashes on six motors.
    system = andes.System(default_config=True, no_output=True, config_option=options)
    voltage = network.motor_voltage()
    state, rating = steady_state(motors, voltage), ratings(motors, motor_fraction)
    loads = network.LOADS.copy()
    drawn = np.sum(rating * state.admittance * (voltage - state.emf))
    loads[network.MOTOR_BUS] -= voltage * drawn.conjugate()

    for bus, load in enumerate(loads):
        system.add("Bus", idx=bus)
        if load:
            system.add("PQ", bus=bus, p0=load.real, q0=load.imag)
    for index, (start, end, r, x, b) in enumerate(network.BRANCHES):
        system.add("Line", idx=index, bus1=start, bus2=end, r=r, x=x, b=b)
    for bus in range(network.GENERATORS):
        set_point = {"p0": network.GENERATOR_POWER[bus], "v0": network.GENERATOR_VOLTAGE[bus]}
        system.add("PV" if bus else "Slack", idx=bus, bus=bus, **set_point)
        machine = {"xd1": network.GENERATOR_REACTANCE[bus], "M": 2 * network.GENERATOR_INERTIA[bus]}
        system.add("GENCLS", bus=bus, gen=bus, D=0, **machine)
    for values, size, torque in zip(motors.values, rating, state.torque * rating, strict=True):
        circuit = dict(zip(("rs", "xs", "xm", "rr1", "xr1"), values[:5] / size, strict=True))
        TJ, A, C = values[5:8]
        # Its torque is c1 + c2 + c3 − (c2 + 2·c3)·s + c2·s².
        load = {"c1": torque * (C - A / 2), "c2": torque * A, "c3": torque * A / 2}
        system.add("Motor3", bus=network.MOTOR_BUS, Hm=TJ * size / 2, **circuit, **load)

    cleared = FAULT_AT + clearing_ms / 1000
    line = network.BRANCHES.index(network.FAULTED_LINE)
    system.add("Fault", bus=network.FAULT_BUS, tf=FAULT_AT, tc=cleared, xf=FAULT_REACTANCE)
    system.add("Toggle", model="Line", dev=line, t=cleared)
    system.setup()
    if not system.PFlow.run():
        raise RuntimeError("The power flow does not converge in ANDES.")
    system.TDS.config.tf, system.TDS.config.tstep = FAULT_AT + 2, step
    system.TDS.config.no_tqdm = 1
    return system


def agreement(motors: Motors, motor_fraction: float) -> Agreement:
    """Run ANDES, with a 2 ms step, at 110 ms and on either side of kmx's critical time."""
    own = build_system(motors, motor_fraction, fault_reactance=FAULT_REACTANCE)
    cct = float(own.critical_clearing_ms())
    usual, below, above = (
        prepared(motors, motor_fraction, ms, step=2e-3)
        for ms in (110, cct - MARGIN_MS, cct + MARGIN_MS)
    )
    slips = usual.Motor3.slip.v - steady_state(motors, network.motor_voltage()).slip
    times, angles = _swing(usual)
    theirs = np.interp(np.arange(own.samples) / 1000, times, angles[:, 2] - angles[:, 0])
    angle_gap = np.abs(theirs - own.simulate(110).curves["angle_deg"]).max()
    stable = [_keeps_in_step(system) for system in (below, above)]
    return Agreement(cct, np.abs(slips).max(initial=0), angle_gap, *stable)


def _swing(system: Any) -> tuple[np.ndarray, np.ndarray]:
    """Seconds from the fault on, and the generators' angles in degrees."""
    system.TDS.run()
    series = system.dae.ts
    return series.t - FAULT_AT, np.degrees(series.x[:, system.GENCLS.delta.a])


def _keeps_in_step(system: Any) -> bool:
    times, angles = _swing(system)
    in_step = np.ptp(angles, axis=1).max() <= 180
    if in_step and times[-1] < 1.99:
        raise RuntimeError(f"ANDES stopped at {times[-1]:.3f} s with the generators in step.")
    return bool(in_step)
