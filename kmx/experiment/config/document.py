"""YAML as people type it, with the line of every key kept for messages."""

import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import yaml

from kmx.core.errors import InputError, Place

MAX_BYTES = 100_000
MAX_VALUES = 20_000
MAX_DEPTH = 20

# YAML 1.2's plain scalars. PyYAML's own rules read `no` as false, 010 as 8 and 1e-4 as text.
SCALARS: list[tuple[re.Pattern[str], Any]] = [
    (re.compile(r"~|null|Null|NULL|"), lambda _: None),
    (re.compile(r"true|True|TRUE|false|False|FALSE"), lambda text: text[0] in "tT"),
    (re.compile(r"[-+]?\d{1,30}(_\d{3}){0,9}"), int),
    (re.compile(r"[-+]?(\.\d+|\d+(\.\d*)?)([eE][-+]?\d+)?"), float),
    (re.compile(r"[-+]?\.(inf|Inf|INF)"), lambda text: float(text.replace(".", ""))),
]
PLAIN = "tag:kmx,plain"

# Keys whose values are text even where they look like numbers.
TEXT_KEYS = {"title", "as", "says", "notes", "dataset", "algorithm"}
DATA_TEXT_KEYS = {"name", "path", "sha256", "label", "labels", "id", "sheet", "columns", "drop"}

REMEDIES = {
    "'\\t'": "Indent with spaces, not tabs.",
    "mapping values are not": (
        "Check the indent, and quote text that holds a colon: 'a: b'. An entry with options is "
        "written `- {name: kmeans, max_iter: 10}`."
    ),
    "expected ':'": "Write `key: value`, with a space after the colon.",
    "single document": "Remove the `---` line: a file holds one config.",
    "'`'": "Remove the ``` lines around the config.",
    "undefined alias": "Quote text that starts with *.",
    "double-quoted": "A backslash is special in double quotes: use single quotes.",
}


class _Composer(yaml.SafeLoader):
    """Leaves plain scalars untyped."""

    def resolve(self, kind: Any, value: Any, implicit: Any) -> Any:
        is_plain = kind is yaml.ScalarNode and implicit[0]
        return PLAIN if is_plain else super().resolve(kind, value, implicit)


class Document:
    """A config's values, and where each was typed."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.origins: dict[Place, str] = {}
        self._count = 0

    def read(self, text: str, place: Place = (), origin: str | None = None) -> Any:
        """The value of `text`, which stands at `place`. `origin` names text that has no lines."""
        self._origin = origin
        try:
            # Text copied from a web page is spaced with no-break spaces.
            root = yaml.compose(text.replace("\xa0", " "), _Composer)
            return None if root is None else self._build(root, place, 0)
        except yaml.MarkedYAMLError as error:
            found = ", ".join(filter(None, [error.context, error.problem]))
            remedy = next(
                (REMEDIES[sign] for sign in REMEDIES if sign in found),
                "Check the indent, brackets and quotes.",
            )
            # A key without its colon, or a quote left open, is noticed only on a later line.
            is_late = "expected ':'" in found or "quoted scalar" in found
            mark = error.context_mark if is_late else error.problem_mark
            raise InputError(f"{self._at(mark)}: {found}. {remedy}") from None
        except yaml.YAMLError:
            raise InputError(f"{origin or self.name} is not a YAML text file.") from None
        except RecursionError:
            raise InputError(
                f"{origin or self.name}: the config is nested more than {MAX_DEPTH} deep, aliases "
                "included."
            ) from None

    @contextmanager
    def locating(self) -> Iterator[None]:
        """Start the message of any InputError raised inside with the file and line at fault."""
        try:
            yield
        except InputError as error:
            raise InputError(f"{self.locate(error.place)}: {error}") from None

    def locate(self, place: Place) -> str:
        origin, typed = self.name, ()  # type: str, Place
        for part in place:
            # What users may leave out: the list around one entry, a plural, `sweep`.
            spellings = [(part,), (str(part).removesuffix("s"),), ("sweep", part)]
            if found := [(*typed, *more) for more in spellings if (*typed, *more) in self.origins]:
                typed = found[0]
                origin = self.origins[typed]
        return origin

    def _at(self, mark: Any) -> str:
        return self._origin or f"{self.name}, line {mark.line + 1}"

    def _build(self, node: yaml.Node, place: Place, depth: int) -> Any:
        self._count += 1
        if depth > MAX_DEPTH:
            raise RecursionError
        if self._count > MAX_VALUES:
            raise InputError(
                f"{self._origin or self.name}: the config holds more than {MAX_VALUES:,} values, "
                "with its aliases written out. Use `sweep` and `repeats`, or split it."
            )
        if isinstance(node, yaml.MappingNode):
            return self._mapping(node, place, depth)
        if isinstance(node, yaml.SequenceNode):
            for index, item in enumerate(node.value):
                self.origins[*place, index] = self._at(item.start_mark)
            return [
                self._build(item, (*place, at), depth + 1) for at, item in enumerate(node.value)
            ]
        if node.tag != PLAIN or (node.value and _is_text(place)) or place == ("title",):
            return node.value
        return next(
            (read(node.value) for form, read in SCALARS if form.fullmatch(node.value)), node.value
        )

    def _mapping(self, node: yaml.MappingNode, place: Place, depth: int) -> dict[str, Any]:
        merged: dict[str, Any] = {}
        own: dict[str, Any] = {}
        lines: dict[str, int] = {}
        for key_node, value_node in node.value:
            key, at = key_node.value, self._at(key_node.start_mark)
            if not isinstance(key, str):
                raise InputError(f"{at}: a key must be a word, not a list or a mapping.")
            if key in lines:
                raise InputError(
                    f"{self._origin or self.name}: the key {key!r} is given twice, in lines "
                    f"{lines[key]} and {key_node.start_mark.line + 1}. Keep one."
                )
            lines[key] = key_node.start_mark.line + 1
            if ":" in key and value_node.value == "":
                raise InputError(f"{at}: put a space after the colon: {key.replace(':', ': ', 1)}")
            if key == "<<":
                is_list = isinstance(value_node, yaml.SequenceNode)
                for source in value_node.value if is_list else [value_node]:
                    if not isinstance(source, yaml.MappingNode):
                        raise InputError(f"{at}: `<<` merges a mapping, as in <<: *anchor.")
                    merged = self._build(source, place, depth + 1) | merged
            else:
                own[key] = self._build(value_node, (*place, key), depth + 1)
                self.origins[*place, key] = at
        return merged | own


def _is_text(place: Place) -> bool:
    keys = [part for part in place if isinstance(part, str) and part != "sweep"]
    if place[-1:] == ("sweep",):
        return False
    if keys and keys[0] in ("dataset", "datasets") and len(keys) == 2:
        return keys[1] in TEXT_KEYS | DATA_TEXT_KEYS
    return bool(keys) and keys[-1] in TEXT_KEYS
