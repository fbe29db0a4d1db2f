"""The one table model behind the terminal, CSV, JSON, Markdown, LaTeX and HTML."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Estimate:
    """A figure with its spread: one cell for people, a column per part in CSV.

    Attributes:
        spread: One named part, shown as "mean (std)", or two, shown as "median [min, max]".
        digits: Significant digits to show of the value; the spread is rounded at the same place.
        remark: Shown after the figure, such as "2 failed".
        in_ms: It is in seconds, but people are shown milliseconds.
        decimals: Places to show, in place of `digits`.
        outcome: Of its test against a baseline, shown as a sign.
    """

    value: float | None
    spread: dict[str, float] = field(default_factory=dict)
    digits: int = 4
    remark: str = ""
    in_ms: bool = False
    decimals: int | None = None
    outcome: str = ""


class PValue(float):
    """A probability, shown to three decimals."""


BEST, CLOSE, UNTESTED = "best", "close", "untested"

Value = str | int | float | bool | Estimate | None


@dataclass
class Table:
    """Values at full precision; each format rounds and escapes them in its own way.

    Attributes:
        notes: Sentences shown under the table.
        best: The (row, column) positions to mark as best.
        close: Those that were tested, and not shown to be worse.
        untested: Those for which no test was, or could be, run. The rest were shown to be worse.
        keys: How many leading columns name the row. They are repeated where a table is split.
    """

    title: str
    columns: list[str]
    rows: list[list[Value]]
    notes: list[str] = field(default_factory=list)
    best: set[tuple[int, int]] = field(default_factory=set)
    close: set[tuple[int, int]] = field(default_factory=set)
    keys: int = 1
    untested: set[tuple[int, int]] = field(default_factory=set)

    @property
    def marks(self) -> dict[str, set[tuple[int, int]]]:
        return {BEST: self.best, CLOSE: self.close, UNTESTED: self.untested}

    def set_mark(self, row: int, column: int, mark: str) -> None:
        if mark:
            self.marks[mark].add((row, column))

    def mark(self, row: int, column: int) -> str:
        """BEST, CLOSE, UNTESTED or nothing."""
        return next((mark for mark, places in self.marks.items() if (row, column) in places), "")

    def legend(
        self, best: str = "Bold:", close: str = "Italics:", untested: str = "?"
    ) -> list[str]:
        """The notes, after a word on the marks that a format uses."""
        marks = [
            (self.best, f"{best} best."),
            (self.close, f"{close} not shown to be worse."),
            (self.untested, f"{untested} not tested."),
        ]
        return [text for places, text in marks if places] + self.notes


@dataclass
class PaperTable(Table):
    """Its last `totals` rows sum up the others. A paper refers to it by `label`."""

    totals: int = 0
    label: str = ""
