"""The aggregate task: a trial is one model of the motors at a bus, judged in a fault."""

from collections.abc import Callable
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.random import Generator
from pydantic import Field

from kmx.core.algorithm import Algorithm, algorithm
from kmx.core.arrays import Columns, Labels, Matrix
from kmx.core.metric import Metric
from kmx.data.preparation.scaling import apply_scaling, fit_scaling
from kmx.rows.dense import DenseRows
from kmx.tasks.base import SECONDS, SECONDS_CPU, Outcome, Task, check_algorithm
from kmx.tasks.motors import judging, outputs
from kmx.tasks.motors.bus import MotorBus
from kmx.tasks.motors.equivalents import Method, equivalents
from kmx.tasks.motors.grouping import group_motors
from kmx.tasks.motors.judging import Behaviour, FaultParams, behaviour
from kmx.tasks.motors.motors import PARAMETERS
from kmx.tasks.motors.network import motor_voltage
from kmx.tasks.motors.table import load_motor_table

METRICS = {
    "cct_ms": Metric("Critical clearing time: the longest fault that the system survives.", None),
    "cct_error_ms": Metric("The critical clearing time less the detailed model's.", None),
    "cct_abs_error_ms": Metric("The size of that error.", False),
    "rms_angle_deg": Metric("RMS error of δ3 − δ1 at the first of `clearing_ms`.", False),
    "rms_voltage_pu": Metric("RMS error of the voltage of bus 3, at that clearing time.", False),
    "stable": Metric("1 if the generators keep in step at that clearing time, else 0.", None),
    "seconds": SECONDS,
    "seconds_cpu": SECONDS_CPU,
}


class SingleParams(FaultParams):
    method: Method = Field("noload_locked", description="noload_locked or capacity.")


class ScaledParams(FaultParams):
    scale: Literal["none", "minmax"] = Field(
        "none", description="minmax maps each parameter to [0, 1] for the grouping."
    )


class WeightedParams(ScaledParams):
    sensitivity: Literal["absolute", "relative"] = Field(
        "absolute", description="Weigh by |dZ/dθ| (absolute), or by |dZ/dθ|·θ/|Z| (relative)."
    )


class MotorGroups(NamedTuple):
    """Each motor's group, the k-means objective, and any tables that explain the groups."""

    groups: Labels
    objective: float | None
    tables: dict[str, Columns]


@algorithm(deterministic=True, takes_k=False)
def impedance(bus: MotorBus, k: None, rng: Generator, params: FaultParams) -> Outcome:
    """No motors: the whole load is a constant impedance."""
    full = bus.detailed(params)
    model = behaviour(bus.motors.take(np.arange(0)), params, full)
    return _judged(np.zeros(len(bus.motors), np.int32), model, full)


@algorithm(deterministic=True, takes_k=False)
def detailed(bus: MotorBus, k: None, rng: Generator, params: FaultParams) -> Outcome:
    """Every motor of the table: the model against which the others are judged."""
    full = bus.detailed(params)
    outcome = _judged(np.arange(len(bus.motors), dtype=np.int32), full, full)
    outcome.outputs["motors"] = outputs.motor_table(bus, params.motor_fraction)
    return outcome


@algorithm(deterministic=True, takes_k=False)
def single(bus: MotorBus, k: None, rng: Generator, params: SingleParams) -> Outcome:
    """One equivalent for all the motors."""
    together = MotorGroups(np.zeros(len(bus.motors), np.int32), None, {})
    return _reduced(bus, together, params.method, params)


def _model(
    grouping: Callable[[MotorBus, int, Any], MotorGroups],
    method: Method,
    params: type[FaultParams],
    description: str,
) -> Algorithm:
    """The model that puts the motors into k groups, and makes an equivalent of each."""

    def model(bus: MotorBus, k: int, rng: Generator, params: FaultParams) -> Outcome:
        return _reduced(bus, grouping(bus, k, params), method, params)

    return Algorithm(model, params, description, is_deterministic=lambda _: True)


def _by_sensitivity(bus: MotorBus, k: int, params: WeightedParams) -> MotorGroups:
    sensitivities = bus.sensitivities(relative=params.sensitivity == "relative")
    weights = sensitivities.sum(axis=0) / sensitivities.sum()
    tables = outputs.weight_tables(bus, sensitivities, weights)
    return MotorGroups(*group_motors(_scaled(bus, params) * np.sqrt(weights), k), tables)


def _by_parameters(bus: MotorBus, k: int, params: ScaledParams) -> MotorGroups:
    return MotorGroups(*group_motors(_scaled(bus, params) / np.sqrt(len(PARAMETERS)), k), {})


def _by_eigenvalue(bus: MotorBus, k: int, params: FaultParams) -> MotorGroups:
    return MotorGroups(*group_motors(bus.motors.eigenvalue[:, None], k), {})


def _scaled(bus: MotorBus, params: ScaledParams) -> Matrix:
    return apply_scaling(bus.motors.values, fit_scaling(bus.motors.values, params.scale))


def _reduced(bus: MotorBus, grouping: MotorGroups, method: Method, params: FaultParams) -> Outcome:
    groups, objective, tables = grouping
    merged = equivalents(bus.motors, groups, method, abs(motor_voltage()))
    full = bus.detailed(params)
    outcome = _judged(groups, behaviour(merged, params, full), full)
    outcome.scores["objective"] = objective
    outcome.outputs |= tables | {
        "groups": {"id": bus.ids, "value": groups + 1},
        "group_centers": outputs.center_table(bus, groups),
        "equivalents": outputs.equivalent_table(bus, groups, merged, params.motor_fraction),
    }
    return outcome


def _judged(groups: Labels, model: Behaviour, full: Behaviour) -> Outcome:
    scores = judging.scores(model, full)
    tables = {
        "clearing": {"cct_ms": [model.cct], "cct_error_ms": [scores["cct_error_ms"]]},
        "responses": judging.response_table(model, full),
        "trajectories": judging.trajectory_table(model),
    }
    return Outcome(groups, scores, tables)


MODELS = {
    "impedance": impedance,
    "detailed": detailed,
    "single": single,
    "weighted": _model(
        _by_sensitivity, "noload_locked", WeightedParams,
        "Sensitivity-weighted k-means, and equivalents that match at no load and at standstill.",
    ),
    "baseline": _model(
        _by_eigenvalue, "capacity", FaultParams,
        "Groups by the eigenvalue −1/(R2·TJ), and equivalents weighted by capacity.",
    ),
    "weighted-capacity": _model(
        _by_sensitivity, "capacity", WeightedParams,
        "The groups of `weighted`, with the equivalents of `baseline`.",
    ),
    "baseline-noload-locked": _model(
        _by_eigenvalue, "noload_locked", FaultParams,
        "The groups of `baseline`, with the equivalents of `weighted`.",
    ),
    "unweighted": _model(
        _by_parameters, "noload_locked", ScaledParams,
        "As `weighted`, with the same weight on every parameter.",
    ),
}  # fmt: skip


def check(bus: MotorBus, k: int | None, algorithm: Algorithm, params: object) -> list[str]:
    if k is not None:
        DenseRows(bus.motors.values).require_distinct(k)
    return check_algorithm(bus, k, algorithm, params)


TASK = Task(
    algorithms=MODELS,
    metrics=METRICS,
    default_metrics=("cct_ms", "cct_error_ms", "rms_angle_deg", "rms_voltage_pu"),
    load=load_motor_table,
    prepare=MotorBus,
    default_k=lambda data: data.k or 2,
    check=check,
)
