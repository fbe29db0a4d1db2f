"""A claim as a config writes it, and the cells that it speaks of."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import Field

from kmx.analysis.entry import Entry
from kmx.analysis.names import data_name, without
from kmx.analysis.selection import CellIndex, Where, matches, require_metric, select
from kmx.analysis.views import TABLES, parse_view
from kmx.core.errors import InputError, unknown, within
from kmx.core.params import Params
from kmx.store.records import Cell, Study, coordinates, swept_keys

SOURCES = ("metric", "output", "view")
RELATIONS = ("minus", "ratio_to", "gain_over")
TESTS = ("beats", "within", "equals", "same_partition", "trend")
SPREADS = ("sd", "range")
PRINTED = "printed"

Name = str | float
Other = str | dict[str, Any]
"""An algorithm's name, or the keys in which the other side differs from the claim's own."""
Percentage = Annotated[str, Field(pattern=r"^\d+(\.\d+)? ?%$")]
Bounds = Annotated[list[float | None], Field(min_length=2, max_length=2)]
Printed = Name | list[float]


class Subject(Params):
    """What is measured, and on which cells."""

    metric: str | None = None
    per: str | None = None
    output: str | None = None
    view: str | dict[str, Any] | None = None
    column: Name | list[Name] | None = None
    row: Name | list[Name] | None = None
    statistic: Literal["mean", "median", "sd", "range", "min", "max", "best"] | None = None
    where: Where = Field({})

    @classmethod
    def read(cls, entry: dict[str, Any]) -> Self:
        """Keys that are not the claim's own select cells."""
        own = {key: value for key, value in entry.items() if key in cls.model_fields}
        where = own.get("where", {})
        if isinstance(where, dict):
            own["where"] = where | {key: entry[key] for key in entry if key not in own}
        return cls.parse(own)

    def given(self, *keys: str) -> list[str]:
        return [key for key in keys if getattr(self, key) is not None]

    def check(self, study: Study) -> None:
        known = {key: None for cell in study.cells for key in coordinates(cell)}
        for key in self.where:
            if key not in known:
                raise unknown("key", key, [*known, *self.names()], (key,))
        select(study.cells, self.where)
        for key in self.given("metric", "per"):
            require_metric(getattr(self, key), study.metrics, key)
        if self.view is not None:
            with within("view"):
                parse_view(self.view, TABLES).check(study)


class Side(NamedTuple):
    subject: Subject
    entry: Entry


class Case(NamedTuple):
    """One entry, against one other side if the claim has any. `data` names its data setting."""

    data: str
    own: Side
    rival: Side | None = None

    @property
    def entries(self) -> list[Entry]:
        return [side.entry for side in (self.own, self.rival) if side]


