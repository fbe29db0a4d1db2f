"""The tables that a config can list, and what they share with its figures."""

from dataclasses import replace
from typing import Any, ClassVar

from pydantic import Field
from pydantic.alias_generators import to_snake

from kmx.analysis.attempts import each_table
from kmx.analysis.entry import Entry, caveats
from kmx.analysis.grid import Grid
from kmx.analysis.grouping import Grouping
from kmx.analysis.selection import Where, require_metric, select
from kmx.analysis.table import Table
from kmx.core.errors import InputError, Refused, within
from kmx.core.params import Params, as_list
from kmx.core.registry import Registry
from kmx.store.records import Cell, Study
from kmx.store.results import Results


class View(Params):
    """An entry of `tables:` or `figures:`. Its fields are its keys in the config.

    It raises Refused where it has nothing to show.
    """

    needs: ClassVar[str] = ""  # The built-in algorithm that it is about, if it is about one.

    title: str | None = Field(None, description="Heading, in place of the view's own.")
    where: Where = Field({}, description="Which cells to show; all by default.")

    @property
    def kind(self) -> str:
        """The view's name in a config."""
        return _kind(type(self).__name__)

    @property
    def heading(self) -> str:
        """What to call the view when it has nothing to show."""
        return self.title or self.kind

    def cells(self, study: Study) -> list[Cell]:
        with within("where"):
            return select(study.cells, self.where)

    def grid(self, results: Results) -> Grid:
        return Grid.of(results, self.cells(results.study))

    def check(self, study: Study) -> None:
        """Raise InputError, before any trial, if the view asks for what the study lacks."""
        self.cells(study)
        for key in ("metric", "beside"):
            for name in as_list(getattr(self, key, None)):
                require_metric(name, study.metrics, key)

    def fitting(self, grid: Grid) -> list[Entry]:
        """The entries that ran the algorithm which it `needs`, under whatever name."""
        if chosen := [entry for entry in grid.entries if self.needs in ("", entry.cell.method)]:
            return chosen
        raise Refused(f"It needs the algorithm {self.needs}. Add that to `algorithms:`.")


class TableView(View):
    def tables(self, grid: Grid) -> list[Table]:
        """A claim on a view's value calls this with one entry at a time."""
        raise NotImplementedError

    def titled(self, default: str, subject: str = "") -> str:
        return f"{self.title or default}: {subject}" if subject else self.title or default


class GroupingTable(TableView):
    """A table of each cell's best trial. `table` also serves a partition that no run stored."""

    def table(self, grouping: Grouping) -> Table | list[Table]:
        raise NotImplementedError

    def tables(self, grid: Grid) -> list[Table]:
        return each_table(self.fitting(grid), lambda entry: self.table(Grouping.of(entry)))


def views_in(package: str, kind: str, **modules: list[str]) -> Registry[Any]:
    """Each module's classes, under their names in a config."""
    homes = {_kind(c): f"{package}.{module}:{c}" for module, own in modules.items() for c in own}
    return Registry(kind, dict(sorted(homes.items())))


def _kind(class_name: str) -> str:
    """PerRepeat is `per_repeat`, and PcaTable `pca`."""
    return to_snake(class_name).removesuffix("_table").removesuffix("_figure")


TABLES = views_in(
    __name__,
    "table",
    clusters=["Sizes", "Centers", "ProfileTable", "Anova", "Crosstab", "PcaTable", "Agreement"],
    classes=["Classes"],
    extremes=["Extremes"],
    outputs=["Output", "Stacked", "Equivalents"],
    spss=["Spss", "Schedule"],
)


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
        grid = view.grid(results)
        try:
            for table in view.tables(grid):
                tables.append(replace(table, notes=table.notes + caveats_of(grid, table.title)))
        except Refused as refusal:
            tables.append(Table(view.heading, [], [], [f"Not shown: {refusal}"]))
    return tables


def caveats_of(grid: Grid, title: str) -> list[str]:
    """Of the data that a title such as "Centres: kmeans on iris" names, or else of all."""
    named = [entry for entry in grid.entries if entry.cell.dataset in title.partition(": ")[2]]
    return caveats(named or grid.entries)
