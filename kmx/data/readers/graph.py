"""A graph as a table: each vertex's features are its 0/1 row of outgoing edges."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from kmx.core.arrays import Array
from kmx.core.errors import InputError, Refused, unknown
from kmx.core.wording import counted
from kmx.data.dataset import Dataset
from kmx.data.readers.edges import Edges, read_edges
from kmx.data.spec import DataSpec
from kmx.data.words import look_alike_notes

MAX_VERTICES = 10_000

_GML_OPENING = re.compile(r"^\s*graph\s*\[", re.MULTILINE)
_GML_NODE = re.compile(r"\bnode\s*\[")


def is_gml(text: str) -> bool:
    return bool(_GML_OPENING.search(text[: 2**16]))


def read_graph(text: str, name: str, spec: DataSpec) -> Dataset:
    """GML, or a list of edges."""
    for key in ("id", "columns", "drop", "rows"):
        if getattr(spec, key):
            raise InputError(f"{name} is a graph, which is used whole. Remove `{key}`.", (key,))
    return _from_gml(text, name, spec) if is_gml(text) else _from_edges(text, name, spec)


def check_vertex_count(count: int, name: str) -> None:
    if count > MAX_VERTICES:
        raise Refused(
            f"{name} has more than {MAX_VERTICES:,} vertices, which is the limit: each vertex gets "
            "a column for every other, so memory grows as the square. Use a method made for "
            "sparse graphs, such as networkx's louvain_communities, or cluster an embedding, such "
            "as scikit-learn's SpectralEmbedding."
        )


def adjacency_rows(count: int, sources: Array, targets: Array) -> Array:
    values = np.zeros((count, count), np.uint8)
    values[sources, targets] = 1
    return values


def _from_edges(text: str, name: str, spec: DataSpec) -> Dataset:
    if spec.label is not None:
        raise InputError(
            f"{name} lists edges, so it has no column of classes. Give `labels`, a file with one "
            "class per vertex, the vertices in ascending order.",
            ("label",),
        )
    size = 2**19
    while 2 * size < len(text):  # Growing samples, so that a huge graph is refused early.
        sample = text[: text.rfind("\n", 0, size) + 1]
        check_vertex_count(len(read_edges(sample, name, spec).vertices), name)
        size *= 4
    edges = read_edges(text, name, spec)
    check_vertex_count(len(edges.vertices), name)
    edges.notes += look_alike_notes(edges.vertices)
    return _as_rows(edges, spec.graph == "directed", name)


def _from_gml(text: str, name: str, spec: DataSpec) -> Dataset:
    check_vertex_count(len(_GML_NODE.findall(text)), name)  # Parsing a large file takes minutes.
    import networkx

    # Many published files repeat an edge, which networkx allows in a multigraph only.
    try:
        graph = networkx.parse_gml(_GML_OPENING.sub(r"\g<0> multigraph 1 ", text, 1), label=None)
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
    data = _as_rows(Edges(names, ends, notes), is_directed, name)
    return data if spec.label is None else replace(data, y=_classes(graph, name, spec.label))


def _as_rows(edges: Edges, is_directed: bool, name: str) -> Dataset:
    vertices, ends = edges.vertices, edges.ends
    if not len(ends):
        raise InputError(f"{name} holds no edges, so there is nothing to cluster.")
    both_ways = ends if is_directed else np.vstack([ends, ends[:, ::-1]])
    values = adjacency_rows(len(vertices), *both_ways.T)
    kind = "directed" if is_directed else "undirected"
    size = f"{len(vertices):,} vertices and {counted(len(ends), 'edge')}"
    notes = [f"{size}, {kind} (`graph` overrides).", *edges.notes]
    return Dataset(values, vertices, ids=vertices, notes=notes)


def _classes(graph: Any, name: str, label: str) -> Array:
    found = dict(graph.nodes(data=label))
    lacking = [vertex for vertex, value in found.items() if value is None]
    if len(lacking) == len(found):
        keys = {key: None for _, keys in graph.nodes(data=True) for key in keys}
        raise unknown("vertex attribute", label, keys, ("label",))
    if lacking:
        raise InputError(f"{name}: vertex {lacking[0]} has no {label!r}. Give every vertex one.")
    return np.array([str(value) for value in found.values()])
