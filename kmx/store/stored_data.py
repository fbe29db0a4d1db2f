"""The data behind stored trials. A result folder is made to be shared, so it holds no copy of a
user's own rows unless the config asks for one: they are read again from their file."""

from contextlib import suppress
from pathlib import Path

from kmx.core.errors import InputError
from kmx.data.dataset import Dataset
from kmx.store.records import Study

MAX_COPIED_BYTES = 256 * 2**20


def is_copied(study: Study, key: str, data: Dataset) -> bool:
    is_allowed = study.datasets[key].source is None or study.config.get("keep_data", False)
    return is_allowed and data.values.nbytes <= MAX_COPIED_BYTES


def outline(data: Dataset) -> Dataset:
    """What is stored in place of a copy: the form of the data, and nothing about any row."""
    columns = [] if data.columns == data.ids else data.columns  # A graph's columns name its rows.
    return Dataset(data.values[:0], columns, image_shape=data.image_shape, recipe=data.recipe)


def read_again(study: Study, key: str, folder: Path) -> Dataset | None:
    """From the config's folder or the current one, if a file there still gives the same data."""
    from kmx.data.spec import parse_spec
    from kmx.tasks import TASKS

    info = study.datasets[key]
    for home in (folder / study.config_folder, Path()) if info.source else ():
        with suppress(InputError):
            data = TASKS[study.task].load(parse_spec(info.source or {}, home))
            if data.digest == info.digest:
                return data
    return None


def why_missing(study: Study, key: str, name: str) -> str:
    source = study.datasets[key].source
    if source is None:
        return f"{name} is above {MAX_COPIED_BYTES // 2**20} MB, so the results hold no copy of it."
    remedy = "Run the config with `keep_data: true` to store a copy with the results."
    if not source:
        return f"The rows of {name} were given in memory, and are not stored. {remedy}"
    return f"The file of {name} has changed since the run, or is not here. {remedy}"
