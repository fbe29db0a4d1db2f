"""How strongly each parameter moves a motor's apparent impedance under two voltage signals."""

import math
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np

from kmx.core.arrays import Array, Matrices, Matrix, Vector
from kmx.kernels.simd import inline_helper, summing
from kmx.tasks.motors.bank import (
    LANES,
    LAST_STAGE,
    SAMPLE_SECONDS,
    Bank,
    advance_bank,
    pack_bank,
    steps_per_sample,
)
from kmx.tasks.motors.motors import PARAMETERS, Motors, steady_state

SAMPLES = 2000
SAG_SAMPLES = 100
NUDGE = 0.01
MOTORS_AT_ONCE = 8 * LANES  # Bounds the memory that their nudged copies take.
UP, DOWN, UNMOVED = 0, 1, 2


def sensitivities(motors: Motors, relative: bool) -> Matrix:
    """By motor and parameter, the mean over time of |dZ/dθ|; if relative, of |dZ/dθ|·θ/|Z|."""
    batches = np.array_split(np.arange(len(motors)), math.ceil(len(motors) / MOTORS_AT_ONCE))
    return np.concatenate([_of_batch(motors.take(rows), relative) for rows in batches])


def _of_batch(motors: Motors, relative: bool) -> Matrix:
    """A lane is one parameter of one motor; its two or three copies lie in adjacent blocks."""
    nudge = NUDGE * np.where(motors.values == 0, 1, motors.values)
    shift = (nudge[:, :, None] * np.eye(len(PARAMETERS))).reshape(-1, len(PARAMETERS))
    copies = motors.take(np.arange(len(motors)).repeat(len(PARAMETERS)))
    names = [f"{name}, with {p} moved by 1%," for name in motors.names for p in PARAMETERS]
    banks = []
    for sign in (1, -1, 0) if relative else (1, -1):
        moved = replace(copies, values=copies.values + sign * shift, names=names)
        banks.append(pack_bank(moved, steady_state(moved, 1.0), moved.rating))

    signals = _signals(steps_per_sample(motors, steady_state(motors, 1.0)))
    groups = np.stack(banks, axis=1)
    sums = np.zeros((len(groups), LANES))
    for group, total in zip(groups, sums, strict=True):
        for signal in signals:
            _add_impedance_gaps(group.copy(), signal, total)
    gaps = sums.ravel()[: nudge.size].reshape(nudge.shape) / (len(signals) * SAMPLES)
    return gaps / (2 * nudge) * (motors.values if relative else 1)


@cache
def _signals(steps: int) -> Array:
    """The voltage by signal, sample, step and stage: a damped swing, and a sag with recovery."""
    sample, part, stage = np.ix_(range(SAMPLES), range(steps), [0, 0.5, 0.5, 1])
    time = (sample + (part + stage) / steps) * SAMPLE_SECONDS
    swing = 1 + 0.05 * np.exp(-time) * np.sin(2 * np.pi * time)
    recovery = 1 - 0.15 * np.exp((SAG_SAMPLES * SAMPLE_SECONDS - time) / 0.2)
    return np.stack([swing, np.where(sample < SAG_SAMPLES, 0.6, recovery)])


@summing
def _add_impedance_gaps(group: Bank, signal: Matrices, total: Vector) -> None:
    """Add |Z⁺ − Z⁻| of every sample to `total`; over |Z|, if the group has unmoved motors."""
    samples, steps, _ = signal.shape
    relative = len(group) > UNMOVED
    up, down, unmoved = group[UP], group[DOWN], group[len(group) - 1]
    for sample in range(samples):
        voltage = signal[sample, 0, 0]
        for i in range(LANES):
            # With Z = V / I, the gap is V·|I⁺ − I⁻| / |I⁺·I⁻|, and 1 / |Z| is |I| / V.
            above, below = _current(up, i, voltage), _current(down, i, voltage)
            factor = _squared(_current(unmoved, i, voltage)) if relative else voltage * voltage
            total[i] += math.sqrt(factor * _squared(above - below) / _squared(above * below))
        for part in range(steps):
            for stage in range(LAST_STAGE + 1):
                at = complex(signal[sample, part, stage])
                advance_bank(group, at, stage, SAMPLE_SECONDS / steps)


@inline_helper
def _current(block: Any, i: int, voltage: float) -> complex:
    return complex(block.g[i], block.b[i]) * complex(voltage - block.now_re[i], -block.now_im[i])


@inline_helper
def _squared(value: complex) -> float:
    return value.real * value.real + value.imag * value.imag
