import gzip

import numpy as np
import pandas as pd
import pytest
from scipy import sparse

import kmx
from kmx.data.pieces import cut
from kmx.data.source import Source
from kmx.data.spec import DataSpec
from tests import reference

N = 12_000
RNG = np.random.default_rng(0)
X = (RNG.normal(size=(N, 4)) + 3 * RNG.normal(size=(5, 4))[np.arange(N) % 5]).round(3)
TABLE = pd.DataFrame(X, columns=list("abcd")).assign(label=np.arange(N) % 5)
NOTES = np.resize(["plain", 'two\nlines, "quoted"', "Zoë"], N)


@pytest.fixture(autouse=True)
def small_limits(monkeypatch):
    monkeypatch.setattr("kmx.data.parts.READER_BYTES", 1e5)
    monkeypatch.setattr("kmx.data.pieces._WHOLE_GROUP_ROWS", 6000)
    monkeypatch.setattr("kmx.data.parts.part_bytes", lambda *_: 7e4)


def save(kind, folder):
    """TABLE, or X, as people save it."""
    path = folder / f"t.{kind}"
    if kind.startswith("folder"):
        path.mkdir()
        for at, rows in enumerate(np.split(np.arange(N), [0, 5000, 5000, 5001]), 8):
            part = TABLE.iloc[rows, :: -1 if at == 12 else 1]
            file = path / f"p{at}.{kind[7:]}"
            part.to_parquet(file) if "parquet" in kind else part.to_csv(file, index=False)
    elif kind == "npy":
        np.save(path, np.asfortranarray(X))
    elif kind.endswith("parquet"):
        TABLE.assign(note=NOTES).to_parquet(path, row_group_size=700 if "small" in kind else None)
    elif kind == "german.csv":
        text = TABLE.to_csv(index=False, sep=";", decimal=",", lineterminator="\r\n")
        path.write_bytes(f"Größen\r\n\r\n{text}\r\nQuelle: eigene Zählung".encode("cp1252"))
    elif kind == "bare.txt":
        np.savetxt(path, X, "%.3f")
    else:
        text = TABLE.assign(note=NOTES).to_csv(index=False).encode()
        path.write_bytes(gzip.compress(text) if kind.endswith("gz") else text)
    return path


@pytest.mark.parametrize(
    "kind",
    [
        "parquet",
        "small.parquet",
        "npy",
        "csv",
        "csv.gz",
        "german.csv",
        "bare.txt",
        "folder.parquet",
        "folder.csv",
    ],
)
def test_any_file_gives_the_same_rows_in_parts_as_whole(kind, tmp_path):
    path = save(kind, tmp_path)
    whole, parts = kmx.load(path), kmx.load(path, memory="1MB")
    assert parts.is_in_parts and len(parts.rows.parts) > 4 and not whole.is_in_parts
    np.testing.assert_array_equal(whole.X, X)
    np.testing.assert_array_equal(parts.rows.take(slice(None)), X)
    np.testing.assert_array_equal(parts.y, whole.y)
    found = kmx.cluster(parts, 7, init="first", max_iter=2)
    np.testing.assert_array_equal(found.labels, reference.lloyd(X, X[:7], 2).labels)


@pytest.mark.parametrize("kind", ["parquet", "csv.gz"])
def test_pieces_can_be_read_in_any_order(kind, tmp_path):
    path = save(kind, tmp_path)
    pieces = cut(Source(path, path.name), DataSpec(path=path), [], 1e5)
    assert sum(piece.count for piece in pieces) == N
    for piece in (pieces[at] for at in (2, 3, 1, 1, -1, 0)):
        cells = piece()
        rows = cells.row_numbers - (1 if kind == "parquet" else 2)
        assert len(rows) == piece.count
        np.testing.assert_array_equal(np.asarray(cells.columns[0]).astype(float), X[rows, 0])


@pytest.mark.parametrize("scale", ["zscore", "minmax"])
@pytest.mark.parametrize("missing", ["mean", "drop", "zero"])
def test_asked_scaling_and_means_come_from_all_rows(scale, missing, tmp_path, monkeypatch):
    monkeypatch.setattr("kmx.data.parts.SAMPLE_ROWS", 1000)
    table = TABLE.assign(b=TABLE.b.mask((TABLE.index % 7 == 0) | (TABLE.index < 3000)))
    table.to_parquet(path := tmp_path / "t.parquet")
    whole = kmx.load(path, scale=scale, missing=missing)
    parts = kmx.load(path, scale=scale, missing=missing, memory="1MB")
    np.testing.assert_allclose(parts.rows.take(slice(None)), whole.X, atol=1e-12)
    np.testing.assert_array_equal(parts.y, whole.y)


