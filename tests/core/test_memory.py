from kmx.core import memory


def test_a_container_has_only_its_own_memory_free(tmp_path, monkeypatch):
    monkeypatch.setattr(memory, "_CONTAINER", tmp_path)
    (tmp_path / "memory.stat").write_bytes(b"anon 300\nfile 600\nshmem 50\nanon_thp 200\n")
    (tmp_path / "memory.max").write_bytes(b"1000\n")
    assert (memory.free_memory(), memory.default_memory()) == (650, 500)
    (tmp_path / "memory.max").write_bytes(b"max\n")
    assert memory.free_memory() > 1000
