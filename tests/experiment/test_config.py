import pytest
import yaml

from kmx.core.errors import InputError
from kmx.experiment.config.reading import bundled_studies, read_config
from kmx.experiment.plan import checked_plan
from tests.experiment.helpers import plan_of, write

BASE = "dataset: iris\nalgorithm: kmeans\n"
ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(
    f"a{i}: &a{i} [{f'*a{i - 1}, ' * 9}]\n" for i in range(1, 12)
)
MERGE_BOMB = "a0: &a0 {x: 1}\n" + "".join(
    f"a{i}: &a{i} {{<<: [{f'*a{i - 1}, ' * 9}]}}\n" for i in range(1, 12)
)


def test_scalars_are_read_as_people_mean_them(cases):
    study = checked_plan(read_config(cases / "23_scalars.yaml")).study
    assert (study.title, len(study.seeds)) == ("no", 10)
    assert study.cells[1].params["tol"] == 0.0001
    assert yaml.safe_load("no") is False  # PyYAML's own loaders are left alone.


@pytest.mark.parametrize("title", ["2024", "1.10", "2024-01-02", "1:30", "true", "007"])
def test_a_name_that_looks_like_a_number_is_text(tmp_path, title):
    study = plan_of(
        tmp_path, f"title: {title}\ndataset: iris\nalgorithm:\n  name: kmeans\n  as: {title}"
    ).study
    assert study.title == study.cells[0].algorithm == title


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_config_saved_on_windows_reads_the_same(tmp_path, encoding):
    text = "title: Größe der Blätter für Zürich\n" + BASE
    (tmp_path / "a.yaml").write_bytes(text.replace("\n", "\r\n").encode(encoding))
    assert read_config(tmp_path / "a.yaml").config.title == "Größe der Blätter für Zürich"


