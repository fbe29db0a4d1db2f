"""The keys of a config."""

import re
from collections.abc import Sequence
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator

from kmx.core.errors import InputError
from kmx.core.params import Params, as_list
from kmx.model.budget import Budget

MAX_SEED = 2**62
MAX_TRIALS = 5_000_000
MAX_CELLS = 20_000


def _as_numbers(value: Any) -> Any:
    if isinstance(value, str) and re.fullmatch(r"\d+([,; ]+\d+)+", value):
        spelled = ", ".join(re.findall(r"\d+", value))
        raise InputError(f"Put a list of numbers in brackets: [{spelled}].")
    for item in as_list(value):
        if isinstance(item, str) and (
            span := re.fullmatch(r"(\d+) ?(?:-|\.\.+|:|to) ?(\d+)", item)
        ):
            first, last = map(int, span.groups())
            spelled = ", ".join(map(str, range(first, last + 1)[:20]))
            raise InputError(f"Write the numbers out, in brackets: [{spelled}].")
    return _as_values(value)


def _as_values(value: Any) -> list[Any]:
    """In a dict, the values may come from `np.linspace` or the like."""
    return as_list(value.tolist() if hasattr(value, "tolist") else value)


def _as_swept(value: Any) -> Any:
    return _as_numbers(value) if isinstance(value, str) else _as_values(value)


def as_entries(value: Any) -> list[dict[str, Any]]:
    """An entry with no options needs no braces."""
    return [entry if isinstance(entry, dict) else {"name": entry} for entry in as_list(value)]


def _checked_entries(value: Any) -> Any:
    if isinstance(value, str) and "," in value and "." not in value:
        raise InputError(f"Put a list in brackets: [{value}].")
    entries = as_entries(value)
    for index, entry in enumerate(entries):
        for key, options in entry.items():
            if len(entry) == 1 and key != "sweep" and isinstance(options, dict):
                spelled = ", ".join([f"name: {key}", *(f"{k}: {v}" for k, v in options.items())])
                raise InputError(f"Write the name as a key of the entry: {{{spelled}}}.", (index,))
    return entries


def _as_sentences(value: Any) -> Any:
    if any(isinstance(item, dict) for item in as_list(value)):
        raise InputError("Quote text that holds a colon: 'a: b'.")
    return as_list(value)


Entries = Annotated[list[dict[str, Any]], BeforeValidator(_checked_entries)]
Anything = Annotated[list[Any], BeforeValidator(as_list)]
Ks = Annotated[list[Annotated[int, Field(ge=1)]], BeforeValidator(_as_numbers)]
Seed = Annotated[int, Field(ge=0, le=MAX_SEED)]
Threads = Annotated[int, Field(ge=1)] | Literal["all"]


class Config(Params):
    title: str = ""
    question: str = ""
    task: Literal["cluster", "classify", "aggregate"] = "cluster"
    datasets: Entries = Field(min_length=1)
    algorithms: Entries = Field(min_length=1)
    k: Ks = []
    repeats: int = Field(10, ge=1, le=MAX_SEED)
    seed: Seed = 0
    seeds: Annotated[list[Seed], BeforeValidator(_as_numbers)] = []
    metrics: Entries = []
    timeout: float | None = Field(None, gt=0, le=1e6)
    budget: Budget | None = None
    threads: Threads = 1
    keep_data: bool = False
    claims: Anything = []
    tables: Anything = []
    figures: Anything = []
    notes: Annotated[list[str], BeforeValidator(_as_sentences)] = []

    @model_validator(mode="after")
    def _seeds_are_given_once(self) -> Self:
        if self.seeds and {"seed", "repeats"} & self.model_fields_set:
            raise InputError("Give `seeds`, or `repeats` and a first `seed`, not both.", ("seeds",))
        if len(set(self.seeds)) < len(self.seeds):
            raise InputError(
                "A seed is listed twice, which would count one trial twice.", ("seeds",)
            )
        return self

    @property
    def all_seeds(self) -> Sequence[int]:
        return self.seeds or range(self.seed, self.seed + self.repeats)

    def check_size(self, cells: int) -> None:
        """Refuse a plan that has come to so many settings."""
        trials = cells * len(self.all_seeds)
        if cells > MAX_CELLS or trials > MAX_TRIALS:
            raise InputError(
                f"The plan is too large. Trials: {trials:,} or more (at most {MAX_TRIALS:,}); "
                f"settings: {cells:,} or more (at most {MAX_CELLS:,}). Lower `repeats` or shorten "
                "the sweeps."
            )

    def resolved(self) -> dict[str, Any]:
        """Every key with its value, as a config that gives the same plan."""
        unused = {"seed", "repeats"} if self.seeds else {"seeds"}
        keys = {key: value for key, value in self if key not in {*unused, "budget"}}
        return keys | ({"budget": self.budget.model_dump(exclude_none=True)} if self.budget else {})


class EntryOptions(Params):
    """The keys of a data or algorithm entry that are the runner's, not its parameters."""

    shown: str | None = Field(None, alias="as", min_length=1)
    sweep: dict[str, Annotated[list[Any], BeforeValidator(_as_swept), Field(min_length=1)]] = {}
    k: Ks = []


class MethodOptions(Params):
    """Those of an algorithm entry alone."""

    threads: Threads | None = None
    budget: Budget | None = None
    recheck: bool = True
    deterministic: bool = False


class OwnMetricOptions(Params):
    recheck: bool = True
    use: Any = None
    name: str | None = None
    shown: str | None = Field(None, alias="as", min_length=1)
    higher_is_better: bool | None
