import errno
import json
import zlib
from itertools import count
from pathlib import Path

import pytest

from kmx.core.errors import InputError
from kmx.core.output_folder import require_free, set_aside, write_folder

OLD = {"a.csv": b"old a", "b.csv": b"old b", "tables/c.csv": b"old c", "tables/d.csv": b"old d"}
NEW = {"a.csv": b"new a", "b.csv": b"new b", "tables/c.csv": b"new c", "figures/e.png": b"new e"}


def contents(folder, hidden=False):
    paths = [path for path in folder.rglob("*" if hidden else "[!.]*") if path.is_file()]
    return {path.relative_to(folder).as_posix(): path.read_bytes() for path in paths}


@pytest.fixture
def folder(tmp_path):
    assert write_folder(tmp_path, OLD) == []
    return tmp_path


def test_only_our_own_unchanged_files_are_deleted(folder):
    (folder / "tables/mine.csv").write_bytes(b"mine")
    (folder / "b.csv").write_bytes(b"old B")
    [note] = write_folder(folder, NEW, ["tables/*"])
    assert "you have edited it: b.csv" in note
    assert contents(folder) == NEW | {"tables/mine.csv": b"mine", "kept/b.csv": b"old B"}
    (folder / "b.csv").write_bytes(b"again")
    assert "b-2.csv" in write_folder(folder, NEW)[0]
    assert contents(folder / "kept") == {"b.csv": b"old B", "b-2.csv": b"again"}


@pytest.mark.parametrize("error", [PermissionError(errno.EACCES, "Denied"), KeyboardInterrupt()])
@pytest.mark.parametrize("change", [set_aside, lambda f: write_folder(f, NEW, ["tables/*"])])
def test_a_failure_at_any_move_changes_nothing(folder, monkeypatch, error, change):
    (folder / "b.csv").write_bytes(b"edited")
    before, replace = contents(folder, hidden=True), Path.replace
    for failing in count():
        moves = count()

        def fail_once(source, target, failing=failing, moves=moves):
            visible = b" ".join(contents(folder).get(name, b"") for name in OLD | NEW)
            assert not (b"old" in visible and b"new" in visible)  # What a crash would leave.
            if next(moves) == failing:
                raise error
            return replace(source, target)

        monkeypatch.setattr(Path, "replace", fail_once)
        try:
            change(folder)
            break
        except (InputError, KeyboardInterrupt):
            assert contents(folder, hidden=True) == before
    assert failing >= 6 and contents(folder)["kept/b.csv"] == b"edited"


def test_a_full_disk_changes_nothing(folder):
    def overflow(path):
        path.write_bytes(b"half")
        raise OSError(errno.ENOSPC, "No space left")

    before = contents(folder, hidden=True)
    with pytest.raises(InputError, match=r"b\.csv: No space"):
        write_folder(folder, NEW | {"b.csv": overflow})
    assert contents(folder, hidden=True) == before


def test_files_set_aside_wait_for_their_successors(folder):
    set_aside(folder)
    assert contents(folder) == {f"outdated/{name}": OLD[name] for name in OLD}
    (folder / "outdated/a.csv").write_bytes(b"edited")
    write_folder(folder, NEW)
    assert contents(folder) == NEW | {"outdated/tables/d.csv": b"old d", "kept/a.csv": b"edited"}
    write_folder(folder, NEW, ["tables/*"])
    assert not (folder / "outdated").exists()


def test_a_list_cannot_name_a_file_outside_its_folder(folder):
    write_folder(folder / "inner", {})
    sums = json.loads((folder / ".kmx-files.json").read_text())["checksums"]
    names = dict.fromkeys(["../a.csv", str(folder / "a.csv")], sums["a.csv"])
    (folder / "inner/.kmx-files.json").write_text(json.dumps({"checksums": names}))
    set_aside(folder / "inner")
    assert contents(folder) == OLD


def test_the_first_list_of_kmx_cluster_is_understood(tmp_path):
    sums = {name: [f"3-{zlib.crc32(b'old'):08x}"] for name in ("a.csv", "b.csv")}
    (tmp_path / ".kmx-cluster.json").write_text(json.dumps({"checksums": sums}))
    (tmp_path / "a.csv").write_bytes(b"old")
    (tmp_path / "b.csv").write_bytes(b"odd")
    require_free(tmp_path, ["a.csv"])
    with pytest.raises(InputError, match="has changed"):
        require_free(tmp_path, ["b.csv"])
    write_folder(tmp_path, NEW)
    assert contents(tmp_path) == NEW | {"kept/b.csv": b"odd"}


def test_two_dots_within_a_name_do_not_make_it_a_stranger(tmp_path):
    write_folder(tmp_path, {"k2..5.csv": b"old"})
    assert write_folder(tmp_path, {"k2..5.csv": b"new"}) == []
    assert contents(tmp_path) == {"k2..5.csv": b"new"}
