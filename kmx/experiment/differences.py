"""How a trial that was run again differs from the stored one."""

import math
from collections.abc import Mapping
from typing import Any

import numpy as np

from kmx.analysis.significance import TIE
from kmx.core.metric import is_timing
from kmx.store.codec import pack, unpack, unpack_labels, unpack_scores
from kmx.store.records import OWN_MARK, TrialRow

LABELS = "the labels"


def differences(then: TrialRow, now: TrialRow, metrics: Mapping[str, str]) -> dict[str, str]:
    """In words, by the key of what differs. Times are not compared.

    `metrics` has the stored key of each metric to compare, by its new key.
    """
    if then.labels is None or now.labels is None:
        if then.status == now.status and then.labels == now.labels:
            return {}
        return {LABELS: _ending(now)}
    old, new = unpack_scores(then.scores), unpack_scores(now.scores)
    found = {}
    reported = {key: key for key in ("sse", *old, *new) if OWN_MARK not in key}
    for key, old_key in (reported | dict(metrics)).items():
        a, b = old.get(old_key), new.get(key)
        if is_timing(key) or (key in reported and not (key in old and key in new)):
            continue
        if key not in new:
            found[key] = _ending(now)
        elif a != b and (None in (a, b) or not math.isclose(a, b, rel_tol=TIE)):
            found[key] = f"{key.partition(OWN_MARK)[0]} was {a}, and is now {b}"
    if not np.array_equal(unpack_labels(then.labels), unpack_labels(now.labels)):
        found = {LABELS: found.get("sse", "the labels differ")} | found
    old_outputs, new_outputs = (unpack(row.outputs or pack({})) for row in (then, now))
    for name in old_outputs.keys() & new_outputs.keys():  # Large ones may have been dropped.
        if not is_timing(name) and not _is_same(old_outputs[name], new_outputs[name]):
            found[f"outputs {name}"] = f"the output {name!r} differs"
    return found


def _is_same(a: Any, b: Any) -> bool:
    if all(isinstance(each, np.ndarray) and each.dtype.kind == "f" for each in (a, b)):
        return a.shape == b.shape and np.allclose(a, b, rtol=TIE, atol=0, equal_nan=True)
    return pack(a) == pack(b)


def _ending(row: TrialRow) -> str:
    return f"it now ends as {row.status}" + (f": {row.message.rstrip('.')}" if row.message else "")
