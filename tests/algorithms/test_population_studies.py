"""The two studies on Iris, with few repeats."""

from importlib.resources import files

import numpy as np
import pytest
import yaml
from scipy import stats

from kmx.analysis.claims.verdicts import judge_claims
from kmx.analysis.views import configured_tables, parse_view
from kmx.core.errors import InputError
from kmx.experiment.run import run_in_memory
from kmx.report.figures import FIGURES


def on_iris(study, **changes):
    config = yaml.safe_load((files("kmx.configs") / f"{study}.yaml").read_text("utf-8"))
    claims = [claim for claim in config["claims"] if "dataset" not in claim]
    claims = [claim for claim in claims if not isinstance(claim.get("printed"), dict)]
    return run_in_memory(config | {"datasets": ["iris"], "repeats": 8, "claims": claims} | changes)


@pytest.fixture(scope="module")
def evolution():
    return on_iris("de_kmeans")


def test_the_evolution_study_tabulates_the_extremes_of_jc(evolution):
    [table] = configured_tables(evolution)
    assert table.columns[2:] == ["min", "max", "mean", "accuracy", "seconds"]
    for cell, row in zip(evolution.study.cells, table.rows, strict=True):
        jc, accuracy = map(evolution.trials(cell).values, ["jc", "accuracy"])
        assert [figure.value for figure in row[2:5]] == pytest.approx([min(jc), max(jc), jc.mean()])
        assert row[5] == pytest.approx(accuracy.mean())


def test_extremes_of_a_metric_that_is_not_measured_are_refused():
    with pytest.raises(InputError, match="'nmi'"):
        on_iris("de_kmeans", tables=[{"view": "extremes", "metric": "jc", "beside": ["nmi"]}])


def test_the_evolutionary_methods_minimise_the_jc_that_is_scored(evolution):
    for trials in map(evolution.trials, evolution.study.cells[1:]):
        assert trials.values("objective") == pytest.approx(trials.values("jc"))


def test_the_densities_are_scipy_s(evolution):
    view = parse_view("densities", FIGURES)
    [picture] = view.pictures(view.grid(evolution))
    laws = [stats.norm, stats.laplace, stats.cauchy]
    for line, law in zip(picture.paint().axes[0].lines, laws, strict=True):
        assert line.get_ydata() == pytest.approx(law.pdf(line.get_xdata(), scale=0.5))


def test_the_harmonic_study_measures_the_known_gain_and_weights():
    results = on_iris("weighted_khm")
    beats, gain, *_ = judge_claims(results)
    assert (beats["verdict"], gain["verdict"]) == ("holds", "fails")
    assert gain["value"] == pytest.approx(100 * (0.941745 / 0.873736 - 1), rel=1e-4)
    weights = np.array([row[1:] for row in configured_tables(results)[0].rows])
    expected = [0.095367, 0.205702, 0.108597, 0.590333]
    assert pytest.approx(np.array([expected] * 2), abs=1e-4) == weights.T
