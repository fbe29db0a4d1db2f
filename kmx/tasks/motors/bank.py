"""Many motors on one voltage, integrated side by side with vector instructions."""

import math
from typing import Annotated

import numpy as np

from kmx.core.arrays import Array, Vector
from kmx.core.errors import Refused
from kmx.kernels.simd import summing
from kmx.tasks.motors.motors import OMEGA, Motors, SteadyState

SAMPLE_SECONDS = 1e-3
MAX_STEPS_PER_SAMPLE = 100

# Classical Runge-Kutta: each stage's weight, and how far into the step the next one looks.
STAGE_WEIGHT = (1 / 6, 1 / 3, 1 / 3, 1 / 6)
STAGE_REACH = (0.5, 0.5, 1.0, 1.0)
LAST_STAGE = 3

LANES = 32
_CONSTANTS = ("g", "b", "rating", "drop", "decay", "fan_torque", "fixed_torque", "mobility")
_STATES = [f"{at}_{part}" for at in ("now", "start", "end") for part in ("re", "im", "slip")]
BLOCK = np.dtype([(name, np.float64, LANES) for name in (*_CONSTANTS, *_STATES)], align=True)
"""LANES motors. Fixed offsets show the compiler that the fields cannot overlap.

The EMF and slip are held three times: at the stage to come, at the start of the step, and at
its end as far as the stages have summed it.
"""
Bank = Annotated[Array, BLOCK, 1]


def pack_bank(motors: Motors, state: SteadyState, rating: Vector) -> Array:
    """Blocks of motors in their steady state. Spare lanes repeat motors, with a rating of 0."""
    bank = np.zeros(math.ceil(len(motors) / LANES), BLOCK)
    fields = {
        "g": state.admittance.real,
        "b": state.admittance.imag,
        "rating": np.pad(rating, (0, -len(motors) % LANES)),
        "drop": state.reactance_drop,
        "decay": state.decay,
        "fan_torque": state.torque * motors.column("A"),
        "fixed_torque": state.torque * motors.column("C"),
        "mobility": 1 / motors.column("TJ"),
    } | dict(zip(_STATES, [state.emf.real, state.emf.imag, state.slip] * 3, strict=True))
    for name, values in fields.items():
        bank[name] = np.resize(values, (len(bank), LANES))
    return bank


def steps_per_sample(motors: Motors, state: SteadyState) -> int:
    """Enough that no step outlasts a motor's fastest mode, which would make the method diverge."""
    electrical = state.decay * np.abs(1 + 1j * state.reactance_drop * state.admittance)
    inertia = motors.column("TJ")
    mechanical = np.sqrt(OMEGA * np.abs(state.admittance) / inertia) + 2 * state.torque / inertia
    rate = np.maximum(electrical, mechanical)
    steps = rate.max(initial=OMEGA) * SAMPLE_SECONDS
    if steps > MAX_STEPS_PER_SAMPLE:
        raise Refused(
            f"{motors.names[rate.argmax()]} has a time constant of {1 / rate.max():.2g} s, and "
            f"the least that can be simulated is {SAMPLE_SECONDS / MAX_STEPS_PER_SAMPLE:g} s. "
            "Check that TJ is in seconds and that the impedances are per unit."
        )
    return math.ceil(steps)


@summing
def advance_bank(bank: Bank, voltage: complex, stage: int, step: float) -> complex:
    """Take one Runge-Kutta stage; return the current that the new EMFs inject into the bus."""
    weight, reach = STAGE_WEIGHT[stage] * step, STAGE_REACH[stage] * step
    last = stage == LAST_STAGE
    injected_re = injected_im = 0.0
    for index in range(len(bank)):
        m = bank[index]
        for i in range(LANES):
            re, im, slip, g, b = m.now_re[i], m.now_im[i], m.now_slip[i], m.g[i], m.b[i]
            current_re = g * (voltage.real - re) - b * (voltage.imag - im)
            current_im = g * (voltage.imag - im) + b * (voltage.real - re)
            d_re = OMEGA * slip * im - (re + m.drop[i] * current_im) * m.decay[i]
            d_im = -OMEGA * slip * re - (im - m.drop[i] * current_re) * m.decay[i]
            load = m.fan_torque[i] * (1 - slip) * (1 - slip) + m.fixed_torque[i]
            d_slip = (load - re * current_re - im * current_im) * m.mobility[i]
            if (slip >= 1) & (d_slip > 0):  # The load does not turn a stalled rotor backwards.
                d_slip = 0.0

            m.end_re[i] += weight * d_re
            m.end_im[i] += weight * d_im
            m.end_slip[i] += weight * d_slip
            if last:
                re = m.start_re[i] = m.end_re[i]
                im = m.start_im[i] = m.end_im[i]
                slip = m.start_slip[i] = m.end_slip[i]
            else:
                re = m.start_re[i] + reach * d_re
                im = m.start_im[i] + reach * d_im
                slip = m.start_slip[i] + reach * d_slip
            m.now_re[i], m.now_im[i], m.now_slip[i] = re, im, slip
            injected_re += m.rating[i] * (g * re - b * im)
            injected_im += m.rating[i] * (g * im + b * re)
    return complex(injected_re, injected_im)
