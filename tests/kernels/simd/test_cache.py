"""The cache as a user meets it: each run is a new process."""

import os
import shutil
import subprocess
import sys

import pytest

from kmx.core.cache import MARKER_VARIABLE, cache_folder
from kmx.kernels.simd import cache

PROGRAM = """
import sys
from kmx.kernels.simd import entry

@entry
def double(x):
    return 2 * x

if "read-only" in sys.argv:  # File modes would not bind root.
    def refuse_writing(event, args):
        if event == "os.mkdir" or (event == "open" and args[2] & 3):
            raise OSError(30, "Read-only file system")
    sys.addaudithook(refuse_writing)
results = [double(x) for x in ([4, 0.5] if "also-float" in sys.argv else [4])]
print(*results, len(double.stats.cache_misses))
"""


@pytest.fixture
def run(tmp_path):
    """Gives the results, then the number of compiles; and what was said on stderr."""
    (tmp_path / "program.py").write_text(PROGRAM)

    def run(*arguments, **variables):
        variables = {"KMX_CACHE_DIR": str(tmp_path / "cache")} | variables
        command = [sys.executable, "-B", tmp_path / "program.py", *arguments]
        done = subprocess.run(command, env=os.environ | variables, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.split(), done.stderr

    return run


def test_an_empty_cut_or_partly_zeroed_file_is_compiled_again(run, tmp_path):
    assert run() == (["8", "1"], "")
    (path,) = (path for path in tmp_path.rglob("double.*") if path.suffix != ".lock")
    whole = path.read_bytes()
    for damaged in (b"", whole[: len(whole) // 2], whole[:999] + bytes(999) + whole[1998:]):
        path.write_bytes(damaged)
        assert run() == (["8", "1"], "")
    assert run() == (["8", "0"], "")


def test_a_read_only_cache_serves_what_it_has_and_the_rest_is_compiled(run):
    run()
    assert run("read-only") == (["8", "0"], "")
    results, said = run("read-only", "also-float")
    assert results == ["8", "1.0", "1"]
    assert "Set KMX_CACHE_DIR" in said


def test_only_compiling_is_announced_and_an_edit_is_compiled(run, tmp_path):
    marker = tmp_path / "marker"
    run()
    run(**{MARKER_VARIABLE: str(marker)})
    assert not marker.exists()
    (tmp_path / "program.py").write_text(PROGRAM.replace("2 * x", "3 * x"))
    assert run(**{MARKER_VARIABLE: str(marker)})[0] == ["12", "1"]
    assert marker.exists()


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not go by HOME.")
def test_an_unwritable_home_costs_only_the_compile(run, tmp_path):
    results, said = run(KMX_CACHE_DIR="", XDG_CACHE_HOME="", HOME=str(tmp_path / "program.py"))
    assert results == ["8", "1"]
    assert said.count("Set KMX_CACHE_DIR") == 1


@pytest.mark.skipif(sys.platform == "win32", reason="Windows does not go by HOME.")
def test_a_user_with_no_home_gets_no_folder_in_the_working_one(monkeypatch):
    for name in ("KMX_CACHE_DIR", "XDG_CACHE_HOME", "HOME"):
        monkeypatch.delenv(name, raising=False)
    monkeypatch.setattr("pwd.getpwuid", {}.__getitem__)
    assert cache_folder().is_absolute()


@pytest.mark.parametrize("edited", ["simd/lanes.py", "exact.py", "dense/tiles.py", "spss.py"])
def test_the_key_covers_all_that_a_kernel_imports_and_no_more(monkeypatch, tmp_path, edited):
    folder = shutil.copytree(cache._SIMD.parent, tmp_path / "kmx" / "kernels")
    monkeypatch.setattr(cache, "_ROOT", tmp_path)
    monkeypatch.setattr(cache, "_SIMD", folder / "simd")
    monkeypatch.setattr(cache, "_source_hash", cache._source_hash.__wrapped__)
    before = cache._source_hash(folder / "dense" / "assignment.py")
    (folder / edited).write_bytes((folder / edited).read_bytes() + b"\n")
    after = cache._source_hash(folder / "dense" / "assignment.py")
    assert (before == after) == (edited == "spss.py")
