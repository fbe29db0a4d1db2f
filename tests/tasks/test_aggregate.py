import itertools
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

from kmx.core.errors import InputError, Refused
from kmx.data.spec import parse_spec
from kmx.tasks.aggregate import TASK
from kmx.tasks.motors.equivalents import equivalents
from kmx.tasks.motors.motors import PARAMETERS
from kmx.tasks.motors.network import motor_voltage
from kmx.tasks.motors.transient import build_system
from tests.tasks.motors.motor_tables import (
    changed,
    motors_of,
    simulated_motors,
    six_motors,
    table_text,
)

BY_SENSITIVITY, BY_EIGENVALUE = [0, 0, 0, 0, 1, 1], [0, 1, 1, 1, 0, 0]


def bus_of(name):
    return TASK.prepare(TASK.load(parse_spec({"name": str(name)}, Path())))


def saved_bus(folder, motors):
    (folder / "own.csv").write_text(table_text(motors))
    return bus_of(folder / "own.csv")


def fit(bus, name, k=2, **params):
    model = TASK.algorithms[name]
    return model.fit(bus, k if model.takes_k else None, None, model.params.parse(params))


@pytest.fixture(scope="module")
def bus():
    return bus_of("motors")


@pytest.mark.parametrize(
    ("name", "groups", "cct", "angle_errors", "voltage_errors"),
    [
        ("detailed", range(6), 134.34, [0, 0], [0, 0]),
        ("weighted", BY_SENSITIVITY, 133.81, [0.753, 6.70], [0.00261, 0.0183]),
        ("baseline", BY_EIGENVALUE, 136.75, [1.742, 16.43], [0.00545, 0.0460]),
        ("weighted-capacity", BY_SENSITIVITY, 136.30, [1.446, 13.71], [0.00457, 0.0379]),
        ("baseline-noload-locked", BY_EIGENVALUE, 138.47, [3.022, 23.26], [0.00939, 0.0649]),
    ],
)
def test_each_model_has_the_known_groups_limit_and_errors(
    bus, name, groups, cct, angle_errors, voltage_errors
):
    outcome = fit(bus, name, clearing_ms=110)
    responses = outcome.outputs["responses"]
    assert outcome.labels.tolist() == list(groups)
    assert outcome.scores["cct_ms"] == pytest.approx(cct, abs=0.02)
    assert outcome.scores["cct_error_ms"] == pytest.approx(cct - 134.34, abs=0.02)
    assert outcome.scores["rms_angle_deg"] == pytest.approx(angle_errors[0], rel=0.01)
    assert responses["clearing_ms"] == [110, 132]
    assert responses["rms_angle_deg"] == pytest.approx(angle_errors, rel=0.01)
    assert responses["rms_voltage_pu"] == pytest.approx(voltage_errors, rel=0.01)


def test_the_models_without_motors_and_without_weights_have_the_known_limits(bus):
    assert fit(bus, "impedance").scores["cct_ms"] == pytest.approx(162.02, abs=0.02)
    unweighted = fit(bus, "unweighted")
    assert unweighted.labels.tolist() == [0, 0, 1, 1, 0, 1]
    assert unweighted.scores["cct_ms"] == pytest.approx(133.40, abs=0.02)


@pytest.mark.parametrize(
    ("sensitivity", "known"),
    [
        ("absolute", [0.1173, 0.1024, 0.0288, 0.3520, 0.1202, 0.0024, 0.0001, 0.0002, 0.2766]),
        ("relative", [0.0143, 0.0319, 0.2669, 0.0244, 0.0683, 0.0111, 0.0001, 0.0001, 0.5829]),
    ],
)
@pytest.mark.parametrize("scale", ["none", "minmax"])
def test_the_groups_are_the_best_of_all_splits_under_the_known_weights(
    bus, sensitivity, known, scale
):
    outcome = fit(bus, "weighted", sensitivity=sensitivity, scale=scale)
    weights, X = outcome.outputs["weights"]["weight"], six_motors().values
    X = X / np.ptp(X, axis=0) if scale == "minmax" else X
    costs = {
        tuple(split): sum(
            weights @ X[split == side].var(axis=0) * np.sum(split == side) for side in (0, 1)
        )
        for split in splits()
    }
    assert weights == pytest.approx(known, abs=1e-4)
    assert outcome.labels.tolist() == list(min(costs, key=costs.get)) == BY_SENSITIVITY
    assert outcome.scores["objective"] == pytest.approx(min(costs.values()))


