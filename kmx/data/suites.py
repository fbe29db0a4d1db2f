"""Public data by name: the sets that datasets/suites.toml lists, and OpenML's. Each is cached."""

import tomllib
import warnings
from collections.abc import Sequence
from http.client import HTTPException
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from kmx.core.cache import cache_folder
from kmx.core.errors import InputError, unknown
from kmx.core.groups import grouped
from kmx.core.wording import joined
from kmx.data.catalogue import bundled_path
from kmx.data.download import download

SUITES = tomllib.loads(bundled_path("suites.toml").read_text("utf-8"))
FILES = {"data": "data.gz", "labels": "labels0.gz"}
OFFLINE = "It needs the network once, and is then cached."


def sets_of(name: object) -> list[str]:
    """The full names of a suite's sets, or of the one set that `name` is."""
    found = [each for each in SUITES["sets"] if name in (each, *each.split("/"))]
    if not found:
        raise unknown("suite or set", name, [*SUITES["credits"], *SUITES["sets"]], ("suite",))
    return found


def credits_for(sources: Sequence[dict[str, Any]]) -> list[str]:
    """Whom to cite for the data that these keys name, each as "NAMES [CREDIT]"."""
    sets = dict.fromkeys(keys["suite"] for keys in sources if "suite" in keys)
    by_credit = grouped(sets, lambda name: SUITES["sets"][name]["credit"])
    credits = {joined(names): credit for credit, names in by_credit.items()}
    for suite in (name.partition("/")[0] for name in sets):
        credits[f"the suite {suite}"] = SUITES["credits"][suite]
    for number in (keys["openml"] for keys in sources if "openml" in keys):
        credits[f"openml_{number}"] = f"OpenML; its authors are at openml.org/d/{number}"
    return [f"{names} [{credit}]" for names, credit in credits.items()]


def needs_download(keys: dict[str, Any]) -> bool:
    if "openml" in keys:
        return not (_openml_folder(keys["openml"]) / "complete").is_file()
    listed = SUITES["sets"].get(keys.get("suite"))
    sums = [listed[part] for part in FILES] if listed else [keys["sha256"]] if "url" in keys else []
    return not all((cache_folder() / "downloads" / each.lower()).is_file() for each in sums)


def from_suite(name: str) -> pd.DataFrame:
    parts = {}
    for part, ending in FILES.items():
        url = f"{SUITES['home']}/{name}.{ending}"
        try:
            parts[part] = np.loadtxt(download(url, SUITES["sets"][name][part]).in_memory(), ndmin=2)
        except InputError as error:
            if error.place == ("sha256",):
                problem = f"{url} does not have the checksum that kmx has pinned, so it is not "
                problem += "used. Try again, on another network if this one alters downloads."
            else:
                problem = f"{str(error).partition(' Check the address')[0]} {OFFLINE}"
            raise InputError(problem, ("suite",)) from None
    frame = pd.DataFrame(parts["data"]).rename(columns=lambda at: f"x{at + 1}")
    return frame.assign(label=parts["labels"].astype(int))


def from_openml(number: int, label: str | None) -> tuple[pd.DataFrame, str | None]:
    """The table, and its column of classes: `label`, or else its target."""
    from sklearn.datasets import fetch_openml  # A second of start-up otherwise.

    folder = _openml_folder(number)
    try:
        # It warns of each retry, and of versions that are no longer active.
        with warnings.catch_warnings(action="ignore"):
            found = fetch_openml(data_id=number, data_home=folder, as_frame=True, n_retries=1)
    except (OSError, HTTPException, ValueError) as error:
        remedy = "" if isinstance(error, ValueError) else f" {OFFLINE}"
        raise InputError(
            f"Cannot get data set {number} of OpenML: {str(error).rstrip('.')}.{remedy}",
            ("openml",),
        ) from None
    (folder / "complete").touch()
    # A target that is a quantity, as for regression, is neither classes nor a feature.
    targets = found.target_names
    if not label and len(targets) == 1 and isinstance(found.target.dtype, pd.CategoricalDtype):
        label = targets[0]
    return found.frame.drop(columns=[name for name in targets if name != label]), label


def _openml_folder(number: int) -> Path:
    return cache_folder() / "openml" / str(number)
