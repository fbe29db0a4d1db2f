"""A graph as sparse rows: each vertex's features are its 0/1 row of outgoing edges."""

import re
from typing import Any
from unicodedata import normalize

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from kmx.core.arrays import Array
from kmx.core.errors import InputError, unknown
from kmx.core.wording import counted
from kmx.data.cells import Cells
from kmx.data.readers.delimited import read_delimited
from kmx.data.sheets.edges import Edges, find_edges
from kmx.data.sheets.words import look_alike_notes
from kmx.data.spec import DataSpec

GML_OPENING = re.compile(r"^\s*graph\s*\[", re.MULTILINE)
_COMMENT = re.compile(r"\n[ \t]*[#%](?:[ \t#%].*)?$", re.MULTILINE)  # "#tag" may be a vertex.
_NETWORKX_ATTRIBUTES = re.compile(r" \{.*\}[ \t]*$", re.MULTILINE)


def read_graph(text: str, name: str, spec: DataSpec) -> Cells:
    """GML, or a list of edges."""
    for key in ("id", "columns", "drop", "rows"):
        if getattr(spec, key):
            raise InputError(f"{name} is a graph, which is used whole. Remove `{key}`.", (key,))
    return (_from_gml if GML_OPENING.search(text[: 2**16]) else _from_edges)(text, name, spec)


def adjacency_rows(count: int, sources: Array, targets: Array) -> csr_array:
    edges = csr_array((np.ones(len(sources), bool), (sources, targets)), (count, count))
    return edges.astype(np.uint8)


def _from_edges(text: str, name: str, spec: DataSpec) -> Cells:
    if spec.label is not None:
        raise InputError(
            f"{name} lists edges, so it has no column of classes. Give `labels`, a file with one "
            "class per vertex, the vertices in ascending order.",
            ("label",),
        )
    has_sizes = text.startswith("%%MatrixMarket")  # Their line would pass for an edge.
    text = re.sub(r"\r\n?", "\n", normalize("NFC", text))
    text = _NETWORKX_ATTRIBUTES.sub("", _COMMENT.sub("\n", "\n" + text)[1:])
    text = re.sub(".+", "", text, count=1) if has_sizes else text
    if not text.strip():
        raise InputError(f"{name} holds no edges, so there is nothing to cluster.")
    edges = find_edges(read_delimited(text.encode(), name, spec.sep), spec.header)
    edges.notes += look_alike_notes(edges.vertices)
    return _as_cells(edges, spec.graph == "directed", name)


def _from_gml(text: str, name: str, spec: DataSpec) -> Cells:
    import networkx  # Slow to import, and only GML needs it.

    # Many published files repeat an edge, which networkx allows in a multigraph only.
    try:
        graph = networkx.parse_gml(GML_OPENING.sub(r"\g<0> multigraph 1 ", text, 1), label=None)
    except networkx.NetworkXError as error:
        raise InputError(f"{name} is not valid GML: {error}. Correct it.") from None
    names = [str(keys.get("label", vertex)) for vertex, keys in graph.nodes(data=True)]
    if len(set(names)) < len(names):
        names = [str(vertex) for vertex in graph]
    is_directed = graph.is_directed() if spec.graph is None else spec.graph == "directed"
    if is_directed and not graph.is_directed():
        raise InputError(f"The edges of {name} have no direction. Remove `graph`.", ("graph",))
    has_weights = any(keys.keys() & {"weight", "value"} for *_, keys in graph.edges(data=True))
    notes = ["The edges' weights are not used."] if has_weights else []
    places = {vertex: place for place, vertex in enumerate(graph)}
    ends = np.array([(places[source], places[target]) for source, target in graph.edges()])
    classes = None if spec.label is None else {spec.label: _classes(graph, name, spec.label)}
    return _as_cells(Edges(names, ends, notes), is_directed, name, classes)


def _as_cells(
    edges: Edges, is_directed: bool, name: str, classes: dict[str, list[str]] | None = None
) -> Cells:
    vertices, ends, count = edges.vertices, edges.ends, len(edges.vertices)
    if not len(ends):
        raise InputError(f"{name} holds no edges, so there is nothing to cluster.")
    both_ways = ends if is_directed else np.vstack([ends, ends[:, ::-1]])
    kind = "directed" if is_directed else "undirected"
    size = f"{count:,} vertices and {counted(len(ends), 'edge')}"
    beside = [("vertex", vertices), *(classes or {}).items()]
    return Cells(
        name,
        {at: pa.array(texts) for at, (_, texts) in enumerate(beside, count)},
        [*vertices, *(title for title, _ in beside)],
        adjacency_rows(count, *both_ways.T),
        is_graph=True,
        index=[count],
        label=count + 1 if classes else None,
        categories={count + 1: {}},
        notes=[f"{size}, {kind} (`graph` overrides).", *edges.notes],
    )


def _classes(graph: Any, name: str, label: str) -> list[str]:
    found = dict(graph.nodes(data=label))
    lacking = [vertex for vertex, value in found.items() if value is None]
    if len(lacking) == len(found):
        keys = {key: None for _, keys in graph.nodes(data=True) for key in keys}
        raise unknown("vertex attribute", label, keys, ("label",))
    if lacking:
        raise InputError(f"{name}: vertex {lacking[0]} has no {label!r}. Give every vertex one.")
    return [str(value) for value in found.values()]
