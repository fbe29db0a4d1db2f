"""The integer products: their values on this CPU, and their instructions on others."""

import re
from collections import Counter
from types import SimpleNamespace

import numba
import numpy as np
import pytest
from llvmlite import binding, ir

from kmx.kernels import simd

binding.initialize_all_targets()
binding.initialize_all_asmprinters()

# As numba describes a CPU: target, name and features. LLVM may list no features.
M1 = ("arm64-apple-darwin", "apple-m1", "")
GRAVITON_2 = ("aarch64-unknown-linux-gnu", "neoverse-n1", "+neon")
RASPBERRY_PI_4 = ("aarch64-unknown-linux-gnu", "cortex-a72", "+neon")
AVX2 = ("x86_64-pc-windows-msvc", "haswell", "+avx2")
AVX512 = ("x86_64-unknown-linux-gnu", "skylake-avx512", "+avx2,+avx512f,+avx512bw")
ALDER_LAKE = ("x86_64-pc-windows-msvc", "alderlake", "+avx2,+avxvnni")
ZEN_4 = ("x86_64-unknown-linux-gnu", "znver4", "+avx2,+avx512f,+avx512bw,+avx512vnni")

WORDS, BYTES = simd.I32X16.vector, ir.IntType(8).as_pointer()


def instructions(cpu, emit, *kinds):
    """Count those of `total = emit(context, builder, total, *others)`, compiled for the CPU."""
    context = SimpleNamespace(codegen=lambda: SimpleNamespace(magic_tuple=lambda: cpu))
    signature = ir.FunctionType(WORDS, [WORDS, *kinds])
    function = ir.Function(ir.Module(), signature, "step")
    builder = ir.IRBuilder(function.append_basic_block())
    builder.ret(emit(context, builder, *function.args))
    machine = binding.Target.from_triple(cpu[0]).create_target_machine(*cpu[1:])
    module = binding.parse_assembly(str(function.module))
    passes = binding.create_pass_builder(machine, binding.create_pipeline_tuning_options(3))
    passes.getModulePassManager().run(module, passes)
    return Counter(re.findall(r"(?m)^\t(?:{vex}\s)?([a-z]+)", machine.emit_assembly(module)))


def lowered(intrinsic):
    def emit(context, builder, *args):
        _, lower = intrinsic._defn(None, *[simd.I32X16] * len(args))
        return lower(context, builder, None, args)

    return emit


@pytest.mark.parametrize(
    ("cpu", "name", "count"),
    [
        (M1, "smlal", 8),
        (RASPBERRY_PI_4, "smlal", 8),
        (AVX2, "vpmaddwd", 2),
        (AVX512, "vpmaddwd", 1),
    ],
)
def test_int16_products_are_widening_multiplies(cpu, name, count):
    def emit(context, builder, total, a, b):
        a, b = builder.load(a), builder.load(b)
        return builder.add(total, simd.pair_products(context, builder, a, b))

    found = instructions(cpu, emit, WORDS.as_pointer(), WORDS.as_pointer())
    assert found[name] + found["smull"] == count
    assert not found["mul"] + found["mla"] + found["vpmulld"]


@pytest.mark.parametrize(
    ("cpu", "name", "count"),
    [
        (M1, "sdot", 4),
        (GRAVITON_2, "sdot", 4),
        (RASPBERRY_PI_4, "mla", 8),
        (AVX2, "vpmaddubsw", 2),
        (AVX512, "vpmaddubsw", 1),
        (ALDER_LAKE, "vpdpbusd", 2),
        (ZEN_4, "vpdpbusd", 1),
    ],
)
def test_int8_products_take_the_best_instruction_of_the_cpu(cpu, name, count):
    def emit(context, builder, total, a, b):
        sums = builder.bitcast(total, simd.byte_sums_type(context))
        return builder.bitcast(simd.added_byte_products(context, builder, sums, a, b), WORDS)

    assert instructions(cpu, emit, WORDS, WORDS)[name] == count


@pytest.mark.skipif(simd.CHECKS_BOUNDS, reason="Pointers are then structs.")
def test_arm_squares_the_gaps_between_bytes_with_udot():
    found = instructions(M1, lowered(simd.add_byte_squares), BYTES, BYTES, ir.IntType(64))
    assert found["uabd"] == found["udot"] == 2


@numba.njit
def pair_dots(a, b, out):
    simd.store(out, 0, simd.dot_pairs(simd.load(a, 0), simd.load(b, 0)))


@numba.njit
def byte_dots(rows, centers, offsets, out):
    words, flips = len(rows) // 16, simd.byte_flips()
    for at in range(0, len(centers), 16):
        simd.store(centers, at, simd.load(centers, at) ^ flips)
    rows, centers = simd.pointer_to(rows), simd.pointer_to(centers)
    simd.byte_offsets((rows, words, flips, simd.pointer_to(offsets)))
    simd.add_byte_dots(
        (rows, words, simd.pointer_to(offsets), centers, centers, simd.pointer_to(out))
    )


def drawn(most, shape, dtype, is_extreme):
    values = np.random.default_rng(most).integers(-most, most + 1, shape)
    return (np.sign(values) * most if is_extreme else values).astype(dtype)


@pytest.mark.parametrize("is_extreme", [False, True])
def test_int16_products_are_numpy_s(is_extreme):
    a, b = drawn(32767, (2, 32), np.int16, is_extreme)
    pair_dots(a.view("i4"), b.view("i4"), out := np.empty(16, np.int32))
    np.testing.assert_array_equal(out, (a.astype(int) * b).reshape(16, 2).sum(axis=1))


@pytest.mark.parametrize("is_extreme", [False, True])
def test_int8_products_are_numpy_s(is_extreme):
    rows, centers = (drawn(most, (2, 16, 4), np.int8, is_extreme) for most in (63, 127))
    expected = np.einsum("wrb,wcb->cr", rows.astype(int), centers[:, :8].astype(int))
    tiles = (values.view("i4").ravel() for values in (rows, centers))
    byte_dots(*tiles, np.empty(16, np.int32), out := np.zeros(8 * 16, np.int32))
    np.testing.assert_array_equal(out, expected.ravel())
