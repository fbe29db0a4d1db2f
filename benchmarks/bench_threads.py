"""What a second thread gains in Lloyd's algorithm, and an estimate for 8 to 64 cores.

For the estimate, one core does the tasks that are planned for many, and times each. A phase then
lasts as long as its longest task, or as an even share of all. To that come the work between phases
and in Python, and the measured costs of a barrier and of waking a thread, once for each thread.
It assumes that memory keeps up, so it is an upper limit.
"""

import time
from argparse import Namespace
from dataclasses import astuple, dataclass
from functools import partial
from typing import Any
from unittest.mock import patch

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import intrinsic

import kmx
from benchmarks.bench_kmeans import workloads
from benchmarks.kmeans_race import draw_start
from benchmarks.timing import geometric_mean, least_seconds, print_header, print_row
from kmx.algorithms.lloyd import lloyd
from kmx.kernels.dense.passes import _do_task, _start_next_phase
from kmx.kernels.simd import I64Ptr, entry, inline_helper, struct
from kmx.kernels.task_queue import (
    _STAMP,
    _STATUS,
    _TASKS,
    ROUNDS,
    new_queue,
    pause,
    run_tasks,
    run_until_paused,
    start_phase,
)
from kmx.kernels.threads import _MIN_STEP
from kmx.rows.dense import DenseRows

CORES, EMPTY_PHASES, LEAST_SECONDS = (2, 8, 16, 32, 64), 100_000, 2e-3


@dataclass
class Parts:
    """Seconds of a fit that one core does alone, and that all share; barriers; threads woken."""

    serial: float = 0
    shared: float = 0
    barriers: int = 0
    wakes: int = 0


@struct
class EmptyJob:
    queue: I64Ptr
    phases: int
    threads: int


@inline_helper
def _short_task(job: EmptyJob, scratch: int, task: int, tasks: int) -> int:
    """Long enough that each thread does one."""
    began = _ticks()
    while _ticks() < began + 2000:
        pass
    return 0


@inline_helper
def _next_empty_phase(job: EmptyJob) -> None:
    job.queue[ROUNDS] += 1
    if job.queue[ROUNDS] > job.phases:
        return pause(job.queue, 0, 1)
    return start_phase(job.queue, 0, job.threads)


@entry
def _run_empty(job: EmptyJob, scratch: int, thread: int, starts_phase: bool) -> int:
    return run_tasks(job, scratch, thread, starts_phase, _short_task, _next_empty_phase)


@intrinsic
def _ticks(_: Any) -> Any:
    def lower(context: Any, builder: Any, *_: Any) -> Any:
        kind = ir.FunctionType(ir.IntType(64), [])
        return builder.call(builder.module.declare_intrinsic("llvm.readcyclecounter", (), kind), [])

    return types.int64(), lower


@entry
def _time_tasks(fit: Any, scratch: Any) -> tuple[int, int, int, int]:
    """Ticks in all, on one core alone and on all cores at once; and the number of phases."""
    first, serial, shared, phases = _ticks(), 0, 0, 0
    fit.queue[_STATUS] = 0
    while not fit.queue[_STATUS]:
        began = _ticks()
        _start_next_phase(fit)
        serial, total, longest = serial + _ticks() - began, 0, 0
        tasks = 0 if fit.queue[_STATUS] else fit.queue[_STAMP] & _TASKS
        for task in range(tasks):
            began = _ticks()
            _do_task(fit, scratch, task, tasks)
            ticks = _ticks() - began
            total, longest = total + ticks, max(longest, ticks)
        serial += total if tasks == 1 else 0
        shared += max(longest, total // fit.threads) if tasks > 1 else 0
        phases += 1
    return _ticks() - first, serial, shared, phases


def empty_seconds(phases: int) -> float:
    """What two threads take beyond one, for phases in which each does one short task."""

    def run(threads: int) -> None:
        job = EmptyJob(new_queue(threads), phases, threads)
        run_until_paused(_run_empty, job, [0] * threads, lambda *_: None)

    return least_seconds(partial(run, 2)) - least_seconds(partial(run, 1))


def time_parts(X: np.ndarray, start: np.ndarray, cores: int) -> Parts:
    rows, parts = DenseRows(X), Parts()
    sharing = max(min(cores, rows.n * (rows.d + 8) // _MIN_STEP), 1)
    parts.shared, parts.wakes = least_seconds(lambda: rows.quantized, 0, 1) / sharing, sharing - 1

    def run(_: Any, fit: Any, scratches: list[Any], __: Any) -> int:
        began = time.perf_counter()
        ticks, serial, shared, phases = _time_tasks(fit, scratches[0])
        tick = (time.perf_counter() - began) / ticks
        parts.serial -= tick * (ticks - serial)
        parts.shared += tick * shared
        parts.barriers += phases * (fit.threads - 1)
        parts.wakes += fit.threads - 1
        return fit.queue.item(_STATUS)

    rows.threads = cores
    with patch("kmx.rows.dense_steps.run_until_paused", run):
        whole = least_seconds(partial(lloyd, rows, start), 0, 1)
    parts.serial += whole
    return parts


def main(options: Namespace) -> None:
    barrier, wake = empty_seconds(EMPTY_PHASES) / EMPTY_PHASES, empty_seconds(200)
    wake = max(wake - 200 * barrier, 0)
    print(
        f"\nA barrier of two threads takes {1e6 * barrier:.2f} µs; waking one, {1e6 * wake:.0f} µs."
    )
    estimates = [f"Estimate, {cores} cores" for cores in CORES]
    print_header(
        "Lloyd's gain over one thread. Targets for two: 1.5 from 2 ms, and 1.75 in geometric mean",
        ["Workload", "One thread, ms", "Two threads, measured", "Serial share", *estimates],
    )
    gains = []
    for name, (make, k, _) in workloads(options.mnist).items():
        if options.only not in name:
            continue
        start = draw_start(X := make(), k)
        fit = partial(kmx.cluster, X, k, "kmeans", init=start)
        turns = [[least_seconds(partial(fit, threads=t), 0.1, 1) for t in (1, 2)] for _ in range(5)]
        one, two = np.min(turns, axis=0).tolist()
        if one >= LEAST_SECONDS:
            parts = np.array([
                np.min([astuple(time_parts(X, start, cores)) for _ in range(3)], axis=0)
                for cores in CORES
            ])  # fmt: skip
            gains.append(one / two)
            estimated = (one / (parts @ [1, 1, barrier, wake])).tolist()
            print_row(name, 1e3 * one, one / two, f"{parts[0, 0] / one:.1%}", *estimated)
    if gains:
        print_row("geometric mean", "", geometric_mean(gains), *[""] * (len(CORES) + 1))
