"""Hashes of content, by which stored trials are found again."""

import hashlib
import json
from typing import Any

import cloudpickle
import numpy as np


def key_of(*parts: Any) -> str:
    text = json.dumps(parts, sort_keys=True, default=_spelled)
    return hashlib.sha256(text.encode()).hexdigest()[:24]


def _spelled(value: Any) -> Any:
    if isinstance(value, np.ndarray) and value.dtype != object:
        return value.shape, value.dtype.str, hashlib.sha256(value.tobytes()).hexdigest()
    if isinstance(value, np.ndarray | np.generic):
        return value.tolist()
    # An object's repr may leave out most of it, as a DataFrame's does.
    return hashlib.sha256(cloudpickle.dumps(value)).hexdigest()
