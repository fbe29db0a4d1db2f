"""What people see a cell called."""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from typing import Any

from kmx.core.groups import grouped
from kmx.core.wording import joined
from kmx.store.records import Cell, Study
from kmx.tasks import TASKS


def data_name(cell: Cell, study: Study | None = None) -> str:
    """Such as "mnist (rows=100)". k is shown where `study` has several on these data."""
    shows_k = study and cell.k is not None and cell.data_key in study.data_with_several_k
    settings = cell.data_settings | ({"k": cell.k} if shows_k else {})
    if settings.get("name") == cell.dataset:
        del settings["name"]
    return _with_settings(cell.dataset, settings)


def algorithm_name(cell: Cell) -> str:
    """Such as "wkhm (p=2.5)"."""
    return _with_settings(cell.algorithm, cell.algorithm_settings)


def settings_text(settings: Mapping[str, Any]) -> str:
    return ", ".join(f"{key}={_as_shown(key, value)}" for key, value in settings.items())


def _as_shown(key: str, value: Any) -> Any:
    if key == "budget" and isinstance(value, dict):
        return " ".join(f"{limit:.12g} {unit}" for unit, limit in value.items() if limit)
    return value


def _with_settings(name: str, settings: Mapping[str, Any]) -> str:
    return f"{name} ({settings_text(settings)})" if settings else name


def without(cell: Cell, *keys: str | None) -> Cell:
    """The cell as if `keys` were not swept, so that all cells along them have one name."""
    data, own = (
        {key: value for key, value in settings.items() if key not in keys}
        for settings in (cell.data_settings, cell.algorithm_settings)
    )
    return replace(
        cell, data_settings=data, algorithm_settings=own, k=None if "k" in keys else cell.k
    )


def algorithm_names(cells: Iterable[Cell]) -> list[str]:
    """Each name once, in the config's order."""
    return list(dict.fromkeys(map(algorithm_name, cells)))


def meaning(study: Study, *metrics: str) -> str:
    """What kmx's own metrics are, for a caption. Of several, each comes with its name."""
    task, names = TASKS[study.task], [name for name in metrics if name not in study.own_metrics]
    known = task.metrics
    if not known.keys() >= set(names):  # Only then are the algorithms loaded.
        known = task.metrics_with({cell.method for cell in study.cells})
    return " ".join(
        f"{n}: " * (len(metrics) > 1) + known[n].description for n in names if n in known
    )


def budget_of(cell: Cell) -> dict[str, float]:
    """Such as {"seconds": 0.5}, or nothing. Own code may have a parameter of that name."""
    budget = cell.params.get("budget")
    return budget if isinstance(budget, dict) else {}


def budget_text(cell: Cell) -> str:
    return "".join(
        f"{limit:g} s" if unit == "seconds" else f"{limit:,.0f} distance evaluations"
        for unit, limit in budget_of(cell).items()
    )


def budget_notes(cells: Iterable[Cell]) -> list[str]:
    """A sentence on the budgets of the methods that restart, if any has one."""
    budgets = grouped((cell for cell in cells if not cell.deterministic), budget_text)
    parts = [
        text + (f" for {joined(algorithm_names(own))}" if len(budgets) > 1 else "")
        for text, own in budgets.items()
        if text
    ]
    return [f"A repeat is the best of the restarts within {'; '.join(parts)}."] if parts else []
