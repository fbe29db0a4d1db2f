from itertools import combinations

import numpy as np
import pytest
from scipy import stats

from kmx.analysis.baseline import usual_baseline
from kmx.analysis.comparison import Request
from kmx.analysis.comparison import tests_sentence as sentence
from kmx.analysis.effort import best_of_restarts
from kmx.analysis.grid import Grid
from kmx.analysis.pooling import gather
from kmx.analysis.ranks import ranking
from kmx.analysis.summary import main_table
from kmx.core.errors import InputError, Refused
from kmx.experiment.run import run_in_memory
from tests.analysis.made_up import cell, made_up

NOISE = np.random.default_rng(0).normal(size=(8, 12))
NOISE -= NOISE.mean(axis=1, keepdims=True)


def tables(kind, cells, metric="sse", baseline="old"):
    return Request([metric], baseline).of(Grid.of(made_up(*cells)), kind)


def outcomes(cells, **options):
    return [row[-1] for row in tables("baseline", cells, **options)[0].rows]


def joined(**folders):
    return gather({name: Grid.of(results) for name, results in folders.items()})


def test_the_best_is_marked_by_direction_and_ties_share_the_mark():
    [table] = main_table(
        made_up(
            cell("a", sse=0.3, ari=0.1, objective=1.0, accuracy=0.5),
            cell("b", sse=0.1 + 0.2, ari=0.2, objective=2.0, accuracy=0.5),
            cell("c", sse=0.4, ari=0.3, objective=3.0, accuracy=0.5),
        )
    )
    assert table.columns == ["Algorithm", "sse", "ari", "objective", "accuracy"]
    assert table.marked("best") == [(0, 1), (1, 1), (2, 2)]


@pytest.mark.parametrize("kind", ["means", "medians"])
@pytest.mark.parametrize("sets", [["iris"], ["iris", "wine"]])
def test_a_lead_that_may_be_chance_is_marked_as_such(kind, sets):
    levels = {"far": 60, "top": 49.5, "near": 49.9}
    cells = [
        cell(name, data, sse=level + NOISE[i])
        for data in sets
        for i, (name, level) in enumerate(levels.items())
    ]
    [table] = tables(kind, cells)
    places = [(i, 1) for i in range(3)] if len(sets) == 1 else [(1, j) for j in (1, 2, 3)]
    assert [table.mark(*place) for place in places] == ["", "best", "close"]


def test_one_repeat_leaves_a_random_method_untested():
    [table] = tables("means", [cell("a", sse=[1.0]), cell("b", sse=[9.0])])
    assert [table.mark(i, 1) for i in range(2)] == ["best", "untested"] and not table.marked(
        "close"
    )
    assert not tables("means", [cell("a", sse=1.0), cell("b", sse=1.1)])[0].marked("close")


def test_short_times_are_shown_in_milliseconds_and_kept_in_seconds():
    [table] = tables("means", [cell("a", seconds=[0.001, 0.002, 0.003])], "seconds")
    assert table.shown() == [["a", "2.00 (1.00) ms"]]
    assert table.rows[0][1].value == pytest.approx(0.002)


def test_the_usual_baseline_does_not_depend_on_the_order():
    cells = [
        cell("mine", sse=NOISE[0]),
        cell("kmeans", sse=NOISE[1]),
        cell("kmeans++", sweep={"n_init": 9}, params={"n_init": 9}, sse=NOISE[2]),
        cell("kmeans++", sweep={"n_init": 1}, params={"n_init": 1}, sse=NOISE[3]),
    ]
    for order in (cells, cells[::-1]):
        assert usual_baseline(Grid.of(made_up(*order))) == "kmeans++ (n_init=1)"
    assert usual_baseline(Grid.of(made_up(*cells[:2]))) == "kmeans"


def test_a_swept_name_is_not_repeated():
    cells = [cell("a", name, data={"name": name}, sse=1.0) for name in ("iris", "wine")]
    assert list(Grid.of(made_up(*cells)).rows) == ["iris", "wine"]


