"""The data behind stored trials. A result folder is made to be shared, so it holds no copy of a
user's own or downloaded rows unless the config asks for one: they are read again from
their file."""

from contextlib import suppress
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array

from kmx.core.errors import InputError
from kmx.data.dataset import IN_PARTS, Dataset
from kmx.data.spec import parse_spec
from kmx.data.suites import needs_download
from kmx.store.records import Study
from kmx.tasks import TASKS

MAX_COPIED_BYTES = 256 * 2**20


def is_copied(study: Study, key: str, data: Dataset) -> bool:
    is_allowed = study.datasets[key].source is None or study.config.get("keep_data", False)
    values = data.values
    arrays = (
        [values.data, values.indices, values.indptr] if isinstance(values, csr_array) else [values]
    )
    is_allowed = is_allowed and not data.is_in_parts
    return is_allowed and sum(array.nbytes for array in arrays) <= MAX_COPIED_BYTES


def outline(data: Dataset) -> Dataset:
    """What is stored in place of a copy: the form of the data, and nothing about any row."""
    columns = [] if data.columns == data.ids else data.columns  # A graph's columns name its rows.
    values = np.zeros((0, len(columns))) if data.is_in_parts else data.values[:0]
    return Dataset(values, columns, image_shape=data.image_shape, recipe=data.recipe)


def read_again(study: Study, key: str, folder: Path) -> Dataset | None:
    """From the config's folder or the current one, if a file there still gives the same data."""
    info = study.datasets[key]
    keys = {} if info.digest.startswith(IN_PARTS) else info.source or {}
    if needs_download(keys):
        return None  # Opening a result folder must start no download.
    for home in (folder / study.config_folder, Path()) if keys else ():
        with suppress(InputError):
            data = TASKS[study.task].load(parse_spec(keys, home))
            if data.digest == info.digest:
                return data
    return None


def why_missing(study: Study, key: str, name: str) -> str:
    source = study.datasets[key].source
    if study.datasets[key].digest.startswith(IN_PARTS):
        return f"{name} was read in parts, so nothing is shown that needs its rows in memory."
    if source is None:
        return f"{name} is above {MAX_COPIED_BYTES // 2**20} MB, so the results hold no copy of it."
    remedy = "Run the config with `keep_data: true` to store a copy with the results."
    if not source:
        return f"The rows of {name} were given in memory, and are not stored. {remedy}"
    if needs_download(source):
        return f"{name} has not been downloaded on this machine, and is not stored. {remedy}"
    return f"The file of {name} has changed since the run, or is not here. {remedy}"
