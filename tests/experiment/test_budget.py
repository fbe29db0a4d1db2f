from dataclasses import replace
from pathlib import Path
from unittest.mock import Mock

import numpy as np
import pytest
from scipy.spatial.distance import cdist
from sklearn.metrics import adjusted_mutual_info_score

import kmx
from kmx.analysis.folders import open_grids
from kmx.analysis.names import settings_text
from kmx.experiment.config.reading import from_mapping
from kmx.experiment.estimate import estimate_time
from kmx.experiment.execution.trial import HELD, run_trials
from kmx.experiment.plan import checked_plan
from kmx.experiment.verify import verify
from kmx.metrics import METRICS
from kmx.metrics.partition import Partition
from kmx.model.budget import Budget, best_within
from kmx.rows.dense import DenseRows
from kmx.store.database import Database
from tests import reference

IRIS = kmx.load("iris")


def run(out=None, **config):
    return kmx.run({"dataset": "iris", "k": 6, "repeats": 3} | config, out, jobs=1)


def plain_lloyd(X, k, rng, start):
    fit = reference.lloyd(X, start)
    history = [[p, p * len(X) * k, sse] for p, sse in enumerate(fit.history, 1)]
    return kmx.Clustering(fit.labels, history=history)


def test_a_budget_keeps_the_best_of_the_runs_that_end_within_it():
    metrics = ["sse", "evaluations"]
    runs = run(algorithm="kmeans", budget={"evaluations": 5e4}, metrics=metrics).runs
    for trial in runs.itertuples():
        rng, spent, ended = np.random.default_rng(trial.seed), 0, []
        for stream in [rng, *np.random.default_rng(trial.seed).spawn(50)]:
            fit = kmx.cluster(IRIS.X, 6, "kmeans", seed=stream)
            if spent + fit.iterations * 150 * 6 > 5e4:
                break
            spent += fit.iterations * 150 * 6
            ended.append(fit.sse)
        assert (trial.restarts, trial.evaluations) == (len(ended), spent)
        assert trial.sse == pytest.approx(min(ended))


def test_initial_sse_is_that_of_the_first_start_with_or_without_a_budget():
    keys = {"algorithm": "kmeans++", "metrics": ["initial_sse"]}
    restarted = run(budget={"evaluations": 5e5}, **keys).runs
    np.testing.assert_array_equal(restarted.initial_sse, run(**keys).runs.initial_sse)


def test_a_prototype_that_counts_its_distances_gets_as_far_as_the_compiled_method():
    def mute(X, k, rng):
        return rng.integers(k, size=len(X))

    runs = run(algorithms=["kmeans", plain_lloyd, mute], budget={"evaluations": 5e4}).runs
    ours, theirs, refused = (runs[runs.algorithm == name] for name in runs.algorithm.unique())
    np.testing.assert_array_equal(ours.restarts, theirs.restarts)
    np.testing.assert_allclose(ours.sse, theirs.sse)
    assert set(refused.status) == {"refused"}


def test_a_timed_trial_is_verified_by_its_number_of_restarts(tmp_path):
    runs = run(tmp_path, algorithms=["kmeans", "linkage"], budget={"seconds": 0.05}).runs
    assert (runs.seconds <= 0.05).all()
    assert runs[runs.algorithm == "linkage"].restarts.tolist() == [1]
    found = verify(tmp_path, None, 1)
    assert (found.checked, found.differing) == (4, 0)


def test_a_budget_too_small_for_one_fit_says_so_once_and_keeps_what_is_stored(tmp_path):
    before = run(tmp_path, algorithm="kmeans").runs
    with pytest.warns(RuntimeWarning, match="more than the budget of 10 evaluations") as caught:
        run(tmp_path, algorithm={"name": "kmeans", "budget": {"evaluations": 10}})
    assert len(caught) == 1
    assert run(tmp_path, algorithm="kmeans").runs.equals(before)


