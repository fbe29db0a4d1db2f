"""`kmx cluster`."""

import shutil
from contextlib import ExitStack, closing
from pathlib import Path
from typing import Annotated
from uuid import NAMESPACE_URL, uuid5

import typer

from kmx.cli import data_options as data
from kmx.cli.compile import LLOYD, SEARCH, SEEDING, SILHOUETTE, compiling_ahead
from kmx.cli.data_options import option


@compiling_ahead(LLOYD, SEARCH, SILHOUETTE, SEEDING)
def command(
    context: typer.Context,
    files: data.Files,
    k: Annotated[
        str, typer.Option("-k", "--k", metavar="K", help="A number, auto, or a range such as 2-15.")
    ] = "auto",
    algorithm: Annotated[
        str | None, option("NAME", "One of `kmx list algorithms`. [default: kmeans-search]")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="A parameter of the algorithm."),
    ] = None,
    out: Annotated[
        Path | None, option("DIR", "Where to write. [default: results/FILE-clusters]")
    ] = None,
    out_sep: data.OutSep = None,
    scale: Annotated[
        str, typer.Option(metavar="HOW", help="auto, none, zscore, minmax or log.")
    ] = "auto",
    categories: Annotated[
        str | None, option("HOW", "auto; use, to cluster by them; or describe.")
    ] = None,
    text: Annotated[str | None, option("COLUMN", "Cluster the documents in this column.")] = None,
    weight: Annotated[str | None, option("COLUMN", "How much each row counts.")] = None,
    label: Annotated[str | None, option("COLUMN", "Known classes, to compare with.")] = None,
    labels: Annotated[str | None, option("FILE", "The same from a file, one per row.")] = None,
    id: Annotated[str | None, option("COLUMN", "The column that names the rows.")] = None,
    columns: Annotated[list[str] | None, option("A,B", "Use these columns only.")] = None,
    drop: Annotated[list[str] | None, option("A,B", "Leave these columns out.")] = None,
    missing: data.Missing = None,
    below_limit: data.BelowLimit = None,
    words: data.Words = None,
    gaps: data.Gaps = None,
    percent: Annotated[str | None, option("HOW", "fraction, for 12% as 0.12; or points.")] = None,
    rows: data.Rows = None,
    sheet: data.Sheet = None,
    header: data.Header = None,
    encoding: data.Encoding = None,
    sep: data.Sep = None,
    decimal: data.Decimal = None,
    graph: Annotated[
        str | None, option("KIND", "FILE lists edges: undirected or directed.")
    ] = None,
    sha256: Annotated[str | None, option("SUM", "The checksum, if FILE is a URL.")] = None,
    memory: data.Memory = None,
    scheduler: Annotated[
        str | None, option("ADDRESS", "Let this Dask scheduler's workers read and fit.")
    ] = None,
    seed: Annotated[int, typer.Option(min=0, metavar="N", help="The first random seed.")] = 0,
) -> None:
    """Cluster the rows of one file, with no config."""
    from kmx.cli.console import say
    from kmx.cli.progress import showing_progress
    from kmx.cli.segments import print_result
    from kmx.core.cache import cache_folder
    from kmx.segmentation import output
    from kmx.segmentation.assignments import separator
    from kmx.segmentation.options import parse_k, parse_params
    from kmx.segmentation.run import find_clusters
    from kmx.segmentation.sheet import sheet_spec

    with data.speaking_of_options() as tell, ExitStack() as stack:
        file, keys = data.source_and_keys(context.params)
        wanted, params, out_sep = parse_k(k), parse_params(settings or []), separator(out_sep)
        spec = sheet_spec(file, keys)
        folder = out or Path("results", f"{spec.title}-clusters")
        output.require_free(folder, spec)
        client = None
        if scheduler:
            from kmx.experiment.execution.dask_cluster import DaskCluster

            client = stack.enter_context(closing(DaskCluster(scheduler, say))).client
        stack.enter_context(showing_progress())
        checkpoints = (
            cache_folder() / "checkpoints" / uuid5(NAMESPACE_URL, str(folder.resolve())).hex
        )
        found = find_clusters(file, spec, wanted, algorithm, params, seed, client, checkpoints)
        notes = output.write(folder, found, out_sep)
        shutil.rmtree(checkpoints, ignore_errors=True)
    print_result(found)
    tell(*notes)