class Claim(Subject):
    """One statement and the test that decides it."""

    says: str
    printed: Printed | dict[str, Printed] | None = None
    beside: str | None = None
    minus: Other | None = None
    ratio_to: Other | None = None
    gain_over: Other | None = None
    beats: Other | list[Other] | None = None
    better: Literal["higher", "lower"] | None = None
    within: Bounds | None = None
    equals: bool | float | list[float] | Other | None = None
    tolerance: Annotated[float, Field(ge=0)] | Percentage | None = None
    same_partition: list[list[int]] | Other | None = None
    trend: Literal["rises", "falls"] | Bounds | None = None
    over: str | None = None
    across: Literal["each", "all", "mean"] = "each"
    real_only: bool = False

    def _faults(self) -> Iterator[tuple[str, str]]:
        """Keys that do not go together: the key to point at, and the message."""
        tests, sources, relations = (self.given(*keys) for keys in (TESTS, SOURCES, RELATIONS))
        if len(tests) > 1:
            yield TESTS[0], f"Split this into one claim each for {' and '.join(tests)}."
        if not tests:
            yield "says", f"Give a claim one of: {', '.join(TESTS)}."
        if self.same_partition is None and len(sources) != 1:
            yield "says", f"Give a claim one of: {', '.join(SOURCES)}."
        if self.same_partition is not None and sources:
            yield "same_partition", "`same_partition` takes no metric, output or view."
        if len(relations) > 1:
            yield "says", f"Give a claim at most one of: {', '.join(RELATIONS)}."
        bounded = self.given("within", "equals")
        if relations and not (self.trend or (bounded and not self._equals_other)):
            yield relations[0], f"`{relations[0]}` goes with `within`, `trend` or a number."
        if self.across == "mean" and not bounded:
            yield "across", "`across: mean` goes with `within` or `equals`. Use `across: all`."
        for key, partners in _PARTNERS.items():
            if self.given(key) and not self.given(*partners):
                yield key, f"`{key}` goes with `{'` or `'.join(partners)}`. Add that, or remove it."
        if self.statistic == "best" and not self.metric:
            message = "An output or view is already the best trial's. Remove `statistic: best`."
            yield "statistic", message
        if isinstance(self.same_partition, list):
            rows = sorted(row for group in self.same_partition for row in group)
            if rows != list(range(1, len(rows) + 1)):
                yield "same_partition", "Put each row, counting from 1, in exactly one group."
        if self.beats == []:
            yield "beats", "Name at least one algorithm after `beats`."
        for key in self.given("within", "trend"):
            if isinstance(bounds := getattr(self, key), list) and not _is_range(*bounds):
                yield key, f"Write `{key}: [low, high]`, with null for one open end."

    @property
    def _equals_other(self) -> bool:
        return isinstance(self.equals, str | dict) and self.equals != PRINTED

    @property
    def other_key(self) -> str | None:
        """The key, if any, that names the other side."""
        if keys := self.given(*RELATIONS, "beats"):
            return keys[0]
        if self._equals_other:
            return "equals"
        return "same_partition" if isinstance(self.same_partition, str | dict) else None

    def others(self) -> list[Subject]:
        """The other sides. Each measures what the claim does, unless it says otherwise."""
        entries = getattr(self, self.other_key) if self.other_key else []
        subjects = []
        for entry in entries if isinstance(entries, list) else [entries]:
            keys = {"algorithm": entry} if isinstance(entry, str) else entry
            shared = self.given(*_FIGURE_KEYS)
            if keys.keys() & SOURCES:
                shared = [key for key in shared if key not in SOURCES]
            subjects.append(Subject.read({key: getattr(self, key) for key in shared} | keys))
        return subjects

    def cases(self, study: Study, entry_of: Callable[[Cell], Entry]) -> Iterator[Case]:
        """Each cell that the claim is about, against each of its other sides."""
        others = [(other, CellIndex(select(study.cells, other.where))) for other in self.others()]
        for cell in select(study.cells, self.where):
            if self.over is None or self.over in coordinates(cell):
                case = Case(self.data_name(entry := entry_of(cell)), Side(self, entry))
                if not others:
                    yield case
                for other, candidates in others:
                    for rival in self._rivals(cell, other, candidates):
                        yield case._replace(rival=Side(other, entry_of(rival)))

    def data_name(self, entry: Entry) -> str:
        """A trend's verdict is about all values of its key, so names leave that key out."""
        return data_name(without(entry.cell, self.over), entry.study)

    def _rivals(self, cell: Cell, other: Subject, candidates: CellIndex) -> list[Cell]:
        """The candidates that are like `cell` in all that `other` does not name."""
        named = {*coordinates(cell), *other.where}
        selecting = {key: value for key, value in self.where.items() if key not in named}
        own = {key: value for key, value in coordinates(cell).items() if key not in other.where}
        for ignored in ((), ("k",)):  # Another data set has its own k, and some methods have none.
            alike = candidates.like({key: own[key] for key in own if key not in ignored})
            if found := [rival for rival in alike if matches(coordinates(rival), selecting)]:
                return [rival for rival in found if rival is not cell or self._differs(other)]
        return []

    def _differs(self, other: Subject) -> bool:
        return any(getattr(self, key) != getattr(other, key) for key in _FIGURE_KEYS)

    def higher_is_better(self, study: Study) -> bool | None:
        if self.better:
            return self.better == "higher"
        return False if self.statistic in SPREADS else study.metrics.get(self.metric or "")

    def printed_for(self, case: Case) -> Printed | None:
        """The printed figure for its data setting, or else for its data set."""
        if not isinstance(self.printed, dict):
            return self.printed
        return self.printed.get(case.data, self.printed.get(case.own.entry.cell.dataset))

    def check(self, study: Study) -> None:
        """Raise InputError if the claim asks for what the study will not have."""
        super().check(study)
        for key, message in self._faults():
            raise InputError(message, (key,))
        with within(self.other_key or "says"):
            for other in self.others():
                other.check(study)
        if self.beside:
            require_metric(self.beside, study.metrics, "beside")
        if self.beats and self.higher_is_better(study) is None:
            raise InputError("Say which wins: add `better: higher` or `better: lower`.", ("beats",))
        if self.over and self.over not in (swept := swept_keys(study.cells)):
            raise unknown("swept key", self.over, swept, ("over",))
        if not (cases := list(self.cases(study, partial(Entry.named, study)))):
            raise InputError(
                "No selected trials have anything to be set against. Name different algorithms or "
                "settings for the two sides.",
                (self.other_key or "over",),
            )
        for case in cases:
            self._check_case(case)
        if isinstance(self.printed, dict):
            names = {name: None for c in study.cells for name in (c.dataset, data_name(c, study))}
            for name in self.printed:
                if name not in names:
                    raise unknown("data set", name, names, (PRINTED, name))

    def _check_case(self, case: Case) -> None:
        cell, printed = case.own.entry.cell, self.printed_for(case)
        if self.metric == "objective" and case.entries[-1].cell.method != cell.method:
            raise InputError(
                "Each algorithm has its own `objective`, so it cannot compare two. Use `sse`.",
                ("metric",),
            )
        if self.equals == PRINTED and (printed is None or isinstance(printed, str)):
            raise InputError(
                f"`equals: printed` needs a number in `printed` for {cell.dataset}. Add one, or "
                "leave the data set out with `dataset:`.",
                ("equals",),
            )
        if self.over and not isinstance(coordinates(cell)[self.over], int | float):
            raise InputError(f"A trend needs numbers, but {self.over!r} has others.", ("over",))


_FIGURE_KEYS = [key for key in Subject.model_fields if key != "where"]
_PARTNERS = {
    "per": ("metric",),
    "column": ("output", "view"),
    "row": ("output", "view"),
    "view": ("column",),
    "better": ("beats",),
    "tolerance": ("equals",),
    "trend": ("over",),
    "over": ("trend",),
}


def parse_claim(entry: Any) -> Claim:
    if not isinstance(entry, dict):
        raise InputError(
            "Write a claim as keys, such as {says: ..., metric: sse, algorithm: A, beats: B}."
        )
    return Claim.read(entry)


def _is_range(low: float | None, high: float | None) -> bool:
    return (low, high) != (None, None) if low is None or high is None else low <= high
