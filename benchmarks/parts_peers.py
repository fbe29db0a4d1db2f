"""Lloyd's passes over a folder of Parquet files: python parts_peers.py NAME FOLDER K PASSES

It prints the seconds from opening the files to the centres, and the passes made. A small fit
comes first, so that no start-up is counted. It needs no kmx, so that any Python may run it.
"""

import sys
import time
from collections.abc import Callable
from pathlib import Path

import pandas as pd

WORKERS = 2


def local_cluster():
    from distributed import Client

    loopback = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    return Client(n_workers=WORKERS, threads_per_worker=1, **loopback)


def dask_ml(k: int, passes: int) -> Callable[[Path], int]:
    from dask import dataframe
    from dask_ml.cluster import KMeans

    client = local_cluster()

    def fit(folder: Path) -> int:
        start = pd.read_parquet(min(folder.iterdir()))[:k].to_numpy()
        X = client.persist(dataframe.read_parquet(folder).to_dask_array(lengths=True))
        return KMeans(k, init=start, max_iter=passes, tol=0).fit(X).n_iter_

    return fit


def spark(k: int, passes: int) -> Callable[[Path], int]:
    """It takes no start, so it draws random rows."""
    from pyspark.ml.clustering import KMeans
    from pyspark.ml.feature import VectorAssembler
    from pyspark.sql import SparkSession

    settings = {"spark.driver.host": "127.0.0.1", "spark.driver.bindAddress": "127.0.0.1"}
    settings |= {"spark.ui.enabled": "false", "spark.driver.memory": "8g"}
    session = SparkSession.builder.master(f"local[{WORKERS}]").config(map=settings).getOrCreate()

    def fit(folder: Path) -> int:
        table = session.read.parquet(str(folder))
        rows = VectorAssembler(inputCols=table.columns, outputCol="features").transform(table)
        method = KMeans(k=k, maxIter=passes, tol=0, initMode="random", seed=0)
        return method.fit(rows.select("features")).summary.numIter

    return fit


if __name__ == "__main__":
    name, folder, k, passes = sys.argv[1:]
    fit = {"dask-ml": dask_ml, "Spark MLlib": spark}[name](int(k), int(passes))
    fit(Path(folder).with_name("warm-up"))
    began = time.perf_counter()
    made = fit(Path(folder))
    print(time.perf_counter() - began, made)
