"""Data that are drawn anew for each seed. The recipes themselves are in recipes/."""

from pathlib import Path
from typing import TYPE_CHECKING, ClassVar

from numpy.random import Generator

from kmx.core.errors import InputError
from kmx.core.params import Params
from kmx.core.registry import Registry

if TYPE_CHECKING:
    from kmx.data.dataset import Dataset


class Recipe(Params):
    """A recipe's fields are its keys in the config."""

    takes_data: ClassVar[bool] = True
    caveat: ClassVar[str] = ""

    def draw(self, base: "Dataset | None", rng: Generator) -> "Dataset":
        """One draw. `base` is the data set that the entry names, if it names one."""
        raise NotImplementedError


def required(base: "Dataset | None") -> "Dataset":
    if base is None:
        raise InputError("This recipe draws from data: add `name` or `path`.", ("recipe",))
    return base


RECIPES: Registry[type[Recipe]] = Registry.of_files(
    "recipe", "kmx.data.recipes", [str(Path(__file__).with_name("recipes"))], "RECIPE"
)
