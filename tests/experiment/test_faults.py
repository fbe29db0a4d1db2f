"""Real processes, real signals."""

import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing, suppress

import psutil
import pytest

from kmx.core.errors import InputError
from kmx.store.results import Results
from tests.experiment.helpers import rows_of, run, write

LAB = """
import os, pathlib, signal, time

def shaky(X, k, rng):
    seed = rng.bit_generator.seed_seq.entropy
    if pathlib.Path(__file__).with_name("broken").exists():
        if seed == 1:
            os.kill(os.getpid(), signal.SIGSEGV)
        if seed == 3:
            time.sleep(600)
        if seed == 5:
            raise RuntimeError("no luck")
    return rng.integers(k, size=len(X))
"""
LONG = "dataset: iris\nalgorithm: {name: kmeans, n_init: 40}\nrepeats: 100000\nmetrics: [sse]\n"


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def stored_trials(out):
    with (
        suppress(sqlite3.Error),
        closing(sqlite3.connect(f"file:{out}/trials.sqlite?mode=ro", uri=True)) as store,
    ):
        return store.execute("SELECT count(*) FROM trials").fetchone()[0]
    return 0


def is_gone(process):
    with suppress(psutil.NoSuchProcess):
        return process.status() == psutil.STATUS_ZOMBIE
    return True


@pytest.fixture
def long_run(tmp_path):
    """A `kmx run` on two workers that has stored some trials and has many to go."""
    config = write(tmp_path, LONG)
    run(config, "repeats=2")
    command = [sys.executable, "-m", "kmx", "run", config, "--jobs", "2", "--out", tmp_path / "out"]
    apart = {"start_new_session": True, "creationflags": getattr(subprocess, "CREATE_NO_WINDOW", 0)}
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, **apart) as process:
        try:
            wait_until(lambda: stored_trials(tmp_path / "out") > 20)
            yield process
        finally:
            process.kill()


def press_ctrl_c(process):
    """As in a terminal, the workers get it too."""
    if sys.platform == "win32":  # Only a process on the same console can send it.
        script = (
            "import ctypes; k = ctypes.windll.kernel32; k.FreeConsole(); "
            f"assert k.AttachConsole({process.pid}); k.SetConsoleCtrlHandler(None, True); "
            "assert k.GenerateConsoleCtrlEvent(0, 0)"
        )
        subprocess.run([sys.executable, "-c", script], check=True)
    else:
        os.killpg(process.pid, signal.SIGINT)


@pytest.mark.parametrize("stop", [press_ctrl_c, subprocess.Popen.kill])
def test_a_stopped_run_keeps_its_trials_and_leaves_no_worker(long_run, tmp_path, stop):
    out, children = tmp_path / "out", psutil.Process(long_run.pid).children(recursive=True)
    with pytest.raises(InputError, match="Another run"):
        run(tmp_path / "study.yaml")
    stop(long_run)
    messages = long_run.communicate(timeout=30)[1]
    wait_until(lambda: all(map(is_gone, children)), 30)
    assert "resource_tracker" not in messages
    if stop is press_ctrl_c:
        assert long_run.returncode == 130
        assert "same command again" in messages and "Traceback" not in messages
    assert not (out / "runs.csv").exists() and len(rows_of(out / "outdated")) == 2
    kept = Results.open(out).count("ok")
    assert Results.open(out).count("missing") == 100_000 - kept < 100_000 - 20
    resumed = run(tmp_path / "study.yaml", "repeats=60")
    assert resumed.fitted < 60
    assert resumed.rows == run(tmp_path / "study.yaml", "repeats=60", fresh=True).rows
    assert not (out / "outdated").exists()


def test_a_worker_that_is_killed_costs_no_trial(long_run, tmp_path):
    children = psutil.Process(long_run.pid).children()
    workers = [child for child in children if "popen_loky" in " ".join(child.cmdline())]
    workers[0].kill()
    wait_until(lambda: is_gone(workers[0]))
    before = stored_trials(tmp_path / "out")
    wait_until(lambda: stored_trials(tmp_path / "out") > before + 100)
    assert long_run.poll() is None
    assert Results.open(tmp_path / "out").count("failed") == 0


def test_a_crash_a_hang_and_an_error_each_fail_one_trial(tmp_path, kmx_command):
    write(tmp_path, LAB, "lab.py")
    config = write(tmp_path, "dataset: iris\nalgorithm: lab.py:shaky\nrepeats: 7\ntimeout: 0.5")
    (tmp_path / "broken").touch()
    messages = kmx_command("run", config, "--out", "out", "--jobs", 2, status=1).stderr
    assert [row["status"] for row in rows_of(tmp_path / "out")] == ["ok", "failed"] * 3 + ["ok"]
    end = "exited with status 11" if sys.platform == "win32" else "was killed by SIGSEGV"
    for cause in (
        f"seed 1, failed: Its worker process {end}",
        "seed 3, failed: It ran past the timeout of 0.5 s",
        "seed 5, failed: RuntimeError: no luck",
    ):
        assert cause in messages
    (tmp_path / "broken").unlink()
    again = run(config)
    assert (again.fitted, {row["status"] for row in again.rows}) == (3, {"ok"})


@pytest.mark.parametrize(
    "busy",
    [
        "import kmx.cli.app; kmx.cli.app.app = lambda **_: stop() or time.sleep(60)",
        # As a kernel does, this keeps the main thread from noticing, but lets others run.
        "import kmx.cli.app, hashlib; "
        "kmx.cli.app.app = lambda **_: stop() or hashlib.pbkdf2_hmac('md5', b'', b'', 2**31 - 1)",
    ],
    ids=["waiting", "computing"],
)
def test_a_signal_ends_any_command_quietly(busy):
    # On Windows, os.kill ends a process without a signal.
    send = "signal.raise_signal, [2]" if sys.platform == "win32" else "os.kill, [os.getpid(), 15]"
    stop = f"stop = threading.Timer(0.1, {send}).start"
    script = (
        f"import os, signal, threading, time, kmx.cli.main; {stop}; {busy}; kmx.cli.main.main()"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=30)
    assert (done.returncode, done.stderr) == (130, b"")


def test_code_that_holds_the_interpreter_ends_with_a_killed_run(tmp_path):
    script = """
        import os
        from kmx.experiment.execution.worker import Worker

        def stuck(_):
            yield os.getpid()
            sum(range(10**15))

        stream = Worker(1).stream(stuck)
        print(next(stream), flush=True)
        os._exit(0)
    """
    command = [sys.executable, write(tmp_path, script, "script.py")]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        pid = int(process.stdout.readline())
    with suppress(psutil.NoSuchProcess):
        child = psutil.Process(pid)
        try:
            wait_until(lambda: is_gone(child), 20)
        finally:
            child.kill()


@pytest.mark.parametrize("code", ["EPIPE", "EINVAL", "ENOSPC"])
def test_a_closed_pipe_is_no_fault_on_any_system_but_a_full_disk_is(code):
    script = f"""
import errno, io, sys

class Failing(io.FileIO):
    def write(self, content):
        raise OSError(errno.{code}, "It failed")

io.FileIO = Failing
import kmx.cli.app, kmx.cli.main
kmx.cli.app.app = lambda **_: print("row", flush=True) or sys.exit(7)
kmx.cli.main.main()
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, timeout=60)
    assert b"Check the disk" in done.stderr if code == "ENOSPC" else done.returncode == 7