@pytest.mark.parametrize(
    ("config", "message"),
    [
        ({"budget": {}}, "one limit"),
        ({"budget": 0.5}, "one limit"),
        ({"budget": {"second": 1}}, "Did you mean 'seconds'"),
        ({"budget": {"seconds": 2}, "timeout": 1}, "`timeout` would end"),
        ({"metrics": ["gap"]}, "Give a data set `best_known`"),
        ({"dataset": {"name": "iris", "best_known": 78.85}, "k": [2, 3]}, "several k"),
    ],
)
def test_bad_settings_are_named(config, message):
    with pytest.raises(kmx.InputError, match=message):
        run(algorithm="kmeans", **config)


def test_the_gap_follows_best_known_without_fitting_again(tmp_path):
    config = {"algorithm": "kmeans", "k": 3, "repeats": 12, "metrics": ["sse", "gap", "seconds"]}
    first = run(tmp_path, dataset={"name": "iris", "best_known": 78.8514}, **config).runs
    np.testing.assert_allclose(first.gap, 100 * (first.sse / 78.8514 - 1), atol=1e-9)
    np.testing.assert_array_equal(first.reached, first.sse < 78.853)
    assert 0 < first.reached.mean() < 1
    second = run(tmp_path, dataset={"name": "iris", "best_known": {2: 1, 3: 70}}, **config).runs
    np.testing.assert_allclose(second.gap, 100 * (first.sse / 70 - 1))
    assert second.seconds.equals(first.seconds)
    assert verify(tmp_path, 1, 1).differing == 0


@pytest.mark.parametrize("k", [2, 3, 5])
def test_ami_and_the_centroid_index_follow_their_definitions(k):
    labels = kmx.cluster(IRIS.X, k, "kmeans", seed=2).labels
    partition = Partition(DenseRows(IRIS.X), labels, IRIS.classes)
    table = cdist(reference.means(IRIS.X, labels), reference.means(IRIS.X, IRIS.classes))
    orphans = max(3 - len(set(table.argmin(axis=1))), k - len(set(table.argmin(axis=0))))
    assert METRICS["centroid_index"].compute(partition) == orphans
    assert METRICS["ami"].compute(partition) == adjusted_mutual_info_score(IRIS.y, labels)


def test_an_own_metric_may_ask_for_the_centres():
    def spread(X, labels, centers):
        return ((X - centers[labels]) ** 2).sum()

    metrics = ["sse", "seconds_cpu", {"use": spread, "higher_is_better": False}]
    runs = run(algorithm="kmeans", metrics=metrics).runs
    np.testing.assert_allclose(runs.spread, runs.sse)
    assert runs.seconds_cpu.notna().all()


def test_a_tolerance_in_per_cent_is_of_the_figure_to_be_equalled():
    claim = {"says": "Near", "metric": "sse", "algorithm": "kmeans"}
    claims = [
        claim | {"equals": target, "tolerance": tolerance}
        for target in (80, "linkage")  # The SSEs are 78.85 and, for linkage, 79.45.
        for tolerance in ("2%", "0.5%")
    ]
    algorithms = [{"name": "kmeans", "init": [1, 51, 101]}, "linkage"]
    verdicts = run(algorithms=algorithms, k=3, claims=claims).claims.verdict
    assert verdicts.tolist() == ["holds", "fails", "holds", "fails"]


def test_a_start_is_scored_only_once_initial_sse_is_listed(tmp_path):
    keys = {"algorithms": ["kmeans", "linkage"], "metrics": ["sse", "initial_sse", "seconds"]}
    run(tmp_path, **keys | {"metrics": ["sse"]})
    added, anew = run(tmp_path, **keys).runs, run(**keys).runs
    assert added.initial_sse.notna().tolist() == [True, True, True, False]
    assert added.initial_sse.equals(anew.initial_sse)
    assert run(tmp_path, **keys).runs.equals(added)


