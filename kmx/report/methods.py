"""The methods paragraph, and what a reader needs beside it."""

from collections.abc import Iterable, Sequence
from typing import Any

from kmx.algorithms.init import is_own
from kmx.analysis.names import budget_notes, budget_of, budget_text
from kmx.analysis.table import Table, Value
from kmx.core.algorithm import Algorithm
from kmx.core.groups import grouped
from kmx.core.wording import counted, joined
from kmx.data.catalogue import CATALOGUE
from kmx.data.suites import credits_for
from kmx.store.records import FAILED, MISSING, REFUSED, Cell, Study
from kmx.store.results import Results
from kmx.tasks import TASKS

SCALINGS = {
    "none": "not scaled",
    "zscore": "standardised to mean 0 and standard deviation 1",
    "minmax": "scaled to the range 0 to 1",
    "log": "replaced by their logarithms",
}
STARTS = {
    "random": "random rows",
    "first": "the first rows",
    "kmeans++": "k-means++ seeding (Arthur and Vassilvitskii, 2007)",
    "maxmin": "maxmin seeding (Gonzalez, 1985)",
    "kmeans||": "k-means|| seeding (Bahmani et al., 2012)",
    "afkmc2": "AFK-MC² seeding (Bachem et al., 2016)",
    "var-part": "Var-Part seeding (Su and Dy, 2007)",
    "local-search++": "LocalSearch++ seeding (Lattanzi and Sohler, 2019)",
}
# The settings that change what a method is.
VARIANTS = {
    "method=average": "average linkage (UPGMA)",
    "method=single": "single linkage",
    "method=complete": "complete linkage",
    "method=weighted": "weighted average linkage (WPGMA)",
    "method=ward": "Ward's minimum-variance method",
    "method=centroid": "centroid linkage (UPGMC)",
    "method=median": "median linkage (WPGMC)",
    "squared=true": "on squared Euclidean distances",
    "distance=cosine": "under the cosine distance",
    "distance=correlation": "under the correlation distance",
    "max_iter=0": "with no iteration after the start",
    "mode=merge": "dependent attributes are grouped",
    "mode=impute": "gaps are filled from the clusters",
    "method=noload_locked": "matched at no load and at standstill",
    "method=capacity": "weighted by capacity",
}
LONGEST_VALUE = 80
NAMES = {"python": "Python", "numpy": "NumPy", "numba": "Numba", "scipy": "SciPy"}


def methods_paragraph(results: Results, tests: str) -> str:
    study = results.study
    algorithms = [
        name + _in_brackets([_chosen_params(cell, study) for cell in cells])
        for name, cells in grouped(study.cells, lambda cell: cell.algorithm).items()
    ]
    sets = grouped(study.cells, lambda cell: cell.dataset)
    described = [_data(study, name, cells) for name, cells in sets.items()]
    sentences = [
        f"We ran {joined(algorithms)} on {joined(described)}.",
        _credits(study),
        _scaling(study),
        _repeats(study),
        *budget_notes(study.cells),
        _unfinished(results),
        f"We measured {joined(list(study.metrics))}.",
        tests,
        _versions(study.environment),
    ]
    return " ".join(filter(None, sentences))


def algorithm_table(study: Study) -> Table:
    """An entry has a row for each different method that its sweep makes of it."""
    methods = grouped(study.cells, lambda cell: (cell.algorithm, _method(cell, study)))
    rows: list[list[Value]] = [
        [name, method, _settings([_used_params(cell) for cell in cells])]
        for (name, method), cells in methods.items()
    ]
    return Table("Algorithms", ["Algorithm", "Method", "Parameters"], rows)


def _used_params(cell: Cell) -> dict[str, Any]:
    """To a built-in, None means that the parameter is not set."""
    used = {key: value for key, value in cell.params.items() if value is not None or cell.code}
    return {key: value for key, value in used.items() if not (key == "budget" and budget_of(cell))}


def _built_in(cell: Cell, study: Study) -> Algorithm | None:
    """A user's function may be called kmeans too."""
    is_own_method = cell.code and not is_own(cell.params.get("init"))
    return None if is_own_method else TASKS[study.task].algorithms.get(cell.method)


def _method(cell: Cell, study: Study) -> str:
    is_restarted = budget_of(cell) and not cell.deterministic
    restarts = f" Restarted within {budget_text(cell)}." if is_restarted else ""
    if not (algorithm := _built_in(cell, study)):
        return f"Supplied as {cell.method.removeprefix('python:')}.{restarts}"
    general = algorithm.description.partition(", by default")[0].removesuffix(".")
    params = cell.params
    phrases = [_start(params)] if "init" in params else []
    phrases += [VARIANTS.get(f"{key}={_typed(value)}", "") for key, value in params.items()]
    if params.get("n_init", 1) > 1:
        phrases.append(f"the best of {params['n_init']} starts")
    phrase = ", ".join(filter(None, phrases))
    return f"{general}." + (phrase and f" {phrase[0].upper()}{phrase[1:]}.") + restarts


