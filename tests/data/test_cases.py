"""Files laid out as people really save them, each with its right rows and column sums."""

import json
from pathlib import Path

import pytest

import kmx

FOLDER = Path(__file__).parents[1] / "cases" / "reading"
EXPECTED = json.loads((FOLDER / "expected.json").read_text("utf-8"))


@pytest.mark.parametrize("name", EXPECTED)
def test_a_file_gives_its_table_or_a_refusal_that_names_the_cause(name):
    expected = EXPECTED[name]
    keys = expected.get("keys", {})
    if "rows" in expected:
        X = kmx.load(FOLDER / name, **keys).X
        assert len(X) == expected["rows"]
        assert X.sum(axis=0).tolist() == pytest.approx(expected["sums"], abs=0.01)
    else:
        with pytest.raises(kmx.InputError) as raised:
            kmx.load(FOLDER / name, **keys)
        assert all(part in str(raised.value) for part in expected["refusal_names"])
