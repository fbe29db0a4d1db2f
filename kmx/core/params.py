"""Typed settings, declared once for validation and for help."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, Self, get_args

from pydantic import BaseModel, ConfigDict, ValidationError
from pydantic_core import ErrorDetails

from kmx.core.errors import InputError, Place, unknown


class Params(BaseModel):
    """Base of every group of settings. Strict, so that `true` and `2.5` are not whole numbers."""

    model_config = ConfigDict(
        extra="forbid",
        frozen=True,
        strict=True,
        allow_inf_nan=False,
        arbitrary_types_allowed=True,
        defer_build=True,
    )

    @classmethod
    def parse(cls, given: Mapping[str, Any]) -> Self:
        """Validate what a user gave; the first fault becomes an InputError."""
        try:
            return cls.__pydantic_validator__.validate_python(given)
        except ValidationError as error:
            raise _explain(cls, given, error.errors()) from None

    @classmethod
    def take(cls, given: dict[str, Any], keys: list[str]) -> Self:
        """Validate these keys of `given`, and remove them from it."""
        return cls.parse({key: given.pop(key) for key in keys if key in given})

    @classmethod
    def names(cls) -> list[str]:
        """The keys as users type them."""
        return [field.alias or name for name, field in cls.model_fields.items()]


def as_list(value: Any) -> list[Any]:
    """One item needs no brackets, and None is no items."""
    if isinstance(value, list | tuple | range):
        return list(value)
    return [] if value is None else [value]


def _explain(model: type[Params], given: Any, faults: list[ErrorDetails]) -> InputError:
    # A misspelt key also makes the right one missing, and a union fails once per member.
    fault = max(faults, key=lambda f: (f["type"] == "extra_forbidden", f["type"] == "value_error"))
    place, found = _place_in(given, fault["loc"]), fault["input"]
    key = next((part for part in reversed(place) if isinstance(part, str)), "value")
    if fault["type"] == "extra_forbidden":
        nested = [name for inner in _models_in(model, set()) for name in inner.names()]
        return unknown("key", key, model.names() if len(place) == 1 else nested, place)
    if fault["type"] == "missing":
        return InputError(f"The key {fault['loc'][-1]!r} is missing. Add it.", place)
    if fault["type"] == "value_error":
        cause = fault["ctx"]["error"]
        return InputError(str(cause), (*place, *getattr(cause, "place", ())))
    if fault["type"] == "literal_error" and isinstance(found, str):
        return unknown(key, found, re.findall(r"'([^']*)'", fault["ctx"]["expected"]), place)
    rules = [f["msg"] for f in faults if _place_in(given, f["loc"]) == place]
    wanted = " or ".join(dict.fromkeys(re.sub(r"^\w+ should ", "", rule) for rule in rules))
    return InputError(f"{key!r} should {wanted}, but is {found!r:.80}.", place)


def _place_in(given: Any, location: Place) -> Place:
    """The keys of `location` that the user typed: pydantic adds the names of union members."""
    place = []
    for part in location:
        is_index = isinstance(given, list) and isinstance(part, int) and part < len(given)
        if is_index or (isinstance(given, Mapping) and part in given):
            given = given[part]
            place.append(part)
    return tuple(place)


def _models_in(annotation: Any, seen: set[type]) -> Iterator[type[Params]]:
    if isinstance(annotation, type) and issubclass(annotation, Params) and annotation not in seen:
        seen.add(annotation)
        yield annotation
        for field in annotation.model_fields.values():
            yield from _models_in(field.annotation, seen)
    for argument in get_args(annotation):
        yield from _models_in(argument, seen)
