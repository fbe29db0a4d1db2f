"""The bundled motors, read without kmx's readers, and simulated tables of any size."""

from importlib.resources import files

import numpy as np

from kmx.tasks.motors.motors import PARAMETERS, Motors

BUNDLED = files("kmx.datasets") / "motors.csv"


def motors_of(values, share=None):
    values = np.array(values, dtype=float)
    share = np.full(len(values), 1 / len(values)) if share is None else share
    return Motors(values, share, [f"Motor {number + 1}" for number in range(len(values))])


def six_motors():
    table = np.loadtxt(BUNDLED, delimiter=",", skiprows=1, usecols=range(2, 12))
    return motors_of(table[:, :9], table[:, 9])


def simulated_motors(count, seed=0):
    """The six types in turn, with each circuit value, inertia and load moved by up to 15%."""
    rng = np.random.default_rng(seed)
    motors = six_motors().take(np.arange(count) % 6)
    factor = rng.uniform(0.85, 1.15, motors.values.shape)
    factor[:, 6:8] = 1
    share = motors.share * rng.uniform(0.5, 1.5, count)
    return motors_of(motors.values * factor, share / share.sum())


def changed(motors, row, **values):
    table = motors.values.copy()
    for name, value in values.items():
        table[row, PARAMETERS.index(name)] = value
    return motors_of(table, motors.share)


def table_text(motors):
    rows = np.column_stack([np.arange(len(motors)) + 1, motors.values, motors.share])
    lines = [",".join(f"{value:.17g}" for value in row) for row in rows]
    return "\n".join([",".join(["id", *PARAMETERS, "share"]), *lines, ""])