def test_means_show_enough_digits_to_differ_and_no_rounding_noise():
    cells = [cell("a", sse=[78.851441, 78.851441 + 1e-14]), cell("b", sse=[78.8511, 78.8531])]
    assert tables("means", cells)[0].shown() == [["a", "78.851 (0)"], ["b", "78.852 (0.001)"]]


def test_the_spread_of_huge_values_does_not_overflow():
    [table] = tables("means", [cell("a", sse=[1e280, 2e280, 3e280])])
    assert table.shown() == [["a", "2.000e280 (1.000e280)"]]


def test_medians_come_with_their_extremes():
    assert tables("medians", [cell("a", sse=[1, 2, 9])])[0].shown() == [
        ["a", "2.000 [1.000, 9.000]"]
    ]


def test_failed_trials_are_counted_and_earn_neither_the_mark_nor_a_win():
    cells = [
        cell("old", sse=50 + NOISE[0]),
        cell("lucky", sse=[*[1.0] * 10, "failed", "failed"]),
        cell("poor", sse=[*[99.0] * 11, "failed"]),
        cell("broken", sse=["refused"] * 12),
    ]
    [table] = tables("means", cells)
    assert [row[1] for row in table.shown()[1:]] == [
        "1.000 (0), 2 failed",
        "99.00 (0), 1 failed",
        "12 refused",
    ]
    assert not table.marked("best")
    assert outcomes(cells) == ["partial", "loss", "untested"]


def test_each_outcome_against_a_baseline_and_their_tally():
    gains = {"a": 9, "b": -9, "c": 0}
    cells = [cell("old", name, sse=50 + NOISE[0]) for name in "abcd"]
    cells += [cell("new", name, sse=50 - gain + NOISE[1]) for name, gain in gains.items()]
    cells += [cell("new", "d", sse=50 + NOISE[0])]
    tests, tally = tables("baseline", cells)
    assert [row[-1] for row in tests.rows] == ["win", "loss", "tie", "equal"]
    assert tests.rows[0][2].value == pytest.approx(-9)
    assert tally.rows == [["new", 1, 2, 1]]


def test_p_is_corrected_over_the_algorithms_on_one_data_setting():
    cells = [cell(name, sse=[float(i)] * 8) for i, name in enumerate(["old", "a", "b", "c"])]
    assert [row[3] for row in tables("baseline", cells)[0].rows] == [3 * 2 / 256] * 3


def test_few_repeats_and_deterministic_methods_get_plain_statements():
    cells = [cell("old", sse=5.0), cell("fixed", sse=4.0), cell("random", sse=[1.0, 1.0, 1.0])]
    [table] = tables("baseline", cells)
    assert [row[2:] for row in table.shown()] == [
        ["-1.00", "", "", "", "win"],
        ["-4.00", "", "3", "0", "too few"],
    ]


def test_tables_of_deterministic_methods_speak_of_no_spread_or_p():
    cells = [cell("old", sse=5.0), cell("new", sse=4.5)]
    assert tables("means", cells)[0].title == "iris"
    assert tables("baseline", cells)[0].rows[0][3:] == ["win"]


def test_objectives_of_different_methods_are_not_compared():
    cells = [cell("old", objective=NOISE[0]), cell("new", objective=NOISE[0] + 5)]
    assert outcomes(cells, metric="objective") == ["untested"]


def test_a_swept_baseline_is_matched_by_its_values():
    levels = [("old", 2, 50), ("new", 2, 40), ("old", 3, 10), ("new", 3, 20)]
    cells = [cell(name, sweep={"p": p}, sse=float(sse)) for name, p, sse in levels]
    assert outcomes(cells) == ["win", "loss"]
    [table] = tables("baseline", [*cells, cell("other", sse=1.0)])
    assert len(table.rows) == 2 and table.notes[-1].endswith("fit: other.")
    with pytest.raises(InputError, match=r"Choose one of: 'old \(p=2\)'"):
        outcomes([*cells[::2], cell("other", sse=1.0)])


