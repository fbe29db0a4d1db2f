"""The methods paragraph, and what a reader needs beside it."""

from collections.abc import Iterable, Sequence
from typing import Any

from kmx.analysis.table import Table, Value
from kmx.core.groups import grouped
from kmx.core.wording import counted
from kmx.data.catalogue import CATALOGUE
from kmx.store.records import FAILED, MISSING, REFUSED, Cell, Study
from kmx.store.results import Results
from kmx.tasks import TASKS

SCALINGS = {
    "none": "not scaled",
    "zscore": "standardised to mean 0 and standard deviation 1",
    "minmax": "scaled to the range 0 to 1",
    "log": "replaced by their logarithms",
}
NAMES = {"python": "Python", "numpy": "NumPy", "numba": "Numba", "scipy": "SciPy"}


def methods_paragraph(results: Results, tests: str) -> str:
    study = results.study
    algorithms = [
        name + _swept(cell.algorithm_settings for cell in cells)
        for name, cells in grouped(study.cells, lambda cell: cell.algorithm).items()
    ]
    sets = grouped(study.cells, lambda cell: cell.dataset)
    described = [_data(study, name, cells) for name, cells in sets.items()]
    sentences = [
        f"We ran {_listed(algorithms)} on {_listed(described)}.",
        _credits(study),
        _scaling(study),
        _repeats(study),
        _unfinished(results),
        f"We measured {_listed(list(study.metrics))}.",
        tests,
        _versions(study.environment),
    ]
    return " ".join(filter(None, sentences))


def algorithm_table(study: Study) -> Table:
    built_in = TASKS[study.task].algorithms
    rows: list[list[Value]] = []
    for name, cells in grouped(study.cells, lambda cell: cell.algorithm).items():
        method = cells[0].method
        what = built_in[method].description if method in built_in else f"Supplied as {method}."
        settings = [{k: v for k, v in c.params.items() if v is not None} for c in cells]
        rows.append([name, what, _settings(settings)])
    return Table("Algorithms", ["Algorithm", "Method", "Parameters"], rows)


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


def _credits(study: Study) -> str:
    """By the entries' `name`, since a user's own file may be called iris.csv too."""
    entries = study.config["datasets"]
    names = [name for e in entries for name in e.get("sweep", {}).get("name", [e.get("name")])]
    credits = [
        f"{name} [{CATALOGUE[name].credit}]" for name in dict.fromkeys(names) if name in CATALOGUE
    ]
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
        [f"{text} for {_listed(names)}" for text, names in ways.items()] if len(ways) > 1 else ways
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
    return f"{text}." + (f" Deterministic methods ({_listed(once)}) were run once." if once else "")


def _unfinished(results: Results) -> str:
    verbs = {FAILED: "failed", REFUSED: "declined the input", MISSING: "did not run"}
    parts = [
        f"{counted(count, 'trial')} {verb}"
        for status, verb in verbs.items()
        if (count := results.count(status))
    ]
    return f"Figures cover the finished trials; {_listed(parts)}." if parts else ""


def _versions(environment: dict[str, Any]) -> str:
    versions = [f"{NAMES.get(name, name)} {v}" for name, v in environment["versions"].items()]
    machine = f"{environment['system']} ({environment['cpu']})"
    return f"The experiments were run with {_listed(versions)} on {machine}."


def _swept(settings: Iterable[dict[str, Any]]) -> str:
    return f" ({text})" if (text := _settings(list(settings))) else ""


def _settings(settings: list[dict[str, Any]]) -> str:
    keys = dict.fromkeys(key for each in settings for key in each)
    return "; ".join(
        f"{key} = {_listed([_typed(each[key]) for each in settings if key in each])}"
        for key in keys
    )


def _typed(value: Any) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)


def _span(counts: Iterable[int]) -> str:
    ordered = sorted(counts)
    least, most = ordered[0], ordered[-1]
    return f"{least:,} to {most:,}" if least < most else f"{least:,}"


def _numbers(numbers: Sequence[int]) -> str:
    if len(numbers) > 2 and list(numbers) == list(range(numbers[0], numbers[0] + len(numbers))):
        return f"{numbers[0]} to {numbers[-1]}"
    return _listed([str(number) for number in numbers])


def _listed(names: Sequence[str]) -> str:
    *rest, last = dict.fromkeys(names)
    return f"{', '.join(rest)} and {last}" if rest else last