def test_a_function_s_own_parameter_called_budget_stays_in_its_key():
    def split(X, k, rng, budget):
        return kmx.Clustering(np.arange(len(X)) >= budget, history=[[1, 10, 0]])

    entry = {"use": split, "sweep": {"budget": [50, 100]}}
    runs = run(algorithm=entry, budget={"evaluations": 25}, repeats=1).runs
    wanted = [DenseRows(IRIS.X).sse(np.int32(np.arange(150) >= cut)) for cut in (50, 100)]
    assert runs.sse.tolist() == pytest.approx(wanted)
    assert runs.restarts.tolist() == [2, 2]


def test_under_a_budget_of_time_the_timeout_starts_anew_with_each_run():
    config = {"dataset": "iris", "algorithm": "kmeans", "budget": {"seconds": 1}, "timeout": 2}
    [job] = checked_plan(from_mapping(config, Path())).jobs.values()
    HELD.hold(IRIS)
    [row] = run_trials(replace(job, items=[0], replays={0: 20}), on_fit := Mock())
    assert row.status == "ok"
    assert on_fit.call_count >= 20


def test_budgets_can_be_swept_compared_and_lifted():
    small, large = {"evaluations": 2e4}, {"evaluations": 2e5}
    entries = [
        {"name": "kmeans", "sweep": {"budget": [small, large]}},
        {"name": "kmeans++", "budget": None},
    ]
    claim = {"says": "More helps", "metric": "sse", "algorithm": "kmeans", "budget": large}
    claims = [claim | {"beats": {"budget": small}}]
    done = run(algorithms=entries, budget=small, repeats=12, claims=claims)
    few, many, once = done.summary.restarts_mean
    assert few < many
    assert np.isnan(once)
    assert done.claims.verdict.tolist() == ["holds"]
    assert settings_text({"budget": small}) == "budget=20000 evaluations"


def test_a_dry_run_takes_a_budget_of_time_at_its_word():
    config = {"datasets": ["iris", "wdbc"], "algorithm": "kmeans", "budget": {"seconds": 30}}
    jobs = list(checked_plan(from_mapping(config, Path())).jobs.values())
    estimate = estimate_time(jobs, Database(None, write=True), 1)
    assert estimate == "Estimated time: about 10 min with --jobs 1."


def test_an_own_metric_may_have_the_name_of_a_built_in_one(tmp_path):
    def gap(labels):
        return len(set(labels))

    metrics = [{"use": gap, "higher_is_better": True}]
    claim = {"says": "More", "metric": "gap", "k": 3, "beats": {"k": 2}}
    own = run(tmp_path / "own", algorithm="linkage", k=[2, 3], metrics=metrics, claims=[claim])
    assert own.runs.gap.tolist() == [2, 3]
    assert own.claims.verdict.tolist() == ["holds"]
    data = {"name": "iris", "best_known": 78.85}
    run(tmp_path / "ours", dataset=data, algorithm="linkage", k=3, metrics=["gap"])
    [grid] = open_grids([tmp_path / "own", tmp_path / "ours"]).values()
    assert "gap" not in grid.metrics


def test_times_add_up_over_the_runs_within_the_budget():
    def fit(rng):
        return kmx.Clustering(np.zeros(1), objective=1, seconds=1, scores={"seconds_cpu": 2})

    best = best_within(Budget(seconds=3.5), fit, np.random.default_rng(0))
    assert (best.seconds, best.scores) == (3, {"restarts": 3, "seconds_cpu": 6})


def test_a_budget_that_several_settings_cannot_meet_is_told_once():
    algorithms = ["kmeans", {"name": "kmeans", "max_iter": 5, "as": "hasty"}]
    with pytest.warns(RuntimeWarning) as warnings:
        run(algorithms=algorithms, k=[2, 3], budget={"evaluations": 1})
    [warning] = warnings
    assert "(also of hasty), failed: One fit takes more" in str(warning.message)
