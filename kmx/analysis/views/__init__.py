"""The tables that a config can list, and what they share with its figures."""

from dataclasses import replace
from typing import Any, ClassVar

from pydantic import Field
from pydantic.alias_generators import to_snake

from kmx.analysis.attempts import each_table
from kmx.analysis.grouping import Grouping
from kmx.analysis.names import caveat_notes
from kmx.analysis.selection import Where, select
from kmx.analysis.table import Table
from kmx.core.errors import InputError, Refused, within
from kmx.core.params import Params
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

    def check(self, study: Study) -> None:
        """Raise InputError, before any trial, if the view asks for what the study lacks."""
        self.cells(study)

    def fitting(self, cells: list[Cell]) -> list[Cell]:
        """The cells that ran the algorithm which it `needs`, under whatever name."""
        if chosen := [cell for cell in cells if self.needs in ("", cell.method)]:
            return chosen
        raise Refused(f"It needs the algorithm {self.needs}. Add that to `algorithms:`.")


class TableView(View):
    def tables(self, results: Results, cells: list[Cell]) -> list[Table]:
        """The tables of `cells`. A claim on a view's value calls this with one cell at a time."""
        raise NotImplementedError

    def titled(self, default: str, subject: str = "") -> str:
        return f"{self.title or default}: {subject}" if subject else self.title or default


class GroupingTable(TableView):
    """A table of each cell's best trial. `table` also serves a partition that no run stored."""

    def table(self, grouping: Grouping) -> Table:
        raise NotImplementedError

    def tables(self, results: Results, cells: list[Cell]) -> list[Table]:
        return each_table(self.fitting(cells), lambda cell: self.table(Grouping.of(results, cell)))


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
        cells = view.cells(results.study)
        try:
            for table in view.tables(results, cells):
                notes = table.notes + caveats_of(results.study, cells, table.title)
                tables.append(replace(table, notes=notes))
        except Refused as refusal:
            tables.append(Table(view.heading, [], [], [f"Not shown: {refusal}"]))
    return tables


def caveats_of(study: Study, cells: list[Cell], title: str) -> list[str]:
    """Sentences that name the simulated and stand-in data among `cells`.

    A title such as "Centres: kmeans on iris" narrows `cells` down to the data that it names.
    """
    subject = title.partition(": ")[2]
    cells = [cell for cell in cells if cell.dataset in subject] or cells
    return caveat_notes((study.datasets[cell.data_key].caveat, cell.dataset) for cell in cells)