def test_cross_validated_repeats_are_not_taken_as_independent():
    folds = np.random.default_rng(0).normal(0, 0.1, (10, 10))
    folds += 0.01 - folds.mean(axis=1, keepdims=True)
    cells = [
        cell(name, accuracy=f.mean(axis=1), outputs=[{"folds": {"accuracy": row}} for row in f])
        for name, f in (("old", np.full((10, 10), 0.8)), ("new", 0.8 + folds))
    ]
    grid = Grid.of(made_up(*cells, task="classify"))
    assert Request(["accuracy"], "old").of(grid, "baseline")[0].rows[0][-1] == "tie"
    assert "corrected resampled" in sentence(grid, "old")


def across(scores, metric="ari"):
    return [
        cell(name, f"set{i}", **{metric: float(value)})
        for i, row in enumerate(scores)
        for name, value in zip(["old", "b", "c", "d"], row, strict=False)
    ]


def test_ranks_and_their_tests_are_scipys():
    scores = np.random.default_rng(0).random((12, 4)) * 0.5 + [0, 0.45, 0.1, 0]
    found = ranking(Grid.of(made_up(*across(scores))), "ari")
    assert [found.mean_ranks[name] for name in found.scores] == pytest.approx(
        stats.rankdata(-scores, axis=1).mean(axis=0)
    )
    assert found.friedman_p == pytest.approx(stats.friedmanchisquare(*scores.T).pvalue)
    # Tables of the studentised range give 3.633 for four groups at 5%.
    assert found.critical_difference == pytest.approx(3.633 * (20 / 144) ** 0.5, rel=1e-3)
    name, _, p, outcome = tables("ranks", across(scores), "ari")[0].rows[0]
    assert (name, outcome) == ("b", "win")
    assert p == pytest.approx(3 * stats.wilcoxon(scores[:, 1], scores[:, 0]).pvalue)


def test_the_units_of_one_data_set_do_not_sway_the_test_across_sets():
    scores = 1 + np.random.default_rng(0).random((9, 2))
    plain, scaled = (
        tables("ranks", across(scores * units, "sse"))[0].rows
        for units in (1, 10.0 ** np.arange(9)[:, None])
    )
    assert plain == scaled


def test_few_data_sets_and_all_equal_ones_are_said_to_be_so():
    [table] = tables("ranks", across([[0.1, 0.9]] * 5), "ari")
    assert "p" not in table.columns and "at least 6" in " ".join(table.notes)
    [table] = tables("ranks", across([[0.5] * 3] * 8), "ari")
    assert "equal on every data set" in table.notes[0] and not table.marked("best")


def test_settings_of_one_data_set_count_once():
    cells = [
        cell(name, data={"rows": n}, ari=ari)
        for n in range(9)
        for name, ari in (("old", 0.1), ("b", 0.9))
    ]
    with pytest.raises(Refused, match="two or more data sets"):
        tables("ranks", cells, "ari")


def test_one_data_set_under_two_names_counts_once():
    results = made_up(*across([[0.1, 0.9]] * 3))
    entries = [{"name": "iris", "as": "set0"}, {"name": "iris", "as": "set1"}, {"name": "set2"}]
    results.study.config["datasets"] = entries
    assert len(ranking(Grid.of(results), "ari").scores) == 2


@pytest.mark.parametrize("baseline", [None, "old", "b", "c"])
@pytest.mark.parametrize("seed", range(5))
def test_one_test_gives_a_rank_its_mark_and_its_outcome(baseline, seed):
    scores = np.random.default_rng(seed).random((10, 4)) * 0.3 + [0.1, 0.4, 0.3, 0]
    [table] = tables("ranks", across(scores), "ari", baseline)
    outcomes = [row[-1] for row in table.rows]
    for i, outcome in enumerate(outcomes):
        is_beaten = outcome == "loss" or (not outcome and "win" in outcomes)
        assert (table.mark(i, 1) == "") == is_beaten
    assert not table.marked("untested")


