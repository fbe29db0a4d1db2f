"""Finding and reading a config."""

import uuid
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from importlib.resources import files
from pathlib import Path
from typing import Any

from kmx.core.errors import InputError, unknown
from kmx.core.text import decode
from kmx.experiment.config.document import MAX_BYTES, Document
from kmx.experiment.config.overrides import override
from kmx.experiment.config.schema import Config


@dataclass(frozen=True)
class LoadedConfig:
    """A checked config, the folder that its paths start from, and whether `--set` changed it.

    Each reading has its own `plan_id`, and so new processes for the user's code as it now is.
    """

    config: Config
    folder: Path
    document: Document
    is_overridden: bool
    plan_id: str = field(default_factory=lambda: uuid.uuid4().hex)

    @property
    def default_out(self) -> Path:
        return Path("results", Path(self.document.name).stem)

    @contextmanager
    def leaving_out(self, notes: list[str], may: bool = True) -> Iterator[None]:
        """An InputError inside becomes a note, if `--set` may have taken away what it speaks of."""
        try:
            yield
        except InputError as error:
            if not (may and self.is_overridden):
                raise
            notes.append(f"Left out, as it does not fit what --set gave: {error}")


def bundled_studies() -> dict[str, Path]:
    return {path.stem: path for path in sorted(Path(str(files("kmx.configs"))).glob("*.yaml"))}


def read_config(name: str | Path, overrides: Sequence[str] = ()) -> LoadedConfig:
    """Read a file, or a bundled study by its name."""
    path = _find(Path(name))
    try:
        with path.open("rb") as file:
            content = file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None
    if len(content) > MAX_BYTES:
        raise InputError(f"{path} is above {MAX_BYTES // 1000} kB, the limit for a config.")
    document = Document(path.name)
    given = document.read(decode(content, path.name)[0]) if content.strip() else None
    if not isinstance(given, dict):
        raise InputError(
            f"{path} is not a config: expected lines such as `dataset: iris`, with a space after "
            "the colon. `kmx init` writes an example, and `kmx cluster` takes a data file."
        )
    return from_mapping({"title": path.stem} | given, path.resolve().parent, overrides, document)


def from_mapping(
    given: dict[str, Any],
    folder: Path,
    overrides: Sequence[str] = (),
    document: Document | None = None,
) -> LoadedConfig:
    document, given = document or Document("config"), dict(given)
    for singular in given.keys() & {"dataset", "algorithm", "metric"}:
        if singular + "s" in given:
            at = document.locate((singular,))
            raise InputError(f"{at}: give `{singular}` or `{singular}s`, not both.")
        given[singular + "s"] = given.pop(singular)
    for assignment in overrides:
        override(given, assignment, document)
    with document.locating():
        return LoadedConfig(Config.parse(given), folder, document, bool(overrides))


def _find(path: Path) -> Path:
    if path.is_file():
        return path
    studies = bundled_studies()
    if path.stem in studies and path.parent in (Path(), Path("configs")) and not path.suffix:
        return studies[path.stem]
    if path.suffix or len(path.parts) > 1:
        hint = (
            f"For the bundled study, write {path.stem}."
            if path.stem in studies
            else "Check the path."
        )
        raise InputError(f"There is no file {path}. {hint}")
    raise unknown("study", str(path), [*studies, *(own.name for own in Path().glob("*.y*ml"))])
