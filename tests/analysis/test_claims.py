import json

import numpy as np
import pytest

from kmx.analysis.claims.syntax import parse_claim
from kmx.analysis.claims.verdicts import judge_claims, tally, verdict_tables
from kmx.core.errors import InputError
from tests.analysis.made_up import cell, made_up

NOISE = np.random.default_rng(0).normal(size=(8, 20))
NOISE -= NOISE.mean(axis=1, keepdims=True)


def judged(cells, **claim):
    claim = {"says": "So it is"} | claim
    results = made_up(*cells, claims=[claim])
    parse_claim(claim).check(results.study)
    verdicts = judge_claims(results)
    json.dumps(verdicts, allow_nan=False)
    return verdicts


def verdicts(cells, **claim):
    return [verdict["verdict"] for verdict in judged(cells, **claim)]


def pair(dataset, gain, metric="sse", **extra):
    return [
        cell("old", dataset, **{metric: 100 + NOISE[0]}, **extra),
        cell("new", dataset, **{metric: 100 - gain + NOISE[1]}, **extra),
    ]


def test_beats_gives_one_verdict_per_data_set_by_the_metrics_direction():
    for metric, expected in (("sse", ["holds", "fails"]), ("ari", ["fails", "holds"])):
        cells = pair("a", 5, metric) + pair("b", -5, metric) + pair("c", 0, metric)
        found = verdicts(cells, metric=metric, algorithm="new", beats="old")
        assert found == [*expected, "inconclusive"]


def test_a_verdict_states_its_figures_test_and_caveat():
    cells = [
        cell(n, "a", sse=[x] * 20, caveat="simulated") for n, x in (("old", 2.5), ("new", 1.25))
    ]
    found = judged(cells, metric="sse", algorithm="new", beats="old", printed={"a": 7})
    assert found[0]["value"] == [1.25, 2.5]
    [table] = verdict_tables(found)
    assert table.rows == [
        ["a, simulated data", "holds", "1.250 vs 2.500, p < 0.001; lower on 20 of 20 seeds", "7"]
    ]
    assert "paired sign-flip" in table.notes[1]
    assert tally(found) == "holds 1"


def test_simulated_data_can_be_left_without_a_verdict():
    cells = pair("a", 5, caveat="simulated") + pair("b", 5, caveat="stand-in")
    assert [v["data"] for v in judged(cells, metric="sse", beats="old", real_only=True)] == ["b"]


def test_results_equal_up_to_rounding_beat_nothing_and_are_equal():
    cells = [cell("old", sse=78 + NOISE[0]), cell("new", sse=(78 + NOISE[0]) * (1 - 1e-13))]
    assert verdicts(cells, metric="sse", algorithm="new", beats="old") == ["fails"]
    assert verdicts(cells, metric="sse", algorithm="new", equals="old") == ["holds"]


@pytest.mark.parametrize("gap", ["failed", "refused", "missing", None])
def test_a_trial_without_a_value_makes_a_claim_inconclusive(gap):
    cells = [cell("old", sse=100 + NOISE[0]), cell("new", sse=[*NOISE[1, 1:], gap])]
    [found] = judged(cells, metric="sse", algorithm="new", beats="old")
    assert found["verdict"] == "inconclusive"
    assert f"1 {gap or 'undefined'} of 20" in found["measured"]


@pytest.mark.parametrize(
    "test", [{"beats": "old"}, {"within": [0, 5]}, {"statistic": "sd", "equals": 0}]
)
def test_five_repeats_settle_nothing(test):
    cells = [cell("old", sse=[9.0] * 5), cell("new", sse=[1.0] * 5)]
    [found] = judged(cells, metric="sse", algorithm="new", **test)
    assert found["verdict"] == "inconclusive" and "too few repeats" in found["measured"]


def test_deterministic_results_are_judged_by_their_difference_but_single_timings_are_not():
    cells = [cell("old", sse=2.0, seconds=2.0), cell("new", sse=1.0, seconds=1.0)]
    assert verdicts(cells, metric="sse", algorithm="new", beats="old") == ["holds"]
    assert verdicts(cells, metric="sse", algorithm="old", minus="new", within=[1, None]) == [
        "holds"
    ]
    assert verdicts(cells, metric="seconds", algorithm="new", beats="old") == ["inconclusive"]


def test_within_needs_the_whole_interval_on_one_side():
    cells = [cell("a", sse=10 + NOISE[0])]
    found = [verdicts(cells, metric="sse", within=[low, None]) for low in (9, 9.99, 11)]
    assert found == [["holds"], ["inconclusive"], ["fails"]]


