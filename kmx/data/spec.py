"""The data keys: where a data set is, how to read it and how to prepare it."""

import os
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt, model_validator

from kmx.core.errors import InputError, unknown, within
from kmx.core.memory import parse_memory
from kmx.core.params import Params
from kmx.core.urls import public
from kmx.data.catalogue import CATALOGUE
from kmx.data.folder import is_glob, root_of, sources_in
from kmx.data.recipe import RECIPES
from kmx.data.suites import SUITES, sets_of

Scale = Literal["none", "zscore", "minmax", "log", "auto"]
SOURCE_KEYS = ("name", "path", "url", "suite", "openml")
READING_KEYS = {"sheet", "encoding", "sep", "decimal", "header", "graph"}


def _as_name(value: Any) -> Any:
    """YAML reads a column called 2024 as a number."""
    return str(value) if type(value) in (int, float, bool) else value


Name = Annotated[str, BeforeValidator(_as_name)]
Names = Annotated[
    list[Name], BeforeValidator(lambda value: [value] if isinstance(value, str | int) else value)
]


def _by_k(value: Any) -> Any:
    """A stored config has its keys as text."""
    if not isinstance(value, dict):
        return value
    return {int(k) if str(k).isdecimal() else k: sse for k, sse in value.items()}


class DataSpec(Params):
    """One data setting."""

    name: str | None = Field(None, description="A bundled data set.")
    path: Path | None = Field(None, description="A file, folder or glob, relative to the config.")
    files: Names = Field([], description="Of the folder at `path`, read these, in this order.")
    url: str | None = Field(None, description="A file to download once; needs `sha256`.")
    sha256: str | None = Field(None, description="The checksum of the file at `url`.")
    suite: str | None = Field(None, description="A set of a benchmark suite, such as sipu/s1.")
    openml: PositiveInt | None = Field(None, description="The number of a data set at OpenML.")
    graph: Literal["undirected", "directed"] | None = Field(
        None, description="The file is a list of edges."
    )
    sheet: Name | None = Field(None, description="A workbook's sheet, or a MAT or NPZ variable.")
    encoding: str | None = Field(None, description="The encoding of a text file.")
    sep: str | None = Field(None, description="The separator: a character, tab, space or none.")
    decimal: Literal[".", ","] | None = Field(None, description="The decimal mark.")
    header: int | None = Field(None, ge=0, description="The row of column names; 0 for none.")
    label: Name | None = Field(None, description="The column of true classes.")
    labels: Path | None = Field(None, description="A file of true classes, one per row.")
    noise: Name | None = Field(None, description="The class that marks rows of no class.")
    id: Name | None = Field(None, description="The column that names the rows.")
    weight: Name | None = Field(None, description="The column of survey weights.")
    text: Name | None = Field(None, description="The column of documents to cluster.")
    categories: Literal["auto", "use", "describe"] | None = Field(
        None, description="Whether categories take part in the clustering."
    )
    columns: Names | None = Field(None, description="Use these columns only.")
    drop: Names = Field([], description="Leave these columns out.")
    words: dict[Name, float] = Field({}, description="Numbers for words, such as {good: 85}.")
    gaps: Names = Field([], description="Further cells that mean a gap, such as -999.")
    percent: Literal["fraction", "points"] = Field(
        "fraction", description="Whether the text 12% is 0.12, as in a workbook, or 12."
    )
    rows: int | None = Field(None, ge=1, description="Use the first N rows.")
    missing: Literal["error", "drop", "mean", "median", "zero", "auto"] = Field(
        "error", description="What to do with gaps."
    )
    below_limit: Literal["error", "half", "auto"] = Field(
        "error", description="What to do with cells such as <0.01 or ND."
    )
    scale: Scale = Field("none", description="How to scale the columns.")
    sparse: bool = Field(False, description="Give your own code the rows as a SciPy CSR array.")
    memory: str | float | None = Field(None, description="Read in parts what needs more than this.")
    k: int | None = Field(None, ge=1, description="The number of clusters for these data.")
    best_known: Annotated[
        PositiveFloat | dict[PositiveInt, PositiveFloat] | None, BeforeValidator(_by_k)
    ] = Field(
        None, description="The least SSE known, for the metric `gap`; by k, as in {3: 78.85}."
    )
    caveat: Literal["stand-in", "simulated"] | None = Field(
        None, description="Marks every verdict on these data."
    )
    recipe: dict[str, Any] | None = Field(None, description="Draws new data for each seed.")

    @model_validator(mode="after")
    def _is_one_source(self) -> Self:
        sources = [key for key in SOURCE_KEYS if getattr(self, key) is not None]
        if len(sources) > 1:
            raise InputError(
                f"Give only one of {' and '.join(sources)}. To set the name shown, use `as`.",
                (sources[0],),
            )
        if not sources and self.recipe is None:
            raise InputError("Say which data: give `name` (a bundled set), `path` or `url`.")
        if self.name is not None and self.name not in CATALOGUE:
            raise unknown("data set", self.name, CATALOGUE, ("name",))
        if self.suite is not None and [self.suite] != (sets := sets_of(self.suite)):
            raise InputError(f"Name one set in full, such as {sets[0]}.", ("suite",))
        if (self.url is None) != (self.sha256 is None):
            raise InputError("`url` and `sha256` go together, so that the data cannot change.")
        if self.label is not None and self.labels is not None:
            raise InputError("Give `label` (a column) or `labels` (a file), not both.", ("labels",))
        if self.files and not (self.path and self.path.is_dir()):
            raise InputError("`files` needs their folder as `path`.", ("files",))
        if self.memory is not None:
            parse_memory(self.memory)
        return self

    @property
    def file(self) -> str:
        """What messages call the data."""
        if self.path and is_glob(self.path):
            return self.path.relative_to(root_of(self.path).parent).as_posix()
        if self.openml:
            return f"openml_{self.openml}"
        if source := self.path or self.suite or (self.url and public(self.url)):
            return Path(source).name
        return self.name or (self.recipe or {})["name"]

    @property
    def title(self) -> str:
        """The name that tables show unless the config gives another."""
        return Path(self.file.partition("/")[0].removesuffix(".gz")).stem

    @cached_property
    def word_values(self) -> dict[str, float]:
        return {word.strip().casefold(): value for word, value in self.words.items()}


