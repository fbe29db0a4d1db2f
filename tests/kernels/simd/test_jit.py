from kmx.kernels import simd
from kmx.kernels.simd import lowering


@simd.inline_helper
def twice(value):
    return 2 * value


@simd.helper
def twice_plus_one(value):
    return twice(value) + 1


def test_helpers_are_optimised_only_as_part_of_their_entry(monkeypatch, tmp_path):
    """Otherwise every caller optimises them again, which triples the time to compile."""
    optimised, optimise = [], lowering._EntryLibrary._optimize_final_module

    def noting(library):
        optimised.append(library.name.rpartition(".")[2])
        optimise(library)

    monkeypatch.setenv("KMX_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(lowering._EntryLibrary, "_optimize_final_module", noting)

    @simd.entry
    def outer(value):
        return twice_plus_one(value)

    assert outer(20) == 41
    assert optimised == ["outer"]
