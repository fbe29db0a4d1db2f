"""One grid from several folders. Things that only share a name get their folder's added."""

from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import replace

from kmx.analysis.entry import Entry
from kmx.analysis.grid import Grid
from kmx.analysis.names import data_name
from kmx.core.groups import grouped
from kmx.store.trials import TrialTable


def gather(grids: Mapping[str, Grid]) -> Grid:
    """Join the grids of one task, given by the names of their folders."""
    entries, notes = _named({e: folder for folder, grid in grids.items() for e in grid.entries})
    stored = grouped((e for e in entries if e.sources), lambda entry: entry.cell.key)
    tables = [grid.results.table for grid in grids.values() if grid.has_trials]
    once = {entry.cell.key for entry in entries if entry.cell.deterministic}
    table = TrialTable.pooled(tables, once) if tables else None
    pooled = []
    for entry, *_ in grouped(entries, lambda entry: (entry.data, entry.algorithm)).values():
        if table and (key := entry.cell.key) in stored:
            homes = [own.results for own in stored[key]]
            entry = replace(entry, summary=table.summary[key], trials=table.of(key), sources=homes)
        pooled.append(entry)
    studies = [grid.study for grid in grids.values()]
    if any(study.environment != studies[0].environment for study in studies):
        notes.append("The folders come from different machines or versions, which affects timings.")
    metrics = {name: better for study in studies for name, better in study.metrics.items()}
    for name in list(metrics):
        if len({study.own_metrics.get(name) for study in studies if name in study.metrics}) > 1:
            notes.append(f"{name} is left out, since the folders computed it by different code.")
            del metrics[name]
    return Grid(pooled, metrics, notes)


def _named(found: dict[Entry, str]) -> tuple[list[Entry], list[str]]:
    """The entries under their names in the joint grid, and notes on those that stay apart."""
    of_data = _suffixes(found, lambda e: (data_name(e.cell), e.info.digest))
    # A row shows k where the folders together have several on its data.
    cells = {e: replace(e.cell, data_key=data_name(e.cell) + of_data[e]) for e in found}
    joint = replace(next(iter(found)).study, cells=[*cells.values()])
    rows = {e: data_name(cells[e], joint) + of_data[e] for e in found}
    # Equal parameters, yet two keys on the same data: the code was edited between the runs.
    places = grouped(found, lambda e: (e.algorithm, rows[e]))
    edited = {name for (name, _), own in places.items() if len({e.cell.key for e in own}) > 1}

    def identity(entry: Entry) -> tuple[str, str]:
        form = repr((entry.cell.method, entry.cell.code, sorted(entry.cell.params.items())))
        return entry.algorithm, found[entry] if entry.algorithm in edited else form

    of_method = _suffixes(found, identity)
    apart = [f"hold different data under the name {e.cell.dataset}" for e in found if of_data[e]]
    apart += [f"ran {e.algorithm} with different parameters or code" for e in found if of_method[e]]
    entries = [replace(e, data=rows[e], algorithm=e.algorithm + of_method[e]) for e in found]
    return entries, [f"The folders {text}, so they stay apart." for text in dict.fromkeys(apart)]


def _suffixes(
    found: dict[Entry, str], identity: Callable[[Entry], tuple[str, str]]
) -> dict[Entry, str]:
    """Each entry's " [first folder]", if its name stands for something else in another folder."""
    first = {key: found[own[0]] for key, own in grouped(found, identity).items()}
    homes = Counter(name for name, _ in {(name, home) for (name, _), home in first.items()})
    return {e: f" [{first[key]}]" if homes[(key := identity(e))[0]] > 1 else "" for e in found}