@pytest.mark.parametrize("memory", [None, "1MB"])
def test_a_fault_is_named_by_its_file_and_row(memory, tmp_path, monkeypatch):
    monkeypatch.setattr("kmx.data.parts.SAMPLE_ROWS", 1000)
    folder = save("folder.csv", tmp_path)
    lines = (file := folder / "p12.csv").read_text().splitlines()
    for line, message in [
        ("1,2,oops,4,5", r"p12.csv, row 6001, column 'c': expected a number, found 'oops'"),
        ("1,2,3,4,5,6", r"p12.csv, row 6001: found 6 values"),
        ('1,2,3,4,"5', r"p12.csv, row 6001: a quotation mark"),
    ]:
        file.write_text("\n".join([*lines[:6000], line, *lines[6000:]]))
        with pytest.raises(kmx.InputError, match=message):
            kmx.load(folder, memory=memory)
    TABLE.drop(columns="c").to_csv(file, index=False)
    with pytest.raises(kmx.InputError, match=r"p12\.csv has the column 'c'"):
        kmx.load(folder, memory=memory)
    damaged = save("folder.parquet", tmp_path) / "p9.parquet"
    damaged.write_bytes(damaged.read_bytes()[:-20])
    with pytest.raises(kmx.InputError, match=r"Cannot read t.folder.parquet/p9\.parquet"):
        kmx.load(damaged.parent, memory=memory)


def test_a_glob_chooses_among_files(tmp_path):
    folder = save("folder.csv", tmp_path)
    np.save(folder / "other.npy", X)
    with pytest.raises(kmx.InputError, match=r"holds \.csv and \.npy files"):
        kmx.load(folder)
    with pytest.raises(kmx.InputError, match="There is no Parquet, CSV or NPY file"):
        kmx.load(folder / "*.parquet")
    np.testing.assert_array_equal(kmx.load(f"{folder}/p1?.csv").X, X[5000:])
    data = {"path": str(folder), "files": ["p11.csv", "p9.csv"]}
    np.testing.assert_array_equal(kmx.load(folder, files=data["files"]).X, X[np.r_[5000, :5000]])
    run = kmx.run({"dataset": data, "algorithm": "kmeans", "k": 1, "repeats": 1}, jobs=1)
    assert run.runs.sse[0] == pytest.approx(5001 * X[:5001].var(axis=0).sum())
    for files, problem in [(["none.csv"], "none.csv"), (["../t.csv"], "t.csv")]:
        with pytest.raises(kmx.InputError, match=problem):
            kmx.load(folder, files=files)
    with pytest.raises(kmx.InputError, match="not in"):
        kmx.load(folder, files=[str(tmp_path.parent)])
    first = kmx.load(f"{folder}/*.csv", memory="1MB", rows=6000).rows
    np.testing.assert_array_equal(first.take(slice(None)), X[:6000])


def test_an_empty_file_of_plain_numbers_is_passed_over(tmp_path):
    for name, rows in {"a": slice(5000), "b": slice(0), "c": slice(5000, None)}.items():
        TABLE.iloc[rows, :4].to_parquet(tmp_path / f"{name}.parquet", index=False)
    np.testing.assert_array_equal(kmx.load(tmp_path, memory="1MB").rows.take(slice(None)), X)


@pytest.mark.parametrize("memory", [None, "1MB"])
@pytest.mark.parametrize("dtype", ["float16", "int8"])
@pytest.mark.parametrize("kind", ["npy", "parquet"])
def test_narrow_vectors_get_no_wider_copy(kind, dtype, memory, tmp_path):
    values = np.tile(X, 4).astype(dtype)
    for at, own in enumerate(np.split(values, 2)):
        file, frame = tmp_path / f"{at}.{kind}", pd.DataFrame({"vector": list(own)})
        np.save(file, own) if kind == "npy" else frame.to_parquet(file)
    rows = kmx.load(tmp_path, memory=memory).rows
    np.testing.assert_array_equal(rows.take(slice(None)), values)
    held = [part.load() for part in rows.parts] if memory else [rows]
    assert sum(own.nbytes for own in held) == values.nbytes


