"""Each format, written by another library, gives back the same table."""

import gzip
from datetime import date

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pyreadstat
import pytest
from pyarrow import feather
from scipy import sparse
from scipy.io import savemat

import kmx

X = np.random.default_rng(0).normal(size=(12, 3)).round(4)
FRAME = pd.DataFrame(X, columns=["a", "b", "c"]).assign(label=["x", "y"] * 6)
TABLES = {
    "csv": lambda path: FRAME.to_csv(path),
    "tsv": lambda path: FRAME.to_csv(path, sep="\t", decimal=",", encoding="utf-16"),
    "txt": lambda path: path.write_text(FRAME.to_string()),
    "xlsx": lambda path: FRAME.to_excel(path, startrow=2, startcol=1),
    "ods": lambda path: FRAME.to_excel(path, engine="odf"),
    "sav": lambda path: pyreadstat.write_sav(FRAME, path),
    "dta": lambda path: FRAME.to_stata(path),
    "feather": lambda path: FRAME.to_feather(path),
    "jsonl": lambda path: FRAME.to_json(path, orient="records", lines=True),
    "parquet": lambda path: FRAME.set_axis(list(range(40, 4, -3))).to_parquet(path),
}
ARRAYS = {
    "npy": lambda path: np.save(path, np.asfortranarray(X.astype(">f8"))),
    "npz": lambda path: np.savez_compressed(path, X=X, y=X[:, 0], notes=np.array([{}])),
    "mat": lambda path: savemat(path, {"X": sparse.csc_array(X), "k": 3, "note": "text"}),
    "idx": lambda path: path.write_bytes(
        b"\0\0\x0e\x02" + np.array(X.shape, ">u4").tobytes() + X.astype(">f8").tobytes()
    ),
    "dat": lambda path: np.savetxt(path, X),
}
WRITERS = TABLES | ARRAYS


@pytest.mark.parametrize("suffix", WRITERS)
def test_the_content_decides_the_format_gzipped_or_not(tmp_path, suffix):
    WRITERS[suffix](path := tmp_path / f"table.{suffix}")
    (tmp_path / "wrong.XLS").write_bytes(path.read_bytes())
    (tmp_path / "packed.csv").write_bytes(gzip.compress(path.read_bytes()))
    for name in (path.name, "wrong.XLS", "packed.csv"):
        data = kmx.load(tmp_path / name)
        assert np.array_equal(data.X, X)
        assert suffix in ARRAYS or data.y.tolist() == FRAME.label.tolist()


@pytest.mark.parametrize("suffix", ["xlsx", "sav", "parquet", "npy", "npz", "mat", "idx", "gz"])
def test_a_file_cut_short_is_bad_input(tmp_path, suffix):
    WRITERS.get(suffix, FRAME.to_csv)(path := tmp_path / f"table.{suffix}")
    path.write_bytes(path.read_bytes()[: path.stat().st_size * 2 // 3])
    with pytest.raises(kmx.InputError, match=path.name):
        kmx.load(path)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"%PDF-1.4", "application/pdf"),
        (b"<html><table>", "a web page"),
        (b'{\n "a": [1, 2]\n}', "JSON must have"),
        (b'// saved today\n{"a": 1}\n{"a": 2}', "line 1: .*JSON must have"),
        (b"MATLAB 7.3 MAT-file", "save with -v7"),
        (bytes(range(256)), "`encoding`"),
    ],
)
def test_other_formats_are_named(load_text, content, message):
    with pytest.raises(kmx.InputError, match=message):
        load_text(content)


@pytest.mark.parametrize(
    ("header", "encoding"),
    [
        ("Имя,Цена,Год", "cp1251"),
        ("Länge,Größe,Höhe", "cp1252"),
        ("año,m²,città", "cp1252"),
        ("Café,x,y", "cp1252"),
        ("città,x,y", "cp1252"),
        ("x,成绩,y", "gb18030"),
        ("身長,体重,ねんれい", "cp932"),
    ],
)
def test_a_few_letters_over_many_digits_show_the_encoding(load_text, header, encoding):
    text = f"{header}\n{pd.DataFrame(X).to_csv(header=False, index=False) * 3}"
    assert load_text(text.encode(encoding)).columns == header.split(",")


def test_an_encoding_can_be_given(load_text):
    assert load_text("рост;вес\n1,5;2\n".encode("cp1251"), encoding="cp1251").columns == [
        "рост",
        "вес",
    ]
    for encoding in ("utf-8", "nonsense"):
        with pytest.raises(kmx.InputError, match="encoding"):
            load_text("рост;вес\n1,5;2\n".encode("cp1251"), encoding=encoding)


def test_pickles_are_never_loaded(tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}, {}]))
    with pytest.raises(kmx.InputError, match="objects"):
        kmx.load(tmp_path / "objects.npy")


def test_arrays_keep_their_type_and_take_the_data_keys(tmp_path, cases):
    assert kmx.load(cases / "02_float32.npy").values.dtype == np.float32
    np.save(path := tmp_path / "gaps.npy", [[1, 5, 0], [2, np.nan, 1], [3, 7, 1]])
    with pytest.raises(kmx.InputError, match="row 2, column 'x2'"):
        kmx.load(path)
    data = kmx.load(path, label=3, missing="mean")
    assert (data.X.tolist(), data.y.tolist()) == ([[1, 5], [2, 6], [3, 7]], [0, 1, 1])


