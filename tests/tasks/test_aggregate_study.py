"""The motor study through the runner, the claims and the views."""

import csv
from importlib.resources import files

import numpy as np
import pytest
import yaml

from kmx.analysis.claims.verdicts import judge_claims
from kmx.analysis.views import configured_tables, parse_view
from kmx.core.output_folder import write_folder
from kmx.experiment.run import run_in_memory
from kmx.report.exports import table_files
from kmx.report.figures import FIGURES
from tests.tasks.motors.motor_tables import motors_of, six_motors, table_text

STUDY = yaml.safe_load((files("kmx.configs") / "motor_aggregation.yaml").read_text("utf-8"))


@pytest.fixture(scope="module")
def study():
    return run_in_memory(STUDY)


def test_eight_claims_hold_and_three_fail(study):
    verdicts = [entry["verdict"] for entry in judge_claims(study)]
    assert verdicts == ["fails" if n in (4, 7, 8) else "holds" for n in range(1, 12)]


def test_exported_equivalents_read_back_as_motors_with_the_same_limit(study, tmp_path):
    write_folder(tmp_path, table_files(configured_tables(study)[:1]))
    (path,) = tmp_path.glob("tables/equivalents*.csv")
    header, *rows = csv.reader(path.read_text("utf-8-sig").splitlines())
    rows = [row for row in rows if row[header.index("algorithm")] == "weighted"]
    assert [row[-1] for row in rows] == ["1; 2; 3; 4", "5; 6"]
    assert [float(row[header.index("rating_mva")]) for row in rows] == pytest.approx(
        [70.875, 63.4375]
    )
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])

    again = run_in_memory({"task": "aggregate", "datasets": str(path), "algorithms": "detailed"})
    (weighted,) = (cell for cell in study.study.cells if cell.algorithm == "weighted")
    exported, original = again.outputs(again.study.cells[0]), study.outputs(weighted)
    assert exported["clearing"]["cct_ms"] == original["clearing"]["cct_ms"]
    assert exported["motors"]["slip"].tolist() == original["equivalents"]["slip"].tolist()


def test_a_refused_equivalent_leaves_the_other_models_and_no_verdict(tmp_path):
    unlike = motors_of(six_motors().values[[3, 5]], np.array([0.25, 0.75]))
    (tmp_path / "own.csv").write_text(table_text(unlike))
    results = run_in_memory(STUDY | {"datasets": str(tmp_path / "own.csv"), "k": 1})
    equivalents = configured_tables(results)[0]
    assert [row[0] for row in equivalents.rows] == ["baseline", "weighted-capacity"]
    assert "group 1 (Motor 1, Motor 2) has R2 = -" in equivalents.notes[-1]
    assert judge_claims(results)[8]["verdict"] == "inconclusive"


def test_stacked_rows_say_what_tells_them_apart():
    models = ["detailed", {"name": "baseline", "sweep": {"motor_fraction": [0.2, 1]}}]
    config = {"task": "aggregate", "datasets": "motors", "algorithms": models, "k": [2, 6]}
    results = run_in_memory(config | {"tables": [{"view": "stacked", "name": "clearing"}]})
    (table,) = configured_tables(results)
    rows = [dict(zip(table.columns, row, strict=True)) for row in table.rows]
    found = {(row["algorithm"], row["motor_fraction"], row["k"]): row["cct_ms"] for row in rows}
    assert found == pytest.approx(
        {
            ("detailed", None, None): 134.34,
            ("baseline", 0.2, 2): 153.96,
            ("baseline", 0.2, 6): 153.23,
            ("baseline", 1, 2): 118.60,
            ("baseline", 1, 6): 114.62,
        },
        abs=0.02,
    )


def test_the_figure_has_a_panel_per_clearing_time_and_a_line_per_model(study):
    view = parse_view(
        {"view": "trajectories", "where": {"algorithm": ["detailed", "single"]}}, FIGURES
    )
    (picture,) = view.pictures(view.grid(study))
    panels = picture.paint().axes
    assert [axes.get_title() for axes in panels] == [
        f"cleared after {ms} ms" for ms in (110, 113, 118, 132)
    ]
    assert [line.get_label() for line in panels[0].lines] == ["detailed", "single"]
    assert np.interp(1.5, *panels[0].lines[0].get_data()) == pytest.approx(81.2497, abs=1e-4)