def _start(params: dict[str, Any]) -> str:
    if not isinstance(init := params["init"], str):
        return f"started from the given {'centres' if isinstance(init[0], list) else 'rows'}"
    if is_own(init):
        return f"started from the centres that {init.removeprefix('python:')} gives"
    text = f"started from {STARTS.get(init, f'{init} seeding')}"
    if init == "kmeans++" and params.get("power", 2) != 2:
        text += f", but by distance to the power {params['power']:g}"
    if init == "kmeans++" and params.get("candidates", 1) != 1:
        text += ", greedily: each centre is the best of several draws"
    return text


def _chosen_params(cell: Cell, study: Study) -> dict[str, Any]:
    """The swept ones, and those of a built-in that differ from its defaults."""
    algorithm = _built_in(cell, study)
    usual = algorithm.params().model_dump(by_alias=True) if algorithm else cell.params
    changed = {key: value for key, value in _used_params(cell).items() if value != usual.get(key)}
    return changed | cell.algorithm_settings


def metric_table(study: Study) -> Table:
    known = TASKS[study.task].metrics_with({cell.method for cell in study.cells})
    rows: list[list[Value]] = [
        [
            name,
            known[name].description if name in known else "Supplied with the config.",
            {True: "higher", False: "lower", None: "not ranked"}[higher],
        ]
        for name, higher in study.metrics.items()
    ]
    return Table("Metrics", ["Metric", "Meaning", "Better"], rows)


def _data(study: Study, name: str, cells: list[Cell]) -> str:
    infos = [study.datasets[cell.data_key] for cell in cells]
    facts = [
        *dict.fromkeys(f"{info.caveat} data" for info in infos if info.caveat),
        f"{_span(info.rows for info in infos)} rows",
        f"{_span(info.columns for info in infos)} columns",
    ]
    if ks := sorted({cell.k for cell in cells if cell.k}):
        facts.append(f"k = {_numbers(ks)}")
    return f"{name} ({', '.join(facts)})"


def bundled_names(study: Study) -> list[str]:
    """By the entries' `name`, since a user's own file may be called iris.csv too."""
    entries = study.config["datasets"]
    names = [name for e in entries for name in e.get("sweep", {}).get("name", [e.get("name")])]
    return [name for name in dict.fromkeys(names) if name in CATALOGUE]


def _credits(study: Study) -> str:
    credits = [f"{name} [{CATALOGUE[name].credit}]" for name in bundled_names(study)]
    credits += credits_for([info.source or {} for info in study.datasets.values()])
    return f"Data sources: {', '.join(credits)}." if credits else ""


def _scaling(study: Study) -> str:
    if study.task != "cluster":
        return ""
    sets = grouped(study.cells, lambda cell: cell.dataset)

    def way(name: str) -> str:
        scales = dict.fromkeys(study.datasets[cell.data_key].scale for cell in sets[name])
        return " and, in another setting, ".join(SCALINGS.get(scale, scale) for scale in scales)

    ways = grouped(sets, way)
    parts = (
        [f"{text} for {joined(names)}" for text, names in ways.items()] if len(ways) > 1 else ways
    )
    return f"Columns were {', and '.join(parts)}."


def _repeats(study: Study) -> str:
    once = [cell.algorithm for cell in study.cells if cell.deterministic]
    if len(once) == len(study.cells):
        return "Every method is deterministic, and was run once on each setting."
    seeds = study.seeds
    times = f"{len(seeds):,} times, with seeds" if len(seeds) > 1 else "once, with seed"
    text = f"Each setting was run {times} {_numbers(seeds)}"
    if study.task == "classify":
        text += ", each run being one stratified cross-validation"
    if len({cell.algorithm for cell in study.cells}) > 1:
        text += "; the algorithms shared the seeds, so that comparisons are paired"
    return f"{text}." + (f" Deterministic methods ({joined(once)}) were run once." if once else "")


def _unfinished(results: Results) -> str:
    verbs = {FAILED: "failed", REFUSED: "declined the input", MISSING: "did not run"}
    parts = [
        f"{counted(count, 'trial')} {verb}"
        for status, verb in verbs.items()
        if (count := results.count(status))
    ]
    return f"Figures cover the finished trials; {joined(parts)}." if parts else ""


def _versions(environment: dict[str, Any]) -> str:
    versions = [f"{NAMES.get(name, name)} {v}" for name, v in environment["versions"].items()]
    machine = f"{environment['system']} ({environment['cpu']})"
    return f"The experiments were run with {joined(versions)} on {machine}."


def _in_brackets(settings: list[dict[str, Any]]) -> str:
    return f" ({text})" if (text := _settings(settings)) else ""


def _settings(settings: list[dict[str, Any]]) -> str:
    keys = dict.fromkeys(key for each in settings for key in each)
    return "; ".join(
        f"{key} = {joined([_typed(each[key]) for each in settings if key in each])}" for key in keys
    )


def _typed(value: Any) -> str:
    text = str(value).lower() if isinstance(value, bool | None) else str(value)
    return text if len(text) <= LONGEST_VALUE else f"{text[:LONGEST_VALUE]}…"


def _span(counts: Iterable[int]) -> str:
    ordered = sorted(counts)
    least, most = ordered[0], ordered[-1]
    return f"{least:,} to {most:,}" if least < most else f"{least:,}"


def _numbers(numbers: Sequence[int]) -> str:
    if len(numbers) > 2 and list(numbers) == list(range(numbers[0], numbers[0] + len(numbers))):
        return f"{numbers[0]} to {numbers[-1]}"
    return joined([str(number) for number in numbers])