@pytest.mark.parametrize("scale", ["none", "zscore"])
def test_a_gap_or_a_bad_value_that_the_sample_misses_is_found(scale, tmp_path, monkeypatch):
    monkeypatch.setattr("kmx.data.parts.SAMPLE_ROWS", 1000)
    path, values = tmp_path / "t.npy", X.astype(np.float16)
    for value in (np.inf, np.nan):
        values[7000, 2] = value
        np.save(path, values)
        with pytest.raises(kmx.InputError, match=r"t\.npy, row 7001"):
            kmx.load(path, scale=scale, memory="1MB")
    whole, parts = (kmx.load(path, scale=scale, missing="drop", memory=m) for m in (None, "1MB"))
    np.testing.assert_allclose(parts.rows.take(slice(None)), whole.X, atol=1e-6)


def test_sparse_files_are_parts_that_stay_sparse(tmp_path):
    wide = sparse.hstack([sparse.csr_array(np.tile(X, 2)), sparse.csr_array((N, 500))], "csr")
    for at in range(3):
        sparse.save_npz(tmp_path / f"{at}.npz", wide[4000 * at : 4000 * (at + 1)], False)
    found = kmx.segment(
        tmp_path / "*.npz",
        7,
        algorithm="kmeans",
        params={"init": "first", "max_iter": 2},
        memory="1MB",
    )
    assert len(found.sheet.parts.parts) == 3
    assert np.count_nonzero(pd.crosstab(found.labels, reference.lloyd(X, X[:7], 2).labels)) == 7


def test_a_config_can_name_data_in_parts(tmp_path):
    data = {"path": str(save("folder.parquet", tmp_path)), "memory": "1MB"}
    config = {"datasets": [data], "algorithms": [{"name": "kmeans", "init": "first"}, "khm"]}
    results = kmx.run(config | {"repeats": 1}, out=tmp_path / "out", jobs=1)
    lloyd, refused = results.runs.to_dict("records")
    plain = reference.lloyd(X, X[:5])
    assert lloyd["sse"] == pytest.approx(plain.sse)
    assert lloyd["accuracy"] == pd.crosstab(plain.labels, TABLE.label).max(axis=1).sum() / N
    assert refused["status"] == "refused"
    with pytest.raises(kmx.InputError, match="'silhouette' needs its rows in memory"):
        kmx.run(config | {"metrics": ["silhouette"]})


@pytest.mark.parametrize("memory", [None, "1MB"])
def test_partitions_have_the_values_that_were_written(memory, tmp_path):
    cities = np.resize(np.array(["Köln", "New York/NY", None]), N)
    TABLE.assign(city=cities).to_parquet(tmp_path, partition_cols=["city"])
    found = kmx.segment(tmp_path, 2, algorithm="kmeans", categories="use", memory=memory)
    city = found.sheet.frame.city
    assert {*city.dropna()} == {"Köln", "New York/NY"} and city.isna().sum() == N / 3


@pytest.mark.parametrize("glob", ["", "*.parquet", "**/*.parquet"])
def test_a_folder_named_like_a_file_is_read_but_not_its_leftovers(glob, tmp_path):
    (tmp_path / "b.parquet" / "_temporary").mkdir(parents=True)
    TABLE[:100].to_parquet(tmp_path / "a.parquet")
    for name in ("0.parquet", "_temporary/0.parquet"):
        TABLE[100:].to_parquet(tmp_path / "b.parquet" / name)
    np.testing.assert_array_equal(kmx.load(tmp_path / glob).X, X)
    np.testing.assert_array_equal(kmx.load(tmp_path / "*/_temp*/*").X, X[100:])


@pytest.mark.parametrize("memory", [None, "1MB"])
def test_an_index_that_only_some_files_store_is_passed_over(memory, tmp_path):
    TABLE[:100].to_parquet(tmp_path / "a.parquet", index=True)
    TABLE[100:].to_parquet(tmp_path / "b.parquet")
    np.testing.assert_array_equal(kmx.load(tmp_path, memory=memory).rows.take(slice(None)), X)


def test_the_index_that_dask_writes_does_not_replace_the_identifier(tmp_path):
    table = TABLE[:200].assign(id=[f"c{row}" for row in range(200)])
    table.rename_axis("__null_dask_index__").to_parquet(tmp_path / "a.parquet", index=True)
    table.to_parquet(tmp_path / "b.parquet", index=True)
    for name in "ab":
        kmx.segment(tmp_path / f"{name}.parquet", k=5).save(tmp_path / name)
    from_dask, from_pandas = (pd.read_csv(tmp_path / name / "assignments.csv") for name in "ab")
    assert "__null_dask_index__" not in from_dask
    assert from_dask["id"].tolist() == table["id"].tolist()
    assert from_dask["cluster"].tolist() == from_pandas["cluster"].tolist()