def test_ranks_on_too_few_data_sets_look_untested():
    [table] = tables("ranks", across([[0.1, 0.9, 0.5]] * 4), "ari")
    assert [table.mark(i, 1) for i in range(3)] == ["best", "untested", "untested"]


def marks(cells, metric="sse"):
    [table] = tables("means", cells, metric)
    return [table.mark(i, 1) for i in range(len(cells))]


def test_a_method_timed_once_looks_untested_and_costs_the_others_nothing():
    cells = [
        cell("old", seconds=[1.0] * 6),
        cell("ward", seconds=5.0),
        cell("b", seconds=[2.0] * 6),
    ]
    assert marks(cells, "seconds") == ["best", "untested", ""]


def test_against_a_deterministic_result_the_marks_follow_the_seeds():
    assert marks([cell("ward", sse=79.3), cell("a", sse=[78.85] * 19 + [142.75])]) == ["", "best"]
    cells = [cell("old", sse=79.3), cell("a", sse=[78.85] * 180 + [142.75] * 20)]
    assert marks(cells) == ["best", "close"] and outcomes(cells) == ["inconclusive"]
    assert "lower on 180 of 200 seeds" in " ".join(tables("means", cells)[0].notes)


def test_more_clusters_are_shown_and_win_no_mark_outcome_or_rank():
    def on(data):
        return [
            cell("old", data, sse=50 + NOISE[0]),
            cell("poor", data, sse=70 + NOISE[1]),
            cell("many", data, k=None, sse=10 + NOISE[2], labels=range(6)),
            cell("few", data, sse=90 + NOISE[3], labels=[0, 0, 0, 1, 1, 1]),
        ]

    assert marks(on("iris")) == ["best", "", "untested", "untested"]
    assert marks(on("iris")[::2]) == marks(on("iris")[::3]) == ["untested", "untested"]
    assert [row[2].value for row in tables("means", on("iris"))[0].rows] == [3, 3, 6, 2]
    assert outcomes(on("iris")) == ["loss", "unequal clusters", "unequal clusters"]
    found = ranking(Grid.of(made_up(*on("iris"), *on("wine"))), "sse")
    assert list(found.scores) == ["old", "poor"] and "many (6 clusters" in found.notes[0]


def test_a_cluster_left_empty_now_and_then_is_no_shield():
    patchy = cell("patchy", sse=70 + NOISE[1], clusters=[3] * 11 + [2])
    assert outcomes([cell("old", sse=50 + NOISE[0]), patchy]) == ["loss"]


def test_noise_is_shown_and_wins_nothing_on_a_score_that_may_ignore_it():
    cells = [cell(n, ari=[a] * 8, noise=[s] * 8) for n, a, s in (("old", 0.5, 0), ("b", 0.9, 0.2))]
    assert outcomes(cells, metric="ari") == ["unequal noise"]
    assert tables("means", cells, "ari")[0].columns == ["Algorithm", "ari", "noise"]
    results = made_up(*cells)
    results.study.stored_as["ari"] = "ari"  # kmx's own, which charges for noise.
    assert Request(["ari"], "old").of(Grid.of(results), "baseline")[0].rows[0][-1] == "win"


def test_a_data_set_with_failures_leaves_the_ranks_and_is_named():
    cells = [
        *across([[0.1, 0.9]] * 2),
        cell("old", "x", ari=[0.1, 0.1]),
        cell("b", "x", ari=[0.9, "failed"]),
    ]
    [table] = tables("ranks", cells, "ari")
    assert "over 2 data sets" in table.notes[0] and table.notes[-1].endswith("results: x.")


