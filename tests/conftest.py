import signal
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=40, database=None)
settings.load_profile("seeded")

# A shell starts a background job with Ctrl-C ignored, and some tests send it.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session")
def cases():
    """The folder of small awkward inputs."""
    return Path(__file__).parent / "cases"


@pytest.fixture
def kmx_command(tmp_path):
    """Run `kmx ARGUMENTS` as a real process in an empty folder, and check its exit status."""

    def run(*arguments, status=0):
        command = [sys.executable, "-m", "kmx", *map(str, arguments)]
        done = subprocess.run(command, cwd=tmp_path, capture_output=True, encoding="utf-8")
        assert done.returncode == status, done.stderr
        assert "Traceback" not in done.stderr
        return done

    return run


@pytest.fixture(scope="session")
def dask_workers():
    """A scheduler on the loopback address, and a `dask worker` process. `start()` adds another."""
    distributed, processes = pytest.importorskip("distributed"), []
    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    options = ["--host", "127.0.0.1", "--nthreads", "1", "--no-nanny", "--no-dashboard"]

    def start():
        command = [sys.executable, "-m", "dask", "worker", cluster.scheduler_address, *options]
        command += ["--dashboard-address", "127.0.0.1:0"]
        processes.append(subprocess.Popen(command, stderr=subprocess.DEVNULL))
        return processes[-1]

    with distributed.LocalCluster(n_workers=0, protocol="tcp", **loopback) as cluster:
        start()
        yield SimpleNamespace(address=cluster.scheduler_address, start=start)
        for process in processes:
            process.kill()
            process.wait()
