"""A real Dask scheduler and two worker processes, on the loopback address."""

import multiprocessing
import os
import re
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import kmx
from kmx.core.cache import cache_folder
from kmx.core.errors import InputError
from kmx.core.progress import listening
from kmx.experiment.config.reading import read_config
from kmx.experiment.execution.dask_cluster import DaskCluster
from kmx.experiment.plan import checked_plan
from kmx.experiment.run import run_plan
from tests.experiment.helpers import rows_of, run, too_wide_to_be_dense, write

distributed = pytest.importorskip("distributed")

LOOPBACK = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
LAB = """
import time

def slow(X, k, rng):
    time.sleep(0.02)
    return rng.integers(k, size=len(X))
"""
CONFIG = """
datasets: [iris, {name: wine, scale: zscore}]
algorithms: [kmeans++, "lab.py:slow"]
repeats: 10
"""


@pytest.fixture(scope="module")
def cluster():
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **LOOPBACK) as running:
        yield running


def test_dasks_memory_manager_leaves_each_worker_its_copy(cluster):
    far = DaskCluster(cluster.scheduler_address, print)
    with far.client as client:
        client.wait_for_workers(2)
        futures, plain = far._broadcast(kmx.load("iris")), client.scatter(b"?", broadcast=True)
        for _ in range(2):  # A second round, so that the first one's drops have all been made.
            client.replicate(plain)
            while len(client.who_has([plain])[plain.key]) > 1:
                client.amm.run_once()
        assert len(client.who_has(futures[:1])[futures[0].key]) == 2


def test_a_cluster_gives_the_local_results_though_a_worker_is_lost(cluster, tmp_path):
    write(tmp_path, LAB, "lab.py")
    config = write(tmp_path, CONFIG)
    local, plan = run(config).rows, checked_plan(read_config(config))
    (tmp_path / "lab.py").unlink()  # The workers must not need the file.

    worker = cluster.workers[0].process.process
    with listening(lambda *_: worker.is_alive() and worker._process.kill()):
        run_plan(plan, tmp_path / "far", scheduler=cluster.scheduler_address)
    assert not worker.is_alive()
    assert rows_of(tmp_path / "far") == local


def test_a_task_that_dask_gives_up_on_is_run_again(cluster, tmp_path, monkeypatch):
    submit, cancelled = DaskCluster.submit, []

    def submit_and_cancel_the_first(self, job):
        future = submit(self, job)
        if not cancelled:
            cancelled.append(future.cancel())
        return future

    config = write(tmp_path, "dataset: iris\nalgorithm: kmeans")
    local = run(config).rows
    monkeypatch.setattr(DaskCluster, "submit", submit_and_cancel_the_first)
    assert run(config, scheduler=cluster.scheduler_address, fresh=True).rows == local
    assert cancelled


def test_sparse_rows_reach_the_workers_as_they_are(cluster):
    config = {"dataset": {"name": too_wide_to_be_dense(), "k": 3}, "algorithm": "kmeans++"}
    far = kmx.run(config, scheduler=cluster.scheduler_address).runs
    assert list(far.sse) == list(kmx.run(config, jobs=1).runs.sse)


def test_other_versions_on_the_workers_are_refused(cluster, tmp_path, monkeypatch):
    from kmx.experiment.execution.environment import environment

    config = write(tmp_path, "dataset: iris\nalgorithm: kmeans")
    earlier = run(config).rows
    monkeypatch.setitem(environment()["versions"], "numpy", "0.1")
    with pytest.raises(InputError, match="Version mismatch: numpy"):
        run(config, scheduler=cluster.scheduler_address, fresh=True)
    assert rows_of(tmp_path / "out") == earlier


def test_the_threads_of_one_worker_fit_in_processes_of_their_own(tmp_path):
    config = write(tmp_path, "dataset: iris\nalgorithm: kmeans\nrepeats: 4")
    local = run(config).rows
    with distributed.LocalCluster(n_workers=1, threads_per_worker=2, **LOOPBACK) as threaded:
        assert run(config, scheduler=threaded.scheduler_address, fresh=True).rows == local
        with distributed.Client(threaded) as client:
            [children] = client.run(lambda: len(multiprocessing.active_children())).values()
    assert children


ONE_NODE = """
hostname() { echo 127.0.0.1; }
srun() { shift 2; exec "$@"; }
SLURM_JOB_ID=$$ SLURM_CPUS_PER_TASK=2
"""
STRANGER = """
connect="from distributed import Client; Client('$address', timeout=2).close()"
python -c "$connect"
env -u DASK_DISTRIBUTED__COMM__TLS__CLIENT__CERT python -c "$connect" || echo No key, no entry.
"""


@pytest.mark.skipif(sys.platform == "win32", reason="The script is for SLURM.")
@pytest.mark.skipif(not shutil.which("openssl"), reason="needs openssl")
def test_the_documented_script_gives_the_local_results(tmp_path):
    page = (Path(__file__).parents[2] / "docs" / "scaling.md").read_text(encoding="utf-8")
    script = "".join(re.findall(r"```bash\n(.*?)```", page, re.DOTALL))
    local = run(write(tmp_path, "datasets: [iris, wine]\nalgorithm: kmeans")).rows
    places = {"HOME": tmp_path, "KMX_CACHE_DIR": cache_folder()}
    places["PATH"] = f"{Path(sys.executable).parent}:{os.environ['PATH']}"
    done = subprocess.run(
        ["bash", "-ec", ONE_NODE + script + STRANGER],
        cwd=tmp_path,
        env=os.environ | places,
        capture_output=True,
        text=True,
        timeout=120,
    )
    assert "No key, no entry" in done.stdout, done.stderr
    assert rows_of(tmp_path / "results" / "study") == local
