"""The tables that a config can list. Each file here is one view, named after it."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from typing import Any, TypeVar

from pydantic import Field

from kmx.analysis.attempts import attempt
from kmx.analysis.grouping import Grouping
from kmx.analysis.selection import Where, select
from kmx.analysis.table import Table, Value
from kmx.core.errors import InputError, Refused, within
from kmx.core.json_text import plain
from kmx.core.params import Params
from kmx.core.registry import Registry
from kmx.store.records import Cell, Study
from kmx.store.results import Results

Item = TypeVar("Item")


class View(Params):
    """An entry of `tables:` or `figures:`. Its fields are its keys in the config."""

    title: str | None = Field(None, description="Heading, in place of the view's own.")
    where: Where = Field({}, description="Which cells to show; all by default.")

    @property
    def kind(self) -> str:
        """The view's name in a config."""
        return type(self).__module__.rpartition(".")[2]

    @property
    def heading(self) -> str:
        """What to call the view when it has nothing to show."""
        return self.title or self.kind

    def cells(self, study: Study) -> list[Cell]:
        with within("where"):
            return select(study.cells, self.where)

    def check(self, study: Study) -> None:
        """Raise InputError, before any trial, if the view asks for what the study lacks."""
        self.cells(study)


class TableView(View):
    def tables(self, results: Results, cells: list[Cell]) -> Iterator[Table]:
        """The tables of `cells`. A claim on a view's value calls this with one cell at a time."""
        raise NotImplementedError

    def titled(self, default: str, subject: str = "") -> str:
        return f"{self.title or default}: {subject}" if subject else self.title or default


class GroupingTable(TableView):
    """One table for each cell's best trial. `table` also serves a partition that no run stored."""

    def table(self, grouping: Grouping) -> Table:
        raise NotImplementedError

    def tables(self, results: Results, cells: list[Cell]) -> Iterator[Table]:
        return each_table(cells, lambda cell: self.table(Grouping.of(results, cell)))


TABLES: Registry[type[TableView]] = Registry.of_files("table", __name__, __path__, "VIEW")


def parse_view(entry: Any, registry: Registry[Any]) -> Any:
    """The view for a config entry: its name alone, or `{view: NAME, ...options}`."""
    options = dict(entry) if isinstance(entry, dict) else {"view": entry}
    name = options.pop("view", None)
    if not isinstance(name, str):
        raise InputError(f"Name the {registry.kind} with `view:`, one of: {', '.join(registry)}.")
    with within("view"):
        kind = registry[name]
    return kind.parse(options)


def configured_tables(results: Results) -> list[Table]:
    """The config's `tables:`. A view with nothing to show gives a table of notes alone."""
    tables: list[Table] = []
    for entry in results.study.config.get("tables") or []:
        view = parse_view(entry, TABLES)
        cells = view.cells(results.study)
        try:
            for table in view.tables(results, cells):
                simulated = simulated_note(results.study, cells, table.title)
                tables.append(replace(table, notes=table.notes + simulated))
        except Refused as refusal:
            tables.append(Table(view.heading, [], [], [f"Not shown: {refusal}"]))
    return tables


def simulated_note(study: Study, cells: list[Cell], title: str) -> list[str]:
    """A sentence that names the simulated data among `cells`, if there are any.

    A title such as "Centres: kmeans on iris" narrows `cells` down to the data that it names.
    """
    subject = title.partition(": ")[2]
    cells = [cell for cell in cells if cell.dataset in subject] or cells
    names = {c.dataset: None for c in cells if study.datasets[c.data_key].caveat == "simulated"}
    return [f"Simulated data: {', '.join(names)}."] if names else []


def each_table(items: Iterable[Item], make: Callable[[Item], Table]) -> Iterator[Table]:
    """A table per item; the last one says which items had none."""
    tables, notes = attempt(items, make)
    yield from tables[:-1]
    yield replace(tables[-1], notes=tables[-1].notes + notes)


def as_rows(*columns: Any) -> list[list[Value]]:
    """Table rows from columns of equal length. NaN becomes an empty cell."""
    return [list(row) for row in zip(*map(plain, columns), strict=True)]
