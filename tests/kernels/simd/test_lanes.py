import numba
import numpy as np

from kmx.kernels import simd


@numba.njit
def mixed(a, b, out):
    x, y = simd.load(a, 0), simd.load(b, 0)
    total = simd.add_square(simd.zeros(), x, y)
    total += simd.sqrt(simd.maximum(x, 0.5)) * 2 - simd.where(x < y, x, 1) / simd.broadcast(a, 3)
    simd.store(out, 0, simd.to_float64(total) + simd.to_float64((simd.lane_numbers() << 1) | 1))
    return (
        simd.lane_sum(x),
        simd.lane_min(y),
        simd.mask_bits((x < y) & (x > 0.2)),
        simd.two_least(x),
    )


def test_lanes_compute_what_numpy_does():
    a, b = np.random.default_rng(0).random((2, 16), np.float32)
    out = np.empty(16)
    total, least, bits, (first, place, second) = mixed(a, b, out)
    expected = (a - b) ** 2 + np.sqrt(np.maximum(a, 0.5)) * 2 - np.where(a < b, a, 1) / a[3]
    np.testing.assert_allclose(out, expected + 2 * np.arange(16) + 1, atol=1e-4)
    np.testing.assert_allclose([total, first, second], [a.sum(), *np.sort(a)[:2]], rtol=1e-5)
    assert (least, place) == (b.min(), a.argmin())
    assert bits == ((a < b) & (a > 0.2)) @ 2 ** np.arange(16)