@pytest.mark.parametrize(
    ("statistic", "expected"),
    [("median", 3.5), ("range", 9), ("min", 1), ("max", 10), ("best", 4), ("sd", 3.18852)],
)
def test_statistics(statistic, expected):
    cells = [cell("a", ari=[1, 2, 3, 4, 5, 10], objective=[5, 5, 5, 1, 5, 5])]
    claim = {"statistic": statistic, "equals": expected, "tolerance": 1e-5}
    assert verdicts(cells, metric="ari", **claim) == ["holds"]


@pytest.mark.parametrize("statistic", ["median", "sd", "range", "min", "max", "best"])
def test_no_statistic_lets_an_algorithm_beat_its_copy(statistic):
    cells = [cell("old", sse=NOISE[0]), cell("new", sse=NOISE[1])]
    for own, other in (("old", "new"), ("new", "old")):
        claim = {"metric": "sse", "statistic": statistic, "algorithm": own, "beats": other}
        assert verdicts(cells, **claim) == ["inconclusive"]


def test_the_best_trials_of_two_random_methods_are_not_ranked_by_an_output():
    cells = [cell(n, sse=NOISE[0], outputs={"size": x}) for n, x in (("old", 1), ("new", 2))]
    claim = {"output": "size", "algorithm": "new", "beats": "old", "better": "higher"}
    assert verdicts(cells, **claim) == ["inconclusive"]


def test_medians_are_tested():
    claim = {"metric": "sse", "statistic": "median", "algorithm": "new", "beats": "old"}
    found = judged(pair("a", 5) + pair("b", -5), **claim)
    assert [(v["verdict"], v["tested"]) for v in found] == [("holds", True), ("fails", True)]


def test_what_was_only_measured_is_counted_apart():
    cells = pair("a", 5)
    found = judged(cells, metric="sse", algorithm="new", beats="old")
    found += judged(cells, metric="sse", algorithm="new", statistic="sd", within=[0, 9])
    found += judged([cell("old", sse=1.0), cell("new", sse=2.0)], metric="sse", beats="old")
    assert tally(found) == "holds 1; as measured, with no test: holds 1, fails 1"
    assert [row[1] for row in verdict_tables(found)[0].rows] == [
        "holds",
        "holds as measured",
        "fails as measured",
    ]


def test_against_a_deterministic_result_the_seeds_are_counted():
    def against_ward(values):
        cells = [cell("ward", sse=79.3), cell("new", sse=values)]
        [found] = judged(cells, metric="sse", algorithm="new", beats="ward")
        return found["verdict"], found["measured"]

    assert against_ward([78.85] * 10) == (
        "holds",
        "lower on 10 of 10 seeds, p = 0.002; means 78.85 vs 79.30",
    )
    assert against_ward([78.85] * 19 + [142.75])[0] == "holds"
    assert against_ward([79.0] * 8 + [79.31] * 2)[0] == "inconclusive"
    assert against_ward([78.85] * 180 + [142.75] * 20) == (
        "inconclusive",
        "lower on 180 of 200 seeds, higher on 20, but significantly higher on average: "
        "85.24 vs 79.30",
    )


@pytest.mark.parametrize(("own", "other"), [("old", "new"), ("new", "old")])
def test_a_mean_that_most_seeds_contradict_decides_nothing(own, other):
    cells = [cell("old", sse=[10.0] * 40), cell("new", sse=[10.1] * 25 + [1.0] * 15)]
    [found] = judged(cells, metric="sse", algorithm=own, beats=other)
    assert found["verdict"] == "inconclusive"
    assert "on 25 of 40 seeds" in found["measured"] and "on average" in found["measured"]


@pytest.mark.parametrize(
    "claim",
    [
        {"algorithm": "many", "beats": "old"},
        {"algorithm": "old", "beats": "many"},
        {"algorithm": "many", "beats": "old", "statistic": "median"},
        {"algorithm": "many", "ratio_to": "old", "within": [None, 0.9]},
        {"algorithm": "old", "minus": "many", "within": [0, None]},
    ],
)
def test_more_clusters_settle_no_claim_on_the_sse(claim):
    many = cell("many", k=None, sse=50 + NOISE[1], labels=range(6))
    [found] = judged([cell("old", sse=100 + NOISE[0]), many], metric="sse", **claim)
    assert found["verdict"] == "inconclusive" and "6 clusters" in found["measured"]


def test_more_clusters_can_lose_and_can_win_on_other_metrics():
    many = cell("many", k=None, sse=200 + NOISE[1], ari=[0.9] * 20, labels=range(6))
    cells = [cell("old", sse=100 + NOISE[0], ari=[0.5] * 20), many]
    assert verdicts(cells, metric="sse", algorithm="old", beats="many") == ["holds"]
    assert verdicts(cells, metric="ari", algorithm="many", beats="old") == ["holds"]