@pytest.mark.parametrize("restarts", [1, 3, 7])
def test_the_expected_best_restart_is_the_mean_over_all_choices(restarts):
    objectives, values = np.random.default_rng(0).random((2, 7))
    picks = [min(runs, key=objectives.__getitem__) for runs in combinations(range(7), restarts)]
    assert best_of_restarts(objectives, values, restarts) == pytest.approx(values[picks].mean())


def test_restarts_get_the_slow_methods_time_and_are_chosen_by_objective():
    cells = [
        cell("kmeans++", objective=[1, 2, 3], ari=[0.3, 0.6, 0.9], seconds=[1, 90, 1]),
        cell("slow", objective=[1] * 3, ari=[0.5] * 3, seconds=[2.5] * 3),
        cell("slower", objective=[1] * 3, ari=[0.5] * 3, seconds=[50] * 3),
    ]
    [table] = tables("effort", cells, "ari", "slow")
    assert [row[3:] for row in table.shown()] == [["2", "2", "0.4000"], ["50", "3", "0.3000"]]
    assert table.columns[-1] == "Restarted kmeans++" and not table.marked("best")


def test_what_has_no_objective_is_not_restarted():
    cells = [cell(n, accuracy=[0.5, 0.9], seconds=[s, s]) for n, s in (("old", 1), ("new", 9))]
    with pytest.raises(Refused):
        tables("effort", cells, "accuracy")


def test_many_algorithms_go_down_the_page_with_their_marks():
    cells = [
        cell(f"a{i}", d, sse=float(1 + abs(i - top)))
        for d, top in (("x", 2), ("y", 9))
        for i in range(15)
    ]
    [table] = tables("means", cells)
    assert (table.columns, table.marked("best")) == (["Algorithm", "x", "y"], [(2, 1), (9, 2)])


def test_folders_join_on_equal_data_and_pool_their_seeds():
    grid = joined(
        one=made_up(cell("a", sse=[1, 2, "failed"])),
        two=made_up(cell("a", sse=[2, 3, 4]), cell("b", sse=[5, 5, 5]), first_seed=1),
    )
    assert grid.algorithms == ["a", "b"] and not grid.notes
    assert grid.rows["iris"]["a"].sample("sse").values.tolist() == [1, 2, 3, 4]
    assert not grid.rows["iris"]["a"].gaps("sse")


def test_what_only_shares_a_name_is_not_merged():
    one = made_up(cell("a", sse=1.0))
    other_data = joined(one=one, two=made_up(cell("a", sse=2.0, digest="other")))
    assert list(other_data.rows) == ["iris [one]", "iris [two]"]
    other_params = joined(one=one, two=made_up(cell("a", "wine", sse=2.0, params={"n_init": 9})))
    assert other_params.algorithms == ["a [one]", "a [two]"]
    other_k = joined(one=one, two=made_up(cell("a", sse=2.0, k=4)))
    assert list(other_k.rows) == ["iris (k=3)", "iris (k=4)"]


def test_entries_of_one_data_set_are_one_observation_whatever_their_keys():
    datasets = ["wine", *({"name": "iris", "scale": scale} for scale in ("zscore", "minmax"))]
    config = {"datasets": [*datasets, "iris"], "algorithms": ["kmeans", "kmeans++"], "repeats": 2}
    assert len(ranking(Grid.of(run_in_memory(config)), "sse").scores) == 2


def test_a_slight_lead_in_time_is_a_tie():
    cells = [cell(n, seconds=[s] * 8) for n, s in (("old", 1), ("near", 1.05), ("far", 1.2))]
    assert outcomes(cells, metric="seconds") == ["slight", "loss"]
    assert marks(cells, "seconds") == ["best", "close", ""]


@pytest.mark.parametrize("sets", [5, 6])
def test_the_methods_name_wilcoxons_test_only_where_it_was_run(sets):
    text = sentence(Grid.of(made_up(*across([[0.1, 0.9]] * sets))), "old")
    assert ("Wilcoxon" in text) == (sets == 6)
