"""Files of the kinds in cases/reading, written otherwise: the right table, or the cause named."""

import json

import numpy as np
import openpyxl
import pandas as pd
import pytest

import kmx
from kmx.data.read import read_table
from kmx.data.spec import spec_for

X = np.random.default_rng(3).uniform(2, 30, (24, 3)).round(2)
IDS = np.random.default_rng(3).permutation(900_000)[:24] + 1000
ARFF = (
    '@RELATION my data\n@ATTRIBUTE a REAL [0.0,30.5] % c\n@attribute\t"b b"\tnumeric\n'
    "@attribute c real[1,3]\n@attribute class{x, y}\n@inputs a\n@DATA % go\n"
)


def rows(form, special=None, at=3):
    """A line for each row of X, in which i is its position, k its class and n a number for it."""
    return "".join(
        (special if special and i == at else form).format(*row, i=i, k=i % 3, n=IDS[i]) + "\n"
        for i, row in enumerate(X.tolist())
    )


FORMS = {
    "libsvm from 0": "# made by us\n" + rows("+1 qid:3 0:{} 1:{} 2:{} # remark"),
    "libsvm with no class": rows("1:{}\t2:{}\t3:{}\r"),
    "tuples": rows("({}, {}, {})"),
    "lists with a word": rows("[{}, {}, {}, 'x'],"),
    "printed array": str(X),
    "json rows": json.dumps(X.tolist()),
    "json records": json.dumps(
        [dict(zip("abc", row, strict=True)) for row in X.tolist()], indent=1
    ),
    "json lines": rows('{{"a": {}, "in": {{"b": {}, "c": {}}}, "who": "p{i}"}}'),
    "sizes": "24,3\n" + rows("{},{},{}"),
    "sizes in two lines": "24\n3\n" + rows("{} {} {}"),
    "sizes and k": "24 3 4\n" + rows("{} {} {}"),
    "word2vec": "24 3\n" + rows("w{i}x {} {} {}"),
    "own output": "a,b,c,kmx_cluster,distance,far\n" + rows("{},{},{},{k},{i}.5,0"),
    "earlier clusters": "Cluster,a,b,c\n" + rows("{k},{},{},{}"),
    "sizes under a comment": "# points\n24 3\n" + rows("{} {} {}"),
    "a repeating index": ",a,b,c\n" + rows("{k},{},{},{}"),
    "an index saved twice": "Unnamed: 0.1,Unnamed: 0,a,b,c\n" + rows("{n},{n},{},{},{}"),
    "a repeating code": "PolicyNumber,a,b,c\n" + rows("53636{k},{},{},{}"),
    "r's row names read again": "X,a,b,c\n" + rows("{n},{},{},{}"),
    "describe": "n,a,b,c\n"
    + rows("p{i}q,{},{},{}")
    + pd.DataFrame(X).describe().to_csv(header=False),
    "numbered columns": "n,a,b,c\n(1),(2),(3),(4)\n" + rows("p{i}q,{},{},{}"),
    "the whole on top": "n,a,b,c\nWorld,{},{},{}\n".format(*X.sum(0)) + rows("p{i}q,{},{},{}"),
    "r with commas": '"a","b","c"\n' + rows('"{n}",{},{},{}'),
    "doubled tab": "My data\n" + rows("{}\t{}\t{}", "{}\t\t{}\t{}"),
    "tabs and blanks": rows("{}\t{}\t{}", "{} {} {}"),
    "arff with blanks": ARFF + rows("{}, {}\t{} x % remark"),
    "arff with weights": ARFF + rows("{},{},{},'y', {{2}}"),
    "orange": "a\tb\tc\tk\nc\tc\tc\td\n\t\t\tclass\n" + rows("{}\t{}\t{}\t{k}"),
    "remark": "a,b,c\n" + rows("{},{},{}", "{},{},{},check this"),
    "side table": "a,b,c,,Key,n\n" + rows("{},{},{},,,", "{},{},{},,mean,4.5"),
    "headings": "n,a,b,c\n" + rows("n{i},{},{},{}", "Group B,,,\nn{i},{},{},{}"),
    "pivot total": "a,b,c,Grand Total\n"
    + "".join(f"{a},{b},{c},{a + b + c}\n" for a, b, c in X.tolist()),
    "vectors alone": rows("d{i}\t[{}, {}, {}]"),
    "printed vectors": "size,e\n" + rows('{n},"array([{}, {},\n {}], dtype=float32)"'),
}


