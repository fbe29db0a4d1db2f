import numba
import numpy as np

from kmx.kernels.simd import lanes as L


@numba.njit
def mixed(a, b, out):
    x, y = L.load(a, 0), L.load(b, 0)
    total = L.add_square(L.zeros(), x, y)
    total += L.sqrt(L.maximum(x, 0.5)) * 2 - L.where(x < y, x, 1) / L.broadcast(a, 3)
    L.store(out, 0, L.to_doubles(total) + L.to_doubles((L.lane_numbers() << 1) | 1))
    return L.lane_sum(x), L.lane_min(y), L.mask_bits((x < y) & (x > 0.2)), L.two_least(x)


def test_lanes_compute_what_numpy_does():
    a, b = np.random.default_rng(0).random((2, 16), np.float32)
    out = np.empty(16)
    total, least, bits, (first, place, second) = mixed(a, b, out)
    expected = (a - b) ** 2 + np.sqrt(np.maximum(a, 0.5)) * 2 - np.where(a < b, a, 1) / a[3]
    np.testing.assert_allclose(out, expected + 2 * np.arange(16) + 1, atol=1e-4)
    np.testing.assert_allclose([total, first, second], [a.sum(), *np.sort(a)[:2]], rtol=1e-5)
    assert (least, place) == (b.min(), a.argmin())
    assert bits == ((a < b) & (a > 0.2)) @ 2 ** np.arange(16)
