"""A trial's key covers the code that it runs, and no other."""

from contextlib import contextmanager
from pathlib import Path

import pytest

from kmx.experiment.config import keys
from kmx.experiment.config.reading import from_mapping
from kmx.experiment.execution.environment import environment, sources
from kmx.experiment.plan import make_plan

CONFIG = {
    "dataset": "iris",
    "algorithms": ["kmeans++", {"name": "khm", "init": "first"}, "linkage"],
    "metrics": ["ari", "silhouette"],
}
FITS, METRICS = {"kmeans++", "khm", "linkage"}, {"ari", "silhouette"}


def current_keys():
    for cached in vars(keys).values():
        if hasattr(cached, "cache_clear") and cached is not sources:
            cached.cache_clear()
    study = make_plan(from_mapping(CONFIG, Path())).study
    return {cell.algorithm: cell.key for cell in study.cells} | study.stored_as


@contextmanager
def edited(texts):
    environment()  # It is kept, and must be that of the real code.
    with pytest.MonkeyPatch.context() as patch:
        for module, text in texts.items():
            patch.setitem(sources(), module, text)
        yield


def changed_by(texts):
    with edited(texts):
        after = current_keys()
    return {name for name, key in current_keys().items() if key != after[name]}


def test_the_imports_found_are_those_that_a_parser_finds():
    graph = pytest.importorskip("grimp").build_graph("kmx", cache_dir=None)
    for module in graph.modules:
        assert graph.find_modules_directly_imported_by(module) <= keys.imported_by(module), module


def test_a_new_algorithm_seeding_or_metric_changes_no_fit_s_key():
    texts = {"kmx.metrics": sources()["kmx.metrics"] + "from kmx.metrics import new\n"}
    for registry in ("kmx.algorithms", "kmx.algorithms.seedings"):
        line = f'    {{\n        "new": "{registry}.new:new",\n'
        texts[registry] = sources()[registry].replace("    {\n", line, 1)
        assert texts[registry] != sources()[registry]
    assert changed_by(texts | {f"{package}.new": "new = 1" for package in texts}) == METRICS


@pytest.mark.parametrize(
    ("module", "changed"),
    [
        ("kmx.algorithms.harmonic", {"khm"}),
        ("kmx.kernels.population.harmonic", {"khm"}),
        ("kmx.algorithms.seedings.first", {"khm"}),
        ("kmx.metrics.external", METRICS),
        ("kmx.kernels.silhouette", METRICS),
        ("kmx.tasks.cluster", FITS | METRICS),
        ("kmx.model.fit", FITS | METRICS),
        ("kmx.tasks.classify", set()),
        ("kmx.report.page", set()),
    ],
)
def test_an_edit_changes_the_keys_of_what_runs_it(module, changed):
    assert changed_by({module: sources()[module] + "edited = 1\n"}) == changed


@pytest.mark.parametrize(
    "module", ["kmx.algorithms.seedings.kmeans_plus_plus", "kmx.kernels.simd.jit"]
)
def test_a_default_seeding_and_a_deep_import_count(module):
    assert "kmeans++" in changed_by({module: sources()[module] + "edited = 1\n"})