@pytest.mark.parametrize("name", FORMS)
@pytest.mark.parametrize("missing", ["error", "mean"])
def test_the_table_is_found(load_text, name, missing):
    assert load_text(FORMS[name], missing=missing).X.tolist() == X.tolist()


@pytest.mark.parametrize(
    "name", ["IDNumber", "InvoiceNo", "ProductKey", "rownames", "OrderNum", "S.No", "SKU", "ID2"]
)
def test_an_identifier_shows_itself_by_its_name(load_text, name):
    assert load_text(f"a,b,{name},c\n" + rows("{},{},{n},{}")).columns == list("abc")


@pytest.mark.parametrize("name", ["SD", "Average", "Total", "Max"])
@pytest.mark.parametrize(("count", "keys"), [(1, {"label": "g"}), (2, {}), (8, {})])
def test_a_class_is_no_statistic(load_text, name, count, keys):
    classes = [*"A" * 9, *"B" * (15 - count), *[name] * count]
    lines = (f"{g},{line}" for g, line in zip(classes, rows("{},{},{}").split(), strict=True))
    assert len(load_text("g,a,b,c\n" + "\n".join(lines), **keys).X) == 24


@pytest.mark.parametrize(
    "under",
    [
        [[None, *X.min(axis=0)], [None, *X.max(axis=0)]],
        [[None, *X.max(axis=0)], [None, *np.quantile(X, 0.25, axis=0)]],
        [[None, None, X[:, 1].mean()]],
        [[], [None, 1, 2, 3]],
        [[], ["Source", "ONS", 2021]],
        [["* estimated"], [None, "see p. 4"]],
        [["Note: n =", 24]],
        [["Jo Li", "NA", "NA", "NA"]],
    ],
)
def test_no_row_is_invented_from_what_stands_under_the_table(tmp_path, under):
    book = openpyxl.Workbook()
    for row in [["n", *"abc"], *([f"f{at}", *row] for at, row in enumerate(X.tolist())), *under]:
        book.active.append(row)
    book.save(path := tmp_path / "book.xlsx")
    data = kmx.load(path, missing="mean")
    assert data.X.tolist() == X.tolist()
    assert any("Left out row" in note and str(25 + len(under)) in note for note in data.notes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (rows("cat 1:{} 2:{} 3:{}"), "would be left out"),
        (rows("[{}, {}, {}],x{k}"), "row 1, column 'x1'.*bracket"),
        ("a,b,c;;\n" + rows("{},{},{};;"), "'c;;' would be left out"),
        ("a,t\n" + rows("{},12-févr", "{},13.7"), "row 2, column 't'.*spreadsheet"),
        (pd.DataFrame(X).to_json(), "one nested object"),
        ("a,b,c\n" + rows("{},{},{} (1.1)"), "'c' would be left out"),
        ("a,b,c\n" + rows("{},{},EUR {:.2f}"), "'c' would be left out"),
        ("a,b\n" + rows("{0},{1}\n{2},later\n{1},later"), "row 3, column 'b'.*`gaps`"),
        (rows("iris {},{},{}"), "'x1' would be left out"),
        ("a,b,c\n" + rows("{},{},{}", "{} {} {}"), "row 5, column 'a'"),
        ("a,b,c\n" + rows("{},{},{}") + "b,a,c\n" + rows("{},{},{}"), "row 26: a second table"),
        ("a,t\n" + rows("{},3-Feb", "{},13.7"), "row 2, column 't'.*spreadsheet"),
        ("e\n" + rows('"[{}, {}, {}]"', '"[{}, {}]"'), "row 5, column 'e': found 2 values"),
        (rows("[{} ... {} {}]"), "cut short"),
        ("e,k\n" + rows('"[{} ... {} {}]",x'), "row 2, column 'e'.*cut short"),
        ("d,e\n" + rows("[{0} {1} {2} 1],[{2} {1} {0} 1]"), "'d', 'e'.*`columns`"),
        ("t,k,a\n" + rows("x,y,{}", '"x,y,{}'), "row 5: a quotation mark"),
        ("t,a,b\n" + rows("x,{},{}", '",{0},{1}\n",{1},{2}'), "row 5: a quotation mark"),
    ],
)
def test_the_cause_is_named(load_text, text, message):
    with pytest.raises(kmx.InputError, match=message):
        load_text(text)