def test_gains_against_printed_figures_and_their_mean():
    cells = pair("a", -10, "ari") + pair("b", -30, "ari")
    gain = {"metric": "ari", "algorithm": "new", "gain_over": "old"}
    found = judged(cells, **gain, printed={"a": 10, "b": 20}, equals="printed", tolerance=2)
    assert [(v["verdict"], v["printed"]) for v in found] == [("holds", 10), ("fails", 20)]
    assert [v["value"] for v in found] == pytest.approx([10, 30])
    [mean] = judged(cells, **gain, across="mean", within=[18, 22])
    assert (mean["verdict"], mean["value"]) == ("holds", pytest.approx(20))


def test_a_ratio_is_significantly_below_one_just_when_the_test_gives_a_win():
    rng, found = np.random.default_rng(0), set()
    for _ in range(30):
        cells = [cell("old", sse=rng.lognormal(1, 1, 10)), cell("new", sse=rng.lognormal(0, 1, 10))]
        claim = {"metric": "sse", "algorithm": "new"}
        [ratio] = judged(cells, **claim, ratio_to="old", within=[0, 1])
        assert [ratio["verdict"]] == verdicts(cells, **claim, beats="old")
        found.add(ratio["verdict"])
    assert found == {"holds", "inconclusive"}


def test_many_true_figures_do_not_fail_a_claim_by_chance():
    rng = np.random.default_rng(0)
    studies = [
        [cell("a", f"set{i}", sse=rng.normal(size=12)) for i in range(20)] for _ in range(15)
    ]
    found = [verdicts(cells, metric="sse", equals=0, across="all") for cells in studies]
    assert found.count(["fails"]) <= 3  # Uncorrected, about ten would.


def test_a_claim_about_all_data_fails_on_one_counterexample():
    claim = {"metric": "sse", "algorithm": "new", "beats": "old", "across": "all"}
    for gain, expected in ((5, "holds"), (0, "inconclusive"), (-5, "fails")):
        assert verdicts(pair("a", 5) + pair("b", gain), **claim) == [expected]


def test_swept_values_are_matched_on_both_sides():
    cells = [
        cell(name, sweep={"p": p}, sse=level + NOISE[i])
        for i, (name, p, level) in enumerate(
            [("old", 2, 50), ("new", 2, 40), ("old", 3, 10), ("new", 3, 20)]
        )
    ]
    found = judged(cells, metric="sse", algorithm="new", beats="old")
    assert [(v["data"], v["verdict"]) for v in found] == [
        ("iris, p=2", "holds"),
        ("iris, p=3", "fails"),
    ]
    assert verdicts(cells, metric="sse", algorithm="new", p=3, beats={"p": 2}) == ["holds"]


def test_each_side_may_have_its_own_metric_and_a_second_is_shown():
    cells = [
        cell("old", seconds=[4.0] * 8, ari=[0.9] * 8),
        cell("new", seconds=[8.0] * 8, seconds_path=[1.0] * 8, ari=[0.1] * 8),
    ]
    other = {"algorithm": "old", "metric": "seconds"}
    claim = {"metric": "seconds_path", "algorithm": "new", "ratio_to": other, "beside": "ari"}
    [found] = judged(cells, **claim, within=[None, 0.35])
    assert (found["verdict"], found["value"]) == ("holds", 0.25)
    assert "ari 0.1000 vs 0.9000" in found["measured"]


def test_trends_and_comparisons_over_a_swept_key():
    cells = [
        cell("a", data={"rows": n}, seconds=n**1.5 * (1 + NOISE[i] / 50), passes=[n**0.5] * 20)
        for i, n in enumerate([100, 1000, 5000])
    ]
    claim = {"metric": "seconds", "over": "rows"}
    [found] = judged(cells, **claim, trend=[0.8, 1.2])
    assert (found["verdict"], found["value"]) == ("fails", pytest.approx(1.5))
    assert verdicts(cells, **claim, per="passes", trend=[0.8, 1.2]) == ["holds"]
    assert verdicts(cells, **claim, trend="rises") == ["holds"]
    assert verdicts(cells, **claim, trend="falls") == ["fails"]
    [found] = judged(cells, metric="seconds", rows=100, beats={"rows": 5000})
    assert found["verdict"] == "holds" and "unpaired" in found["test"]


def test_a_flat_line_neither_rises_nor_falls():
    cells = [cell("a", k=k, ari=[0.1] * 6) for k in (2, 3, 4, 7)]
    for trend in ("rises", "falls"):
        assert verdicts(cells, metric="ari", over="k", trend=trend) == ["fails"]