def splits():
    return [np.array([0, *rest]) for rest in itertools.product([0, 1], repeat=5) if any(rest)]


def test_a_group_per_motor_is_the_detailed_model(bus):
    scores = fit(bus, "weighted", k=6, motor_fraction=0.9, clearing_ms=80).scores
    assert scores["cct_error_ms"] == scores["rms_angle_deg"] == 0


def test_one_group_is_the_single_equivalent(bus):
    assert fit(bus, "single").scores["cct_ms"] == fit(bus, "weighted", k=1).scores["cct_ms"]
    by_capacity = fit(bus, "single", method="capacity")
    assert by_capacity.scores["cct_ms"] == fit(bus, "baseline", k=1).scores["cct_ms"]


def test_no_error_is_given_where_either_run_is_unstable(bus):
    outcome = fit(bus, "baseline", clearing_ms=[135, 140])
    responses = outcome.outputs["responses"]
    assert responses["stable"] == [True, False, True]
    assert responses["detailed_stable"] == [False, False, True]
    assert responses["rms_angle_deg"][:2] == [None, None]
    assert outcome.scores["rms_voltage_pu"] is None


def test_trajectories_start_at_rest_a_second_before_the_fault(bus):
    table = fit(bus, "detailed").outputs["trajectories"]
    assert table["time_s"][:4].tolist() == [0, 0.999, 1, 1.001]
    assert table["angle_deg"][:3] == pytest.approx([10.8948] * 3, abs=1e-4)
    assert table["voltage_pu"][:3] == pytest.approx([1.025, 1.025, 0.6382], abs=1e-4)


def test_in_a_large_table_every_motor_is_a_reference_and_joins_its_nearest_centre(tmp_path):
    motors = simulated_motors(120)
    outcome = fit(saved_bus(tmp_path, motors), "weighted", k=3)
    centers = np.transpose([outcome.outputs["group_centers"][name] for name in PARAMETERS])
    distances = (motors.values[:, None] - centers) ** 2 @ outcome.outputs["weights"]["weight"]
    assert outcome.labels.tolist() == distances.argmin(axis=1).tolist()
    assert len(outcome.outputs["sensitivities"]["id"]) == 120


def test_more_groups_than_kinds_of_motor_are_refused(tmp_path):
    twins = saved_bus(tmp_path, changed(six_motors(), 1, R2=0.053))
    with pytest.raises(Refused, match="k = 6 is more than the 5 different kinds"):
        fit(twins, "baseline", k=6)
    with pytest.raises(InputError, match="k = 7"):
        TASK.check(twins, 7, TASK.algorithms["weighted"], None)


def test_the_figures_in_the_studys_cautions_are_true(bus):
    motors, errors = six_motors(), {}
    limit = fit(bus, "detailed").scores["cct_ms"]
    for split in splits():
        with suppress(Refused):
            merged = equivalents(motors, split, "noload_locked", abs(motor_voltage()))
            errors[tuple(split)] = abs(build_system(merged, 0.6).critical_clearing_ms() - limit)
    assert len(errors) == 28
    assert sorted(errors, key=errors.get)[2] == tuple(BY_SENSITIVITY)

    member = np.eye(2)[BY_EIGENVALUE].T
    means = (member * motors.rating) @ motors.values / (member @ motors.rating)[:, None]
    averaged = build_system(motors_of(means, member @ motors.share), 0.6)
    assert averaged.critical_clearing_ms() == pytest.approx(137.62, abs=0.005)

    for fraction in (0.2, 0.4, 0.8, 1):
        responses = fit(bus, "baseline", motor_fraction=fraction).outputs["responses"]
        assert responses["detailed_stable"][1] and responses["stable"][2]