def test_the_advice_on_text_full_of_numbers_works(load_text):
    text = "a,b,c\n" + rows("{} yrs,{} pts,{}")
    with pytest.raises(kmx.InputError, match=r"'a', 'b' would be left out.*`drop`"):
        load_text(text)
    assert load_text(text, drop=["a", "b"]).X.tolist() == X[:, 2:].tolist()


def test_a_pivot_table_is_advised_zeros(cases):
    with pytest.raises(kmx.InputError, match="pivot table, use `missing: zero`"):
        kmx.load(cases / "reading" / "08-blank-is-zero.xlsx")


def test_a_class_that_is_dropped_whole_is_named(load_text):
    data = load_text("a,b,label\n1.5,2,x\n2.5,,y\n3.5,1,x\n", missing="drop")
    assert "every row of the class 'y'" in data.notes[-1]


@pytest.mark.parametrize("form", ['"Yes," she said {}', "red {}", "so, {}", "a; {}", "[it {}]"])
@pytest.mark.parametrize("name", [None, "body text"])
def test_sentences_are_one_column(tmp_path, form, name):
    lines = [form.format("again " * (at % 3) + "on" * at + "e") for at in range(20)]
    (path := tmp_path / "documents.txt").write_text("\n".join([name, *lines][name is None :]))
    assert read_table(spec_for(path, {"text": name or 1})).frame[name or "x1"].tolist() == lines


@pytest.mark.parametrize("names", ["min max", "std", "max min mean std", "median std", "sum"])
@pytest.mark.parametrize("count", [24, 12_000])
def test_unnamed_statistics_are_known_by_their_numbers(load_text, names, count):
    frame = pd.DataFrame(np.random.default_rng(0).normal(50, 9, (count, 3)).round(2))
    frame = frame.mask(np.eye(count, 3, dtype=bool))
    under = frame.agg(names.split()[count > 5000 and "median" in names :]).round(4)
    text = pd.concat([frame, under]).to_csv(header=list("abc"), index=False)
    assert len(load_text(text, missing="mean").X) == count


def test_rows_that_tie_a_statistic_by_chance_stay(load_text):
    rng = np.random.default_rng(0)
    for count in (5, 12, 150):
        ratings, ordered = (
            rng.integers(1, 6, (count, 3)),
            np.sort(rng.integers(0, 60, (count, 9)), 0),
        )
        for values in (ratings, 100 * ratings, ordered, np.vstack([X, X[X.argmax(0)[0]]])):
            text = pd.DataFrame(values).add_prefix("c").to_csv(index=False)
            assert len(load_text(text).X) == len(values)


def test_a_heading_is_no_row_of_zeros(load_text):
    text = "n,a,b,c\n" + rows("p{i}q,{},{},{}") + "Provisional,,,\n"
    assert load_text(text, missing="zero").X.tolist() == X.tolist()


@pytest.mark.parametrize("sep", [",", "\t"])
def test_documents_come_back_whole(tmp_path, sep):
    documents = [
        "#tag first",
        "two\n1, 2\nlines",
        'she said, "no"',
        "a\n\tb",
        "Note: it is long",
    ] * 3
    pd.DataFrame({"t": documents}).to_csv(path := tmp_path / "documents.csv", sep=sep)
    assert read_table(spec_for(path, {"text": "t"})).frame.t.tolist() == documents


def test_a_quotation_mark_between_tabs_may_be_part_of_the_text(load_text):
    assert load_text(rows("x\t{}\t{}\t{}", '"x\t{}\t{}\t{}')).X.tolist() == X.tolist()


def test_lack_of_memory_is_not_blamed_on_the_file(load_text, monkeypatch):
    def run_out(*_, **__):
        raise MemoryError

    monkeypatch.setattr("pyarrow.csv.read_csv", run_out)
    with pytest.raises(kmx.InputError, match="not enough free memory"):
        load_text("a,b\n1,2\n")
