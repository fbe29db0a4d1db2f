"""The data keys as they are typed on a command line."""

import re
from typing import Any

from kmx.core.errors import InputError
from kmx.data.sheets.numbers import any_number
from kmx.data.spec import DataSpec
from kmx.experiment.config.document import Document
from kmx.segmentation.model import NEW_FILE_KEYS

_KEY = re.compile(rf"`({'|'.join(DataSpec.names())})(?:: ([^`]+))?`")


def as_options(message: str) -> str:
    """A message's `below_limit: half` becomes --below-limit half."""
    return _KEY.sub(lambda key: f"--{key[1].replace('_', '-')} {key[2] or ''}".rstrip(), message)


def for_new_rows(message: str) -> str:
    """Without its advice on the keys that only the first rows take, such as `drop`."""

    def applies(text: str) -> bool:
        return all(key[1] in NEW_FILE_KEYS for key in _KEY.finditer(text))

    def shortened(sentence: str) -> str:
        *rest, last = [*filter(applies, re.split(r"[,;] (?:or )?", sentence[:-1]))] or [""]
        text = f"{', '.join(rest)}, or {last}" if rest else last
        return text and f"{text[0].upper()}{text[1:]}."

    message = re.sub("`missing: mean`( or `missing: median`)?", "`missing: auto`", message)
    message = re.sub(r" \([^()]*\)", lambda aside: aside[0] * applies(aside[0]), message)
    sentences = (own if applies(own) else shortened(own) for own in re.split(r"(?<=\.) ", message))
    return " ".join(filter(None, sentences))


def data_keys(options: dict[str, Any]) -> dict[str, Any]:
    """Those of a command's options that are data keys, and were given."""
    keys = {
        key: list(value) if isinstance(value, tuple) else value
        for key, value in options.items()
        if key in DataSpec.names() and key != "k" and value not in (None, (), [])
    }
    if "words" in keys:
        keys["words"] = dict(_word(pair) for text in keys["words"] for pair in text.split(","))
    return keys


def parse_k(text: str) -> int | range | None:
    """One k, the ks to choose among, or None for `auto`."""
    if text.lower() == "auto":
        return None
    if found := re.fullmatch(r"([1-9]\d{0,8})(?:(?:-|:|\.\.)(\d{1,9}))?", text.strip()):
        if found[2] is None:
            return int(found[1])
        if ks := range(int(found[1]), int(found[2]) + 1):
            return ks
    raise InputError(
        f"-k should be auto, a whole number from 1 or a range such as 2-15, but is {text!r}."
    )


def parse_params(assignments: list[str]) -> dict[str, Any]:
    """The algorithm's parameters from `--set KEY=VALUE`, with values as a config has them."""
    params = {}
    for assignment in assignments:
        key, has_value, text = map(str.strip, assignment.partition("="))
        if not key or not has_value:
            raise InputError(f"--set {assignment}: expected KEY=VALUE, such as method=ward.")
        params[key] = Document("--set").read(text, (key,), f"--set {assignment}")
    return params


def _word(pair: str) -> tuple[str, float]:
    word, _, number = pair.rpartition("=")
    if not word or (value := any_number(number)) is None:
        raise InputError(f"--words should be like good=85,pass=65, but holds {pair!r}.")
    return word, value