def parse_spec(entry: dict[str, Any], folder: Path) -> DataSpec:
    """Check one data entry. Its paths are relative to `folder`.

    A `name` with a dot or a slash is taken for a path, so that a bare entry may be either.
    """
    keys = dict(entry)
    if str(keys.get("name")) in SUITES["credits"] | SUITES["sets"]:
        raise InputError(f"A suite's data are downloaded. Write {{suite: {keys['name']}}}.")
    if "path" not in keys and set(str(keys.get("name"))) & set("./\\*"):
        keys["path"] = keys.pop("name")
    if bundled := CATALOGUE.get(str(keys.get("name"))):
        keys = bundled.keys | keys
    for key in ("path", "labels"):
        if keys.get(key) is not None:
            with within(key):
                keys[key] = _existing_file(keys[key], folder)
    if keys.get("recipe") is not None:
        with within("recipe"):
            recipe = RECIPES[str(keys["recipe"])]
        own = set(recipe.names())
        for key in keys.keys() - own - set(DataSpec.names()):
            raise unknown("key", key, [*own, *DataSpec.names()], (key,))
        for key in () if recipe.takes_data else keys.keys() - own - {"recipe", "sparse", "caveat"}:
            raise InputError(f"{keys['recipe']} makes its own data. Remove `{key}`.", (key,))
        params = recipe.parse({key: keys.pop(key) for key in own & keys.keys()})
        keys["recipe"] = {"name": keys["recipe"], "params": params.model_dump(by_alias=True)}
    spec = DataSpec.parse(keys)
    with within("path"):
        if spec.path:
            sources_in(spec.path, spec.files)
    return spec


def spec_for(source: Any, keys: dict[str, Any]) -> DataSpec:
    """The data setting for what a caller gave: a name, a path, a URL, or data held in memory."""
    if isinstance(source, str | os.PathLike):
        return parse_spec(source_key(source) | keys, Path())
    if source is None:
        raise InputError("Give a name, a path, a table or an array of real numbers, not None.")
    name = type(source).__name__
    if for_files := sorted(keys.keys() & {*READING_KEYS, "labels", "recipe"}):
        raise InputError(f"`{for_files[0]}` does not apply to a {name}. Remove it.")
    return DataSpec.parse(keys | {"path": Path(name)})


def _existing_file(given: Any, folder: Path) -> Path:
    if not isinstance(given, str | os.PathLike):
        raise InputError(f"Expected the path of a file, found {given!r}.")
    text = os.fspath(given)
    if set(text) & set("\n\r\t\0\a\b\f\v"):
        raise InputError(
            f"The path {text!r} holds a control character. In double quotes a backslash starts "
            "one: use single quotes or forward slashes."
        )
    path = (folder / Path(text.replace("\\", "/")).expanduser()).resolve()
    if not path.exists() and not is_glob(path):
        raise InputError(
            f"There is no file {path}. Check the path, which starts from {folder.resolve()}."
        )
    return path


def source_key(source: str | os.PathLike[str]) -> dict[str, Any]:
    """The data key for what a user typed: a URL, a bundled set's name or a path."""
    if not isinstance(source, str):
        return {"path": source}
    if source.startswith(("http://", "https://")):
        return {"url": source}
    if source in SUITES["sets"] and not Path(source).exists():
        return {"suite": source}
    return {"path" if source not in CATALOGUE and Path(source).exists() else "name": source}
