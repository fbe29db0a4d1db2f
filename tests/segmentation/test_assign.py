import io
import json
import math

import pandas as pd
import pytest

import kmx


def read(done):
    return pd.read_csv(io.StringIO(done.stdout))


@pytest.fixture
def saved(cases):
    """Written by version 1 for 21_fit.csv, with -k 3 --scale none."""
    return cases.parent / "fixtures" / "v1" / "model.json"


def test_a_version_1_model_matches_columns_by_name(invoke, cases, saved):
    frame = read(invoke("assign", saved, cases / "21_new.csv"))
    assert list(frame) == ["weight", "batch", "height", "cluster", "distance"]
    assert frame.cluster.tolist() == [3, 1, 2, 3]
    assert frame.distance.tolist() == pytest.approx([0.680074, 1.762653, 1.500133, 3.026962], 1e-6)


def test_missing_columns_are_named(invoke, cases, saved):
    with pytest.raises(kmx.InputError, match="lacks 'height', 'weight'"):
        invoke("assign", saved, cases / "13_one_column.csv")


def test_far_rows_are_flagged(invoke, saved, tmp_path):
    (path := tmp_path / "new.csv").write_text("Height,Weight\n170,75\n120,140\n")
    done = invoke("assign", saved, path, "--mark-far")
    assert read(done).far.tolist() == [0, 1]
    assert "Far from every cluster: 1 row (3)" in done.stderr


def test_the_saved_preparation_is_applied_and_never_fitted_again(cluster, invoke, tmp_path):
    (old := tmp_path / "old.csv").write_text("a,b\n1,10\n3,low\n9,30\n11,40\n")
    options = "-k 2 --scale minmax --missing mean --below-limit half --words low=20"
    folder = cluster(old, *options.split()).folder
    (new := tmp_path / "new.csv").write_text("b,a\nlow,\n,ND\n")
    # The first centre is (2, 15), the ranges 10 and 30; the fills are 6 and 25, and ND is 0.5.
    expected = [((4 / 10) ** 2 + (5 / 30) ** 2) ** 0.5, ((1.5 / 10) ** 2 + (10 / 30) ** 2) ** 0.5]
    assert read(invoke("assign", folder, new)).distance.tolist() == pytest.approx(expected)
    with pytest.raises(kmx.InputError, match="no column's median"):
        invoke("assign", folder, new, "--missing", "median")


def test_a_weighted_algorithm_assigns_by_its_own_distance(cluster, invoke):
    done = cluster("iris", "-k", 3, "--algorithm", "wkmeans")
    assert (
        invoke("assign", done.folder, "iris").stdout
        == (done.folder / "assignments.csv").read_text()
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": 99}, "Upgrade kmx"),
        ({"format": "other"}, "is not a model"),
        ({"centers": [[1.0]] * 3}, "is damaged"),
        ({"columns": 5}, "is damaged"),
    ],
)
def test_a_model_that_cannot_be_used(invoke, cases, saved, tmp_path, change, message):
    (path := tmp_path / "model.json").write_text(json.dumps(json.loads(saved.read_text()) | change))
    with pytest.raises(kmx.InputError, match=message):
        invoke("assign", path, cases / "21_new.csv")


def test_swapped_arguments_end_with_status_2(kmx_command, cases, saved):
    assert "is not a model" in kmx_command("assign", cases / "21_new.csv", saved, status=2).stderr


@pytest.mark.parametrize(
    ("row", "cause"),
    [("900 g,12%", "'g'.*had 'kg'"), ("1 kg,0.12", "no unit.*had '%'"), ("1,12%", None)],
)
def test_new_rows_need_the_units_of_the_first(invoke, cases, tmp_path, row, cause):
    """The model is of version 2, for 1 kg,10% / 2 kg,12% / 9 kg,50% with -k 2 --scale none."""
    model = cases.parent / "fixtures" / "v2" / "model.json"
    (path := tmp_path / "new.csv").write_text(f"Mass,Fat\n{row}\n")
    if cause:
        with pytest.raises(kmx.InputError, match=cause):
            invoke("assign", model, path)
    else:
        assert read(invoke("assign", model, path)).distance[0] == pytest.approx(1.25**0.5)


@pytest.mark.parametrize(("old", "new"), [("mg/L", "mg/l"), ("µg", "ug"), ("€", "EUR")])
def test_another_spelling_is_the_same_unit(invoke, tmp_path, old, new):
    for name, unit in (("old.csv", old), ("new.csv", new)):
        rows = "".join(f"{dose} {unit},{dose}.5\n" for dose in (1, 3, 20, 24))
        (tmp_path / name).write_text(f"Dose,Effect\n{rows}", encoding="utf-8")
    invoke("cluster", tmp_path / "old.csv", "-k", "2", "--out", tmp_path / "out")
    assigned = read(invoke("assign", tmp_path / "out", tmp_path / "new.csv"))
    assert (
        assigned.cluster.tolist() == pd.read_csv(tmp_path / "out/assignments.csv").cluster.tolist()
    )


def test_a_version_3_model_replays_its_preparation(invoke, cases, tmp_path):
    """The model is of members.csv beside it, with -k 2. The distance is worked out by hand."""
    model = cases.parent / "fixtures" / "v3" / "model.json"
    (path := tmp_path / "new.csv").write_text("plan,Region,age,spend\nFREE,3,1000,0\npro,,50,9\n")
    frame = read(invoke("assign", model, path, "--mark-far"))
    level = 0.32592711
    row = [0, (69.5 - 29) / 29, level, 0, 0, level, 0, 0]
    assert frame.distance[0] == pytest.approx(math.dist(row, kmx.load_model(model).centers[1]))
    assert (frame.cluster.tolist(), frame.far.tolist()) == ([2, 2], [1, 0])


def test_out_writes_a_new_file_for_excel_and_gaps_add_to_the_models(cluster, invoke, tmp_path):
    (old := tmp_path / "old.csv").write_text("a,b\n1,10\n3,-9\n9,30\n11,40\n")
    folder = cluster(old, "-k", 2, "--gaps", "-9", "--missing", "mean", "--scale", "none").folder
    (new := tmp_path / "new.csv").write_text("a,b,Straße\n2,-9,x\n2,later,y\n2,,z\n", "utf-8")
    words = ("assign", folder, new, "--gaps", "later", "--out", out := tmp_path / "placed.csv")
    invoke(*words)
    assert out.read_text("utf-8").startswith("\ufeffa,b,Straße,cluster")
    assert pd.read_csv(out).distance.nunique() == 1
    with pytest.raises(kmx.InputError, match="does not exist yet"):
        invoke(*words)


@pytest.mark.parametrize(
    ("row", "advice"),
    [
        ("170,later", "--words, or count it as a gap with --gaps.$"),
        ("170,", "--missing auto fills"),
    ],
)
def test_the_advice_is_on_options_that_assign_has(invoke, saved, tmp_path, row, advice):
    (path := tmp_path / "new.csv").write_text(f"height,weight\n171,75\n{row}\n172,76\n")
    with pytest.raises(kmx.InputError, match=advice):
        invoke("assign", saved, path)
    frame = read(invoke("assign", saved, path, "--gaps", "later", "--missing", "auto"))
    heights = [center[0] for center in kmx.load_model(saved).centers]
    assert frame.distance[1] == pytest.approx(min(abs(170 - height) for height in heights))
