"""The rice, grade, graph and naive Bayes configs, run as shipped or with a user's file."""

from importlib.resources import files

import networkx
import numpy as np
import pytest
import yaml

from kmx.analysis.claims.verdicts import judge_claims
from kmx.analysis.views import configured_tables
from kmx.core.errors import InputError
from kmx.experiment.run import run_in_memory


def run(study, **changes):
    config = yaml.safe_load((files("kmx.configs") / f"{study}.yaml").read_text("utf-8"))
    return run_in_memory(config | changes)


def test_rice_verdicts_are_on_the_stand_in_and_never_on_simulated_data():
    verdicts = judge_claims(run("rice_origin"))
    assert [v["verdict"] for v in verdicts] == ["holds"] * 2 + ["fails"] * 4
    assert all("saffron" in v["data"] and "stand-in" in v["caveat"] for v in verdicts)


def test_a_chemists_own_table_gets_every_verdict_and_table(tmp_path):
    rows = [f"{origin},{p + i},{i % 3}" for origin, p in (("a", 0), ("b", 50)) for i in range(8)]
    (tmp_path / "own.csv").write_text("\n".join(["origin,P,Mn", *rows]))
    results = run("rice_origin", datasets={"path": str(tmp_path / "own.csv"), "label": "origin"})
    # P alone separates the origins, and both methods do so perfectly, not poorly.
    assert [(v["verdict"], v["value"]) for v in judge_claims(results)] == [("fails", 1)] * 3
    assert sum(bool(table.rows) for table in configured_tables(results)) == 1 + 2 + 7 + 1


def test_each_distance_is_judged_by_its_own_silhouette():
    values = [verdict["value"] for verdict in judge_claims(run("student_grades"))]
    np.testing.assert_allclose(values, [0.259, 0.400, 0.453], atol=0.005)


@pytest.mark.parametrize("marks", ["0,0,0", "70,70,70"])
def test_a_student_without_a_correlation_is_refused_by_the_files_row_number(tmp_path, marks):
    (tmp_path / "marks.csv").write_text(f"a,b,c\n10,20,35\n50,,60\n{marks}\n30,20,15\n9,50,9\n")
    with pytest.raises(InputError, match=r"[Rr]ow 4 .*no correlation distance"):
        run("student_grades", datasets={"path": str(tmp_path / "marks.csv"), "missing": "drop"})


def test_threads_leave_pkmeans_clusters_as_they_are_on_a_users_graph(tmp_path):
    networkx.write_edgelist(networkx.connected_caveman_graph(3, 20), tmp_path / "own.edges")
    data = {"path": str(tmp_path / "own.edges"), "k": 3}
    results = run(
        "pkmeans_graphs", datasets=data, repeats=3, claims=[], metrics=["sse"], figures=[]
    )
    sse = [results.trials(cell).values("sse").tolist() for cell in results.study.cells]
    assert sse[1:3] == sse[3:]
    trials = results.trials(results.study.cells[1])
    assert (trials.values("seconds_critical_path") < trials.values("seconds")).all()
