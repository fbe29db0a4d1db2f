"""The record of how a file was read, so that a model reads new rows in the same way."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, Literal, Self

from pydantic import Field

from kmx.core.params import Params
from kmx.data.spec import DataSpec

Kind = Literal["number", "category", "text", "identifier", "date", "vector", "empty"]


class ColumnReading(Params):
    """How one column was read.

    Attributes:
        unit: The unit in its cells; "" for bare numbers. Zeros and gaps show none.
        stated_unit: What a row of units under the header says of it.
        has_thousands: Whether its numbers had marks between thousands.
        undetected: The value that was put for `ND`.
        na_is_level: Whether NA is a category, as it is beside EU and APAC, and no gap.
        is_code: Whether its numbers are levels, so that a word is just one more.
        day_first: Of dates, whether 03/04 is in April; None if no cell was written so.
    """

    kind: Kind = "number"
    unit: str | None = None
    stated_unit: str = ""
    has_thousands: bool = False
    undetected: float | None = None
    na_is_level: bool = False
    is_code: bool = False
    day_first: bool | None = None


class Reading(Params):
    """How one file was read.

    Attributes:
        layout: The keys, such as `sheet` and `header`, that were given to read it. They are
            replayed for a file of the same name only.
        meanings: The keys that say what its cells mean. They hold for any file.
        decimal: Its decimal mark, if any cell showed one.
        matrix: The names of the columns that were read as one matrix.
        vector: The column whose lists made that matrix, if it came from one.
        width: Its number of columns, if they have no names to match.
    """

    file: str
    layout: dict[str, Any] = {}
    meanings: dict[str, Any] = {}
    separator: str | None = None
    decimal: str | None = Field(None, pattern="^[.,]$")
    columns: dict[str, ColumnReading] = {}
    matrix: list[str] = []
    vector: str | None = None
    width: int | None = None

    @property
    def known(self) -> list[str]:
        """The columns that a file needs."""
        return [*self.columns, *([self.vector] if self.vector else self.matrix)]

    @property
    def dates(self) -> list[str]:
        return [name for name, column in self.columns.items() if column.kind == "date"]

    def only(self, names: Iterable[str]) -> Self:
        """The reading of these columns, which are all that a new file then needs."""
        wanted = dict.fromkeys(names)
        matrix = [name for name in self.matrix if name in wanted]
        columns = {name: self.columns[name] for name in wanted if name in self.columns}
        vector = self.vector if matrix else None
        return self.model_copy(update={"columns": columns, "matrix": matrix, "vector": vector})

    def applied_to(self, spec: DataSpec) -> DataSpec:
        """`spec` with the saved keys, but for those that it gives itself."""
        layout = self.layout if Path(spec.file).name == self.file else {}
        kinds = [column.kind for column in self.columns.values()]
        documents = {"text": next(iter(self.columns))} if kinds == ["text"] else {}
        return DataSpec.parse(
            layout | documents | self.meanings | spec.model_dump(exclude_unset=True)
        )
