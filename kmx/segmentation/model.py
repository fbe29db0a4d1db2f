"""model.json: all that is needed to put new rows into saved clusters."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, Self

import numpy as np
from pydantic import Field, model_validator

from kmx.core.errors import InputError
from kmx.core.json_text import plain
from kmx.core.params import Params
from kmx.data.preparation.scaling import Scaling
from kmx.data.reading import ColumnReading, Reading
from kmx.data.spec import READING_KEYS
from kmx.segmentation.sheet import Sheet

if TYPE_CHECKING:
    from kmx.segmentation.fit import Fit

FORMAT = "kmx cluster model"
FORMAT_VERSION = 3
MOST_BYTES = 2**28
REACH = 1.5

PREPARING_KEYS = {"words", "gaps", "missing", "below_limit"}


class Model(Params):
    """The clusters, and how a file's cells become the rows that they hold.

    Attributes:
        file, reading: The clustered file's name, and the keys that were given to read it.
        preparing: The keys that say what its cells mean. They hold for any file.
        table: How its columns were read. Versions 1 and 2 have `units` and `undetected_fills`.
        units: By column, the unit in its cells; "" for bare numbers. Version 1 recorded none.
        gap_fills, undetected_fills: By column, what was put for a gap and for `ND`.
        offset, spread: A prepared value is (value - offset) / spread; empty unless so scaled.
        centers: In prepared units, cluster 1 first.
        distance_scales: A factor on each column's differences; empty unless they are weighted.
        reach: For each cluster, the distance beyond which a row is far from it.
    """

    format: str = FORMAT
    format_version: int = FORMAT_VERSION
    algorithm: str
    file: str
    reading: dict[str, Any]
    preparing: dict[str, Any]
    columns: list[str] = Field(min_length=1)
    table: Reading | None = None
    units: dict[str, str] = {}
    gap_fills: dict[str, float]
    undetected_fills: dict[str, float] = {}
    scale: Literal["none", "zscore", "minmax", "log"]
    offset: list[float]
    spread: list[float]
    centers: list[list[float]] = Field(min_length=1)
    distance_scales: list[float]
    reach: list[float]

    @model_validator(mode="after")
    def _fits_together(self) -> Self:
        scaled = [self.offset, self.spread] if self.scale in ("zscore", "minmax") else []
        scaled += [self.distance_scales] if self.distance_scales else []
        lengths = {len(self.columns), *map(len, self.centers + scaled)}
        if len(lengths) > 1 or len(self.reach) != len(self.centers) or 0 in self.spread:
            raise InputError("Its columns, scaling and centres do not match.")
        return self

    @property
    def scaling(self) -> Scaling:
        return {"method": self.scale, "offset": self.offset, "spread": self.spread}

    @property
    def replayed(self) -> Reading:
        if self.table is not None:
            return self.table
        columns = {
            name: ColumnReading(
                unit=self.units.get(name), undetected=self.undetected_fills.get(name)
            )
            for name in self.columns
        }
        return Reading(file=self.file, layout=self.reading, columns=columns)

    @classmethod
    def of(cls, sheet: Sheet, fit: "Fit") -> "Model":
        scaling, grouping = sheet.data.scaling, fit.grouping
        # A cluster of one row has no spread, so no reach is based on less than the usual distance.
        usual = np.sqrt(np.mean(fit.distances**2))
        by_cluster = np.split(
            fit.distances[grouping.labels.argsort()], grouping.sizes.cumsum()[:-1]
        )
        return cls(
            algorithm=fit.algorithm,
            file=sheet.spec.file,
            reading=sheet.spec.model_dump(include=READING_KEYS, exclude_none=True),
            preparing=sheet.spec.model_dump(include=PREPARING_KEYS),
            columns=sheet.data.columns,
            table=sheet.table.reading.only(sheet.data.columns),
            gap_fills=sheet.fills,
            scale=scaling["method"],
            offset=plain(scaling.get("offset", [])),
            spread=plain(scaling.get("spread", [])),
            centers=grouping.centers.tolist(),
            distance_scales=plain(fit.outputs.get("distance_scales", [])),
            reach=[float(REACH * max(np.quantile(own, 0.99), usual)) for own in by_cluster],
        )

    @classmethod
    def open(cls, path: Path) -> "Model":
        """The model in a file, or in a folder's model.json."""
        path = path / "model.json" if path.is_dir() else path
        remedy = "Name the model.json that `kmx cluster` wrote, then the file of new rows."
        try:
            with path.open("rb") as stream:
                record = json.loads(stream.read(MOST_BYTES))
        except OSError as error:
            raise InputError(f"Cannot open {path}: {error.strerror}. {remedy}") from None
        except (ValueError, RecursionError):
            record = None
        if not isinstance(record, dict) or record.get("format") != FORMAT:
            raise InputError(f"{path} is not a model. {remedy}")
        if (version := record.get("format_version")) not in range(1, FORMAT_VERSION + 1):
            raise InputError(
                f"{path} has format version {version}; this kmx reads up to version "
                f"{FORMAT_VERSION}. Upgrade kmx, or cluster the data again."
            )
        try:
            return cls.parse(record)
        except InputError as error:
            raise InputError(f"{path} is damaged. {error} Cluster the data again.") from None