def test_of_several_matrices_the_user_chooses(tmp_path):
    savemat(path := tmp_path / "two.mat", {"A": X, "B": 2 * X})
    with pytest.raises(kmx.InputError, match=r"'A' \(12 x 3\), 'B'.*`sheet`"):
        kmx.load(path)
    assert np.array_equal(kmx.load(path, sheet="B").X, 2 * X)


def test_a_workbook_is_read_past_its_cover_and_merged_labels_hold_for_each_row(tmp_path):
    book = openpyxl.Workbook()
    for row in (["Year", 2021], ["Version", 2]):
        book.active.append(row)
    sheet = book.create_sheet("Data")
    sheet.append(["label", "day", 2019, 2020, 2021])
    for at, row in enumerate(X.tolist()):
        sheet.append([{0: "x", 6: "y"}.get(at), date(2021, 1, at + 1), *row])
    sheet.merge_cells("A2:A7")
    sheet.merge_cells("A8:A13")
    sheet["H3"] = 99
    book.save(path := tmp_path / "book.xlsx")
    data = kmx.load(path)
    assert np.array_equal(data.X, X)
    assert (data.columns, data.y.tolist()) == (["2019", "2020", "2021"], ["x"] * 6 + ["y"] * 6)
    with pytest.raises(kmx.InputError, match="Did you mean 'Data'"):
        kmx.load(path, sheet="Date")
    sheet["D5"] = "=1/0"
    book.save(path)
    with pytest.raises(kmx.InputError, match="row 5, column '2020'"):
        kmx.load(path)


def test_spss_categories_and_missing_codes(tmp_path):
    frame = pd.DataFrame({"sex": [1, 2, 2, 1], "liking": [1, 5, 3, 5], "age": [30, 99, 40, 50]})
    pyreadstat.write_sav(
        frame,
        path := tmp_path / "survey.sav",
        variable_value_labels={"sex": {1: "f", 2: "m"}, "liking": {1: "low", 5: "high"}},
        missing_ranges={"age": [99]},
    )
    data = kmx.load(path, missing="mean")
    assert data.X.tolist() == [[1, 30], [5, 40], [3, 40], [5, 50]]
    assert kmx.load(path, missing="mean", label="sex").y.tolist() == ["f", "m", "m", "f"]


ARFF = """@relation r
@attribute when date "yyyy-MM-dd"
@attribute size integer
@attribute\tgrade\t{10, 2}
@data
2021-01-01,1.5,10
% a comment
2021-01-02,?,2
"""


@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_arff_dates_categories_and_line_numbers(load_text, line_end):
    text = ARFF.replace("\n", line_end)
    with pytest.raises(kmx.InputError, match="row 8, column 'size'"):
        load_text(text)
    assert load_text(text, missing="drop").X.tolist() == [[1.5]]
    data = load_text(text, nominal=True)
    assert (data.levels, data.X[:, 1].tolist()) == ({"grade": ["2", "10"]}, [1, 0])
    with pytest.raises(kmx.InputError, match="line 6"):
        load_text(text.replace(",10", ",11"))


def test_sparse_arff(load_text):
    text = "@relation r\n@attribute a real\n@attribute b real\n@data\n{1 2.5}\n{0 1.5}\n"
    assert load_text(text).X.tolist() == [[0, 2.5], [1.5, 0]]


def test_a_folder_of_parquet_parts_is_read_in_order(tmp_path):
    for at in range(12):
        (folder := tmp_path / f"year={2020 + at // 6}").mkdir(exist_ok=True)
        FRAME[at : at + 1].to_parquet(folder / f"part.{at}.parquet")
    (tmp_path / "_SUCCESS").touch()
    assert np.array_equal(kmx.load(tmp_path).X, X)
    assert kmx.load(tmp_path, label="year").y.tolist() == [2020] * 6 + [2021] * 6
    FRAME.drop(columns="b").to_parquet(folder / "other.parquet")
    with pytest.raises(kmx.InputError, match="has the column 'b'"):
        kmx.load(tmp_path)


def test_a_parquet_column_of_vectors_keeps_its_type(tmp_path):
    FRAME.assign(e=list(np.hstack([X, X]).astype("f4"))).to_parquet(path := tmp_path / "e.parquet")
    data = kmx.load(path)
    assert data.X.dtype == np.float32 and np.allclose(data.X, np.hstack([X, X]))
    assert np.array_equal(kmx.load(path, drop="e").X, X)


def test_categories_as_polars_writes_them(tmp_path):
    kinds = pa.DictionaryArray.from_arrays([0, 1, 0], pa.array(["x", "y"], pa.string_view()))
    feather.write_feather(pa.table({"a": [1.5, 2, 7], "label": kinds}), path := tmp_path / "t.ipc")
    assert kmx.load(path).y.tolist() == ["x", "y", "x"]


def test_matlab_stacks_images_on_the_last_axis(tmp_path):
    images = np.random.default_rng(0).random((7, 4, 5))
    savemat(path := tmp_path / "faces.mat", {"faces": np.moveaxis(images, 0, -1)})
    data = kmx.load(path)
    assert np.array_equal(data.X, images.reshape(7, -1)) and data.image_shape == [4, 5]
