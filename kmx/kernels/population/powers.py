"""Powers of many ratios at once. numba's own `**` calls the C library for each number."""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba.extending import intrinsic

from kmx.core.arrays import Vector
from kmx.kernels import simd
from kmx.kernels.simd import WIDTH, inline_helper, kernel
from kmx.kernels.simd.codegen import call

_BITS = ir.VectorType(ir.IntType(64), WIDTH)
_ROOT_HALF_BITS = int(np.float64(math.sqrt(0.5)).view(np.int64))
# Highest term first, and as many as leave an error below 2e-16.
_LOG2_SERIES = tuple(2 / math.log(2) / odd for odd in range(19, 0, -2))
_EXP2_SERIES = tuple(math.log(2) ** i / math.factorial(i) for i in range(12, -1, -1))


@kernel
def raise_ratios(ratios: Vector, size: int, exponent: float, powers: Vector) -> None:
    """Write ratios[:size] ** exponent, for ratios from 0 to 1 and a positive exponent.

    Powers below 1e-37 may come out lower still.
    """
    # Each stage has its own loop: the processor overlaps the iterations of short ones better.
    if not 1 <= exponent < 4 or exponent % 0.25:
        for at in range(0, size, WIDTH):
            simd.store(powers, at, _log2(simd.load(ratios, at)) * exponent)
        for at in range(0, size, WIDTH):
            simd.store(powers, at, _exp2(simd.load(powers, at)))
        return
    whole, quarters = divmod(int(4 * exponent), 4)
    if quarters:
        for at in range(0, size, WIDTH):
            rough = simd.to_float32(simd.maximum(simd.load(ratios, at), 1e-37))
            simd.store(powers, at, simd.to_float64(1.0 / simd.sqrt(simd.sqrt(rough))))
    for at in range(0, size, WIDTH):
        power = ratio = simd.load(ratios, at)
        if quarters:
            inverse = _inverse_fourth_root(ratio, simd.load(powers, at))
            root = ratio * inverse * inverse
            power *= root * inverse if quarters == 1 else root if quarters == 2 else ratio * inverse
        if whole > 1:
            power *= ratio if whole == 2 else ratio * ratio
        simd.store(powers, at, power)


@inline_helper
def _inverse_fourth_root(value: Any, guess: Any) -> Any:
    """Two terms of the series make a float32 guess exact in float64."""
    square = guess * guess
    error = simd.add_product(1.0, value * square, 0.0 - square)
    return simd.add_product(guess, guess * error, simd.add_product(1 / 4, error, 5 / 32))


@inline_helper
def _log2(value: Any) -> Any:
    exponent = _exponent(value)
    mantissa = value * _two_to(0.0 - exponent)
    z = (mantissa - 1.0) / (mantissa + 1.0)
    return simd.add_product(exponent, z, _polynomial(_LOG2_SERIES, z * z))


@inline_helper
def _exp2(value: Any) -> Any:
    whole = _rounded(value)
    power = _polynomial(_EXP2_SERIES, value - whole) * _two_to(simd.maximum(whole, -1000.0))
    return simd.where(value > -1000.0, power, 0.0)


@inline_helper
def _polynomial(coefficients: tuple[float, ...], x: Any) -> Any:
    total = simd.splat(coefficients[0])
    for coefficient in coefficients[1:]:
        total = simd.add_product(coefficient, total, x)
    return total


@intrinsic
def _rounded(_: Any, value: Any) -> Any:
    return simd.F64X16(simd.F64X16), lambda _, builder, __, args: call(
        builder, "llvm.rint", simd.F64X16.vector, *args
    )


@intrinsic
def _exponent(_: Any, value: Any) -> Any:
    """The whole number e for which value / 2**e is from √½ to √2."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        bits = builder.sub(builder.bitcast(args[0], _BITS), _BITS([_ROOT_HALF_BITS] * WIDTH))
        return builder.sitofp(builder.ashr(bits, _BITS([52] * WIDTH)), simd.F64X16.vector)

    return simd.F64X16(simd.F64X16), lower


@intrinsic
def _two_to(_: Any, whole: Any) -> Any:
    """2**whole, for whole numbers from -1022 to 1023."""

    def lower(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        # Adding 2**52 leaves the biased exponent in the lowest bits.
        biased = builder.fadd(args[0], simd.F64X16.vector([2.0**52 + 1023] * WIDTH))
        bits = builder.shl(builder.bitcast(biased, _BITS), _BITS([52] * WIDTH))
        return builder.bitcast(bits, simd.F64X16.vector)

    return simd.F64X16(simd.F64X16), lower
