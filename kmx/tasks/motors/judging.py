"""How closely a model of the motors follows the detailed one through the fault."""

import math
from dataclasses import dataclass
from typing import Annotated

import numpy as np
from pydantic import BeforeValidator, Field

from kmx.core.arrays import Columns
from kmx.core.params import Params
from kmx.tasks.motors.motors import Motors
from kmx.tasks.motors.transient import Response, build_system, curves_at_rest

NEAR_LIMIT_MS = 2
FAULT_AT_MS = 1000  # Nothing moves before the fault, so only the time axis shows this.

ClearingTimes = Annotated[
    list[Annotated[float, Field(ge=0, le=1000)]],
    BeforeValidator(lambda value: value if isinstance(value, list) else [value]),
]


class FaultParams(Params):
    motor_fraction: float = Field(
        0.6, ge=0, le=1, description="The motors' part of the 125 MW at bus 5."
    )
    clearing_ms: ClearingTimes = Field(
        [110, 113, 118],
        min_length=1,
        max_length=20,
        description="Fault durations at which curves are compared. The metrics use the first.",
    )
    horizon: float = Field(2.0, ge=1, le=20, description="Seconds simulated from the fault on.")
    step_ms: float = Field(
        1.0, ge=0.01, le=1, description="The longest step. Fast motors get shorter ones."
    )


@dataclass(frozen=True)
class Behaviour:
    """A model's critical clearing time (or why it has none), and its response by clearing time."""

    cct: float | str
    responses: dict[float, Response]


def behaviour(motors: Motors, params: FaultParams, detailed: Behaviour | None = None) -> Behaviour:
    """At the listed clearing times, and just under the limit of the detailed model.

    Without `detailed`, these motors are the detailed model.
    """
    system = build_system(motors, params.motor_fraction, params.horizon, params.step_ms)
    cct = system.critical_clearing_ms()
    limit = detailed.cct if detailed else cct
    near = [] if isinstance(limit, str) else [max(math.floor(limit) - NEAR_LIMIT_MS, 0)]
    return Behaviour(cct, {float(ms): system.simulate(ms) for ms in [*params.clearing_ms, *near]})


def scores(model: Behaviour, detailed: Behaviour) -> dict[str, float | None]:
    cct = None if isinstance(model.cct, str) else model.cct
    error = None if cct is None or isinstance(detailed.cct, str) else cct - detailed.cct
    errors = response_table(model, detailed)
    return {
        "cct_ms": cct,
        "cct_error_ms": error,
        "cct_abs_error_ms": None if error is None else abs(error),
        **{name: errors[name][0] for name in ("stable", "rms_angle_deg", "rms_voltage_pu")},
    }


def response_table(model: Behaviour, detailed: Behaviour) -> Columns:
    """A row per clearing time. Where either run is unstable, there is no RMS error."""
    pairs = [(own, detailed.responses[ms]) for ms, own in model.responses.items()]
    return {
        "clearing_ms": list(model.responses),
        "stable": [own.stable for own, _ in pairs],
        "detailed_stable": [full.stable for _, full in pairs],
        "rms_angle_deg": [_rms_error(*pair, "angle_deg") for pair in pairs],
        "rms_voltage_pu": [_rms_error(*pair, "voltage_pu") for pair in pairs],
    }


def trajectory_table(model: Behaviour) -> Columns:
    """A row per clearing time and sample, after two for the ends of the rest before the fault."""
    parts, rest = [], curves_at_rest()
    for ms, (curves, _) in model.responses.items():
        time = np.r_[0, FAULT_AT_MS + np.arange(-1, len(curves["angle_deg"]))] / 1000
        whole = {name: np.r_[rest[name], rest[name], curve] for name, curve in curves.items()}
        parts.append({"clearing_ms": np.full(len(time), ms), "time_s": time, **whole})
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def _rms_error(own: Response, full: Response, curve: str) -> float | None:
    if not (own.stable and full.stable):
        return None
    return math.sqrt(np.mean((own.curves[curve] - full.curves[curve]) ** 2))
