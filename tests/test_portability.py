"""Faults that would show only on Windows, found on any system. mypy finds the POSIX calls."""

import ast
from pathlib import Path

import pytest

import kmx

ROOT = Path(kmx.__file__).parents[1]


def takes_the_system_s_encoding(call):
    name = getattr(call.func, "attr", None) or getattr(call.func, "id", None)
    keywords = {keyword.arg: keyword.value for keyword in call.keywords}
    if "encoding" in keywords:
        return False
    if isinstance(call.func, ast.Attribute) and name in ("read_text", "write_text"):
        return len(call.args) == (name == "write_text")
    if name in ("open", "fdopen"):
        modes = [getattr(arg, "value", None) for arg in (*call.args, keywords.get("mode"))]
        is_builtin = isinstance(call.func, ast.Name)
        is_binary = any(isinstance(mode, str) and "b" in mode for mode in modes)
        return not is_binary and (is_builtin or bool({"r", "w", "a", "x"} & set(modes)))
    return name == "TextIOWrapper" and len(call.args) == 1


def offending_lines(source):
    calls = (node for node in ast.walk(ast.parse(source)) if isinstance(node, ast.Call))
    return [call.lineno for call in calls if takes_the_system_s_encoding(call)]


@pytest.mark.parametrize(
    ("wrong", "right"),
    [
        ("path.read_text()", "path.read_text('utf-8')"),
        ("path.write_text(text)", "path.write_text(text, encoding='utf-8')"),
        ("path.open('w')", "path.open('wb')"),
        ("open(path)", "open(path, mode='rb')"),
        ("io.TextIOWrapper(stream)", "io.TextIOWrapper(stream, 'utf-8')"),
    ],
)
def test_a_missing_encoding_is_noticed(wrong, right):
    assert offending_lines(f"{wrong}\n{right}") == [1]


def test_text_files_are_opened_with_an_encoding():
    """Windows would take its code page for it, where other systems take UTF-8."""
    found = {path: offending_lines(path.read_bytes()) for path in ROOT.glob("kmx/**/*.py")}
    assert {path: lines for path, lines in found.items() if lines} == {}
