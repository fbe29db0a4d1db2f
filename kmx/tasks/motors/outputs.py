"""The tables that a trial keeps of its motors, weights and equivalents."""

import numpy as np

from kmx.core.arrays import Columns, Labels, Matrix, Vector
from kmx.rows.dense import DenseRows
from kmx.tasks.motors.bus import MotorBus
from kmx.tasks.motors.equivalents import rows_by_group
from kmx.tasks.motors.motors import FREQUENCY_HZ, PARAMETERS, Motors, steady_state
from kmx.tasks.motors.network import BASE_MVA, motor_voltage
from kmx.tasks.motors.transient import ratings

BASES = f"pu on rating_mva and the bus's rated voltage, {FREQUENCY_HZ} Hz; TJ = 2H in s"


def motor_table(bus: MotorBus, motor_fraction: float) -> Columns:
    return {
        "id": bus.ids,
        **({"name": bus.names} if any(bus.names) else {}),
        **_described(bus.motors, motor_fraction),
        "eigenvalue": bus.motors.eigenvalue,
    }


def equivalent_table(bus: MotorBus, groups: Labels, merged: Motors, fraction: float) -> Columns:
    """All that another simulator needs. The bases are a column, so that any export has them."""
    return {
        "group": np.arange(len(merged)) + 1,
        **_described(merged, fraction),
        "voltage_pu": np.full(len(merged), abs(motor_voltage())),
        "bases": [BASES] * len(merged),
        "members": ["; ".join(bus.ids[row] for row in rows) for rows in rows_by_group(groups)],
    }


def center_table(bus: MotorBus, groups: Labels) -> Columns:
    """The plain mean of each group's parameters."""
    sizes = np.bincount(groups)
    means = DenseRows(bus.motors.values).means(groups, len(sizes))
    return {"group": np.arange(len(sizes)) + 1, "motors": sizes, **_by_parameter(means)}


def weight_tables(bus: MotorBus, sensitivities: Matrix, weights: Vector) -> dict[str, Columns]:
    """`spread` is the largest sensitivity among the reference motors over the smallest."""
    ranges = zip(sensitivities.min(axis=0), sensitivities.max(axis=0), strict=True)
    return {
        "sensitivities": {
            "id": [bus.ids[row] for row in bus.reference],
            **_by_parameter(sensitivities),
        },
        "weights": {
            "parameter": list(PARAMETERS),
            # A parameter with no effect leaves only rounding error, whose ratio means nothing.
            "spread": [high / low if low > 1e-6 * high else None for low, high in ranges],
            "weight": weights,
        },
    }


def _described(motors: Motors, motor_fraction: float) -> Columns:
    state = steady_state(motors, motor_voltage())
    return {
        **_by_parameter(motors.values),
        "share": motors.share,
        "rating_mva": ratings(motors, motor_fraction) * BASE_MVA,
        "slip": state.slip,
        "Tm0": state.torque,
    }


def _by_parameter(values: Matrix) -> Columns:
    return dict(zip(PARAMETERS, values.T, strict=True))
