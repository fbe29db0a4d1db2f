import re
import tomllib
from pathlib import Path

import kmx

PROJECT, ROOT = Path(__file__).parents[1] / "pyproject.toml", Path(kmx.__file__).parents[1]


def test_the_wheel_lists_every_package():
    listed = tomllib.loads(PROJECT.read_text())["tool"]["setuptools"]["packages"]
    found = {".".join(path.parent.relative_to(ROOT).parts) for path in ROOT.glob("kmx/**/*.py")}
    assert set(listed) == found | {"kmx.configs", "kmx.datasets"}


def test_kernels_are_imported_in_the_form_that_their_cache_follows():
    texts = [path.read_text("utf-8") for path in ROOT.glob("kmx/**/*.py")]
    kernels = [
        text for text in texts if re.search(r"(?m)^@(kernel|summing|entry|\w*helper)$", text)
    ]
    assert len(kernels) > 20
    assert not [
        text for text in kernels if re.search(r"(?m)^(import kmx|from \.| +from kmx)", text)
    ]