@pytest.mark.parametrize(
    ("name", "signs"),
    [
        ("24_duplicate_key.yaml", ["'repeats'", "lines 2 and 5"]),
        ("25_misspelt_key.yaml", ["line 4", "'repeets'", "'repeats'"]),
    ],
)
def test_a_bad_key_is_refused_with_its_line(cases, name, signs):
    with pytest.raises(InputError) as error:
        read_config(cases / name)
    assert all(sign in str(error.value) for sign in [name, *signs])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "not a config"),
        ("dataset:iris", "space after"),
        ("dataset: iris", "'algorithms' is missing"),
        ("dataset: irsi\nalgorithm: kmeans", "line 1.*'iris'"),
        ("dataset: iris\nalgorithms:\n  - kmeans\n  - kmean++", r"line 4.*'kmeans\+\+'"),
        ("dataset: iris\nalgorithm:\n  name: kmeans\n  max_itre: 3", "line 4.*'max_iter'"),
        (
            "dataset: iris\nalgorithm:\n  name: kmeans\n  sweep:\n    max_iter: [3, -1]",
            "line 5.*max_iter",
        ),
        (
            "dataset: iris\nalgorithm: {name: kmeans, n_init: 1, sweep: {n_init: [2]}}",
            "both set and swept",
        ),
        ("dataset: iris\nalgorithm: {name: kmeans, init: [1, 2]}", "line 2.*lists 2 rows"),
        ("dataset: iris\nalgorithms: [kmeans, kmeans]", "listed twice"),
        ("dataset: iris\nalgorithms: kmeans, khm", r"\[kmeans, khm\]"),
        ("dataset: {name: iris, k:3}\nalgorithm: kmeans", "line 1.*k: 3"),
        ("dataset: gone.csv\nalgorithm: kmeans", "line 1.*no file"),
        ('dataset: {path: "runs\\new.csv"}\nalgorithm: kmeans', "single quotes"),
        ('dataset: {path: "C:\\Users\\me.csv"}\nalgorithm: kmeans', "single quotes"),
        ("dataset: exam_marks\nalgorithm: kmeans", "k: 3"),
        ("dataset: exam_marks\nalgorithm: kmeans\nk: 2\nmetrics: [ari]", "line 4.*true classes"),
        (BASE + "k: 2,3,4", r"line 3.*\[2, 3, 4\]"),
        (BASE + "k: true", "line 3.*integer"),
        (BASE + "k: 2.5", "line 3.*integer"),
        (BASE + "k: 150", "line 3.*150.*149"),
        (BASE + "repeats: 0", "line 3.*repeats"),
        (BASE + "seeds: [1, 1]", "line 3.*twice"),
        (BASE + "seeds: [1]\nrepeats: 2", "not both"),
        (BASE + "datasets: wine", "not both"),
        (BASE + "metrics: [sse, acuracy]", "line 3.*'accuracy'"),
        (BASE + "figures: [pcaa]", "line 3.*'pca'"),
        (BASE + "title: a: b", "line 3.*quote"),
        (BASE + "notes:\n\t- a", "line 4.*spaces"),
        (BASE + "title: !!python/object/apply:os.getcwd []", "line 3.*title"),
        (BASE + "repeats: 1000000000000", "at most 5,000,000"),
        (
            f"dataset: iris\nalgorithm: {{name: kmeans, sweep: {{n_init: &a {[*range(1, 200)]}, max_iter: *a}}}}",
            "20,000",
        ),
        (ALIAS_BOMB, "20,000 values"),
        (MERGE_BOMB, "20,000 values"),
        ("a: &a [*a]", "nested"),
        ("a: " + "[" * 5000, "nested"),
        ("#" * 200_000, "100 kB"),
    ],
    ids=lambda text: text[-30:],
)
def test_bad_input_names_the_place_and_the_remedy(tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        plan_of(tmp_path, text)


def test_a_merge_may_be_overridden(tmp_path):
    text = "dataset: iris\nalgorithms:\n- &a {name: kmeans, n_init: 2, max_iter: 7}\n- {<<: *a, n_init: 3}"
    cells = plan_of(tmp_path, text).study.cells
    assert [cell.algorithm for cell in cells] == ["kmeans (n_init=2)", "kmeans (n_init=3)"]
    assert [cell.params["max_iter"] for cell in cells] == [7, 7]


def test_the_most_specific_k_wins_and_set_beats_all(tmp_path):
    text = "datasets: [iris, {name: wine, k: 4}]\nalgorithms: [kmeans, {name: kmeans++, k: 5}]\nk: [2, 3]"
    assert [cell.k for cell in plan_of(tmp_path, text).study.cells] == [2, 3, 5, 4, 5]
    assert [cell.k for cell in plan_of(tmp_path, text, "k=7").study.cells] == [7] * 4


def test_only_sweep_multiplies_settings(tmp_path):
    text = "dataset: {name: iris, sweep: {rows: [120, 150]}}\nalgorithm: {name: kmeans, init: [1, 51, 101]}"
    study = plan_of(tmp_path, text).study
    assert [cell.settings for cell in study.cells] == [{"rows": 120}, {"rows": 150}]
    assert [len(study.seeds_of(cell)) for cell in study.cells] == [1, 1]  # The start is fixed.


@pytest.mark.parametrize(
    ("assignment", "settings"),
    [
        ("datasets.rows=130", [("iris", 130), ("wine", 130)]),
        ("datasets.iris.rows=130", [("iris", 130), ("wine", 178)]),
        (
            "datasets.2.sweep.rows=[140, 160]",
            [("iris", 110), ("iris", 120), ("wine", 140), ("wine", 160)],
        ),
        ("dataset=zoo", [("zoo", 101)]),
    ],
)
def test_set_changes_the_entries_that_it_names(tmp_path, assignment, settings):
    text = "datasets: [{name: iris, sweep: {rows: [110, 120]}}, wine]\nalgorithm: kmeans"
    study = plan_of(tmp_path, text, assignment).study
    assert [(cell.dataset, study.datasets[cell.data_key].rows) for cell in study.cells] == settings


@pytest.mark.parametrize(
    "assignment",
    ["repeats", "repeets=2", "datasets.0.rows=3", "algorithm.n_init=x", "k=[", "k.a=1"],
)
def test_a_bad_set_is_named(tmp_path, assignment):
    with pytest.raises(InputError, match=r"^--set "):
        plan_of(tmp_path, BASE, assignment)


def test_paths_start_from_the_config_but_those_of_set_from_here(tmp_path, monkeypatch):
    (tmp_path / "sub").mkdir()
    monkeypatch.chdir(tmp_path)
    write(tmp_path / "sub", "a,b\n1.5,2\n3.5,1\n", "t.csv")
    write(tmp_path, "a,b\n1.5,2\n3.5,1\n0.5,9\n", "t.csv")
    text = "dataset: '..\\sub\\t.csv'\nalgorithm: kmeans\nk: 2"
    for overrides, rows in [((), 2), (["dataset=t.csv"], 3), (["dataset.path=t.csv"], 3)]:
        [info] = plan_of(tmp_path / "sub", text, *overrides).study.datasets.values()
        assert info.rows == rows


def test_every_bundled_study_is_found_by_name():
    assert all(read_config(name).config.claims for name in bundled_studies())
    with pytest.raises(InputError, match="'mnist_kmeanspp'"):
        read_config("mnist_kmeans")


@pytest.mark.parametrize(
    ("typed", "spelled_out"),
    [
        ("k=2,3", "k=[2, 3]"),
        ("metric=sse,ari", "metrics=[sse, ari]"),
        ("datasets=iris,wine", "datasets=[iris, wine]"),
        ("kmeans.max_iter=5", "algorithms.1.max_iter=5"),
        ("iris.sweep.rows=70,120", "datasets.iris.sweep.rows=[70, 120]"),
    ],
)
def test_set_takes_the_short_spellings(tmp_path, typed, spelled_out):
    path = write(tmp_path, "dataset: iris\nalgorithms: [kmeans, khm]")
    short, long = (read_config(path, [each]).config for each in (typed, spelled_out))
    assert short == long != read_config(path).config


@pytest.mark.parametrize(
    ("line", "remedy"),
    [
        ("algorithm:kmeans\nk: 3", "space after the colon"),
        ("algorithm: [kmeans: {max_iter: 3}]", "{name: kmeans, max_iter: 3}"),
        ("algorithm: {name: kmeans, n_init: [1, 2]}", "sweep: {n_init: [1, 2]}"),
        ("algorithm: {name: kmeans, k: 2-4}", "[2, 3, 4]"),
        ("algorithm:\xa0nbc", "task: classify"),
        ("algorithm: lab.py", "lab.py:my_kmeans"),
    ],
)
def test_a_slip_gets_the_spelling_that_works(tmp_path, line, remedy):
    with pytest.raises(InputError) as caught:
        plan_of(tmp_path, f"dataset: iris\n{line}")
    assert "line 2" in str(caught.value) and remedy in str(caught.value)