def test_outputs_are_picked_by_row_and_column():
    table = {"ms": np.array([110, 113]), "rms": [1.0, 2.0], "stable": [True, False]}
    outputs = {"weights": np.array([0.1, 0.2, 0.3, 0.4]), "responses": table}
    cells = [cell("a", sse=1.0, outputs=outputs)]
    assert verdicts(cells, output="weights", equals=[0.1, 0.2, 0.3, 0.41], tolerance=0.02) == [
        "holds"
    ]
    assert verdicts(cells, output="weights", within=[None, 0.35]) == ["fails"]
    assert verdicts(cells, output="weights", equals=[1, 2]) == ["inconclusive"]
    assert verdicts(cells, output="responses", row=113, column="stable", equals=False) == ["holds"]
    heavier = {"row": [3, 4], "statistic": "min", "beats": {"row": [1, 2], "statistic": "max"}}
    assert verdicts(cells, output="weights", better="higher", **heavier) == ["holds"]
    [found] = judged(cells, output="responses", column="rsm", equals=1)
    assert found["verdict"] == "inconclusive" and "'rms'" in found["measured"]


def test_partitions_are_the_same_whatever_their_numbering():
    cells = [
        cell("a", sse=1.0, labels=[1, 0, 0, 0, 1, 1]),
        cell("b", sse=1.0, labels=[0, 1, 1, 1, 0, 0]),
        cell("c", sse=1.0, labels=[0, 0, 0, 0, 1, 1]),
    ]
    assert verdicts(cells, algorithm="a", same_partition=[[2, 3, 4], [6, 5, 1]]) == ["holds"]
    assert verdicts(cells, algorithm="c", same_partition=[[2, 3, 4], [6, 5, 1]]) == ["fails"]
    assert verdicts(cells, algorithm="a", same_partition=[[1], [2]]) == ["inconclusive"]
    assert verdicts(cells, algorithm="a", same_partition="b") == ["holds"]
    assert verdicts(cells, algorithm="a", same_partition="c") == ["fails"]


@pytest.mark.parametrize(
    ("claim", "message"),
    [
        ({"metric": "sse", "beat": "old"}, "Did you mean 'beats'"),
        ({"metrc": "sse", "beats": "old"}, "Did you mean 'metric'"),
        ({"metric": "see", "beats": "old"}, "Did you mean 'sse'"),
        ({"metric": "sse", "beats": "odl"}, "Did you mean 'old'"),
        ({"metric": "sse", "algorithm": "old", "beats": "old"}, "set against"),
        ({"metric": "sse"}, "one of: beats"),
        ({"beats": "old"}, "one of: metric"),
        ({"metric": "sse", "beats": "old", "within": [0, 1]}, "Split"),
        ({"metric": "sse", "within": [2, 1]}, r"\[low, high\]"),
        ({"metric": "sse", "within": [None, None]}, r"\[low, high\]"),
        ({"metric": "sse", "trend": "rises"}, "goes with `over`"),
        ({"metric": "sse", "equals": "printed"}, "needs a number"),
        ({"metric": "sse", "equals": 1, "printed": {"b": 1}}, "Unknown data set"),
        ({"output": "weights", "beats": "old"}, "better: higher"),
        ({"same_partition": [[0, 1], [2]]}, "counting from 1"),
    ],
)
def test_a_faulty_claim_is_refused_with_the_remedy(claim, message):
    with pytest.raises(InputError, match=message):
        judged(pair("a", 1), **claim)


def test_timings_within_the_machines_drift_win_nothing():
    cells = pair("a", 5, "seconds") + pair("b", 15, "seconds")
    slight, clear = judged(cells, metric="seconds", algorithm="new", beats="old")
    assert (slight["verdict"], clear["verdict"]) == ("inconclusive", "holds")
    assert "within the 10%" in slight["measured"]


def test_a_gain_in_cross_validation_has_the_interval_of_its_folds():
    # Every repeat gains exactly 0.01, though its folds differ widely.
    folds = np.random.default_rng(0).normal(0, 0.1, (10, 10))
    folds += 0.01 - folds.mean(axis=1, keepdims=True)
    cells = [
        cell(name, accuracy=f.mean(axis=1), outputs=[{"folds": {"accuracy": row}} for row in f])
        for name, f in (("old", np.full((10, 10), 0.8)), ("new", 0.8 + folds))
    ]
    margin = 1.9842 * folds.std(ddof=1) * (1 / 100 + 1 / 9) ** 0.5  # t with 99 degrees of freedom.
    claim = {"says": "", "metric": "accuracy", "algorithm": "new", "minus": "old"}
    claims = [claim | {"within": [0.01 - share * margin, None]} for share in (0.99, 1.01)]
    found = judge_claims(made_up(*cells, claims=claims, task="classify"))
    assert [verdict["verdict"] for verdict in found] == ["inconclusive", "holds"]
