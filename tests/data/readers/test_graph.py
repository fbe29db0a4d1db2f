import networkx
import numpy as np
import pytest

import kmx
from kmx.core.errors import InputError

KARATE = networkx.karate_club_graph()
ROWS = networkx.to_numpy_array(KARATE, weight=None)
PATH = [[0, 1, 0], [1, 0, 1], [0, 1, 0]]


@pytest.fixture
def read(tmp_path):
    def read(text, name="g.edges", **keys):
        (tmp_path / name).write_bytes(text.encode())
        return kmx.load(tmp_path / name, **keys)

    return read


def test_bundled_karate_club_is_networkxs():
    data = kmx.load("karate")
    assert (data.X == ROWS).all()
    assert data.y.tolist() == [club for _, club in KARATE.nodes(data="club")]
    assert (data.k, data.ids[-1]) == (2, "34")


@pytest.mark.parametrize("data", [True, False, ["weight"]])
def test_edge_lists_as_networkx_writes_them(read, data):
    assert (read("\n".join(networkx.generate_edgelist(KARATE, data=data))).X == ROWS).all()


@pytest.mark.parametrize(
    ("text", "ids"),
    [
        ("2 10\n1 2\n", ["1", "2", "10"]),
        ("# Nodes: 3, Edges: 2\n# FromNodeId\tToNodeId\n1\t2\n2\t3\n", ["1", "2", "3"]),
        ("% sym unweighted\n1 2\n\n2 1\n2 3", ["1", "2", "3"]),
        ("Friends\r\n\r\nu;v;w\r\n1;2;0,5\r\n2;3;1,5\r\n", ["1", "2", "3"]),
        ("Id,Target,Source,Type\n0,a,b,x\n1,b,c,x\n", ["a", "b", "c"]),
        (",u,v\n0,5,6\n1,6,7\n", ["5", "6", "7"]),
        ('person,friend\nAnn Lee,"Bo, Jr"\n"Bo, Jr",Cy\n', ["Ann Lee", "Bo, Jr", "Cy"]),
        ("%%MatrixMarket matrix coordinate\n3 3 2\n1 2 5\n2 3 5\n", ["1", "2", "3"]),
        ("1,,2\n2,,3\n", ["1", "2", "3"]),
        ("from,to\nAnn,Bo Li\nBo\xa0Li,Cy\n", ["Ann", "Bo Li", "Cy"]),
        ("1 2 0,5\n2 3 0,5\n", ["1", "2", "3"]),
        ("1,2.0\n2,3.0\n", ["1", "2", "3"]),
        ("#a,#b\n#b,#c\n", ["#a", "#b", "#c"]),
    ],
)
def test_edge_lists_as_people_save_them(read, text, ids):
    data = read(text, "g.csv", graph="undirected")
    assert (data.X.tolist(), data.ids) == (PATH, ids)


def test_a_first_edge_that_stands_alone_is_reported_and_can_be_kept(read):
    text = "x,y\na,b\nb,c\n"
    assert "Left out row 1" in read(text).notes[1]
    assert read(text, header=0).ids == ["a", "b", "c", "x", "y"]


def test_an_accent_typed_two_ways_is_one_vertex_and_other_near_misses_are_reported(read):
    data = read("from,to\nZo\u00e9,Ann\nZoe\u0301,ANN\n")
    assert data.ids == ["ANN", "Ann", "Zo\u00e9"]
    assert "'ANN' and 'Ann'" in data.notes[-1]


def test_direction(read):
    assert read("1 2\n2 3\n", graph="directed").X.tolist() == np.triu(PATH).tolist()
    gml = "\n".join(networkx.generate_gml(networkx.path_graph(3, networkx.DiGraph)))
    assert read(gml, "g.txt").X.tolist() == np.triu(PATH).tolist()
    assert read(gml, graph="undirected").X.tolist() == PATH


def test_gml_with_repeated_edges_no_labels_and_a_lone_vertex(read):
    nodes = "".join(f'node [ id {i} team "é{i % 2}" ]\n' for i in (7, 8, 9))
    edges = "edge [ source 7 target 8 ]\n" * 2
    data = read(f'Creator "me"\ngraph\n[\n{nodes}{edges}]', "g.gml", label="team")
    assert data.X.tolist() == [[0, 1, 0], [1, 0, 0], [0, 0, 0]]
    assert (data.ids, data.y.tolist()) == (["7", "8", "9"], ["é1", "é0", "é1"])


@pytest.mark.parametrize(
    ("text", "keys", "message"),
    [
        ("1 2\n3\n2 3\n", {}, "row 2: expected the two ends"),
        ("1 2\n2 3\n3 4 5\n", {}, "row 3: expected the two ends"),
        ("1 2 3 4\n1 2\n2 3\n", {}, "row 1: expected the two ends"),
        ("0,1,0,0\n1,0,1,0\n0,1,0,1\n0,0,1,0\n", {}, "adjacency matrix"),
        ("from,to\n1,2\n3,NA\n3,4\n", {}, "row 3: expected the number of a vertex.*'NA'"),
        ("# nothing\n", {}, "no edges"),
        ("1 2\n", {"label": "club"}, "`labels`"),
        ("1 2\n", {"rows": 1}, "Remove `rows`"),
        ("graph [ node [ id 1 ] edge [ source 1 target 2 ] ]", {}, "undefined target 2"),
        ("graph [ node [ id 1 ", {}, "not valid GML"),
        ("graph [ node [ id 1 club 1 ] edge [ source 1 target 1 ] ]", {"label": "clb"}, "'club'"),
    ],
)
def test_faults_are_named(read, text, keys, message):
    with pytest.raises(InputError, match=message):
        read(text, **keys)


def test_a_large_graph_stays_sparse(read):
    data = read("".join(f"{at} {at + 1}\n" for at in range(50_000)), sparse=True)
    assert (data.X.shape, data.X.nnz) == ((50_001, 50_001), 100_000)
    assert data.X[[7]].indices.tolist() == [6, 8]
