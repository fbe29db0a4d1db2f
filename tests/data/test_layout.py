"""A table gives the same numbers however it is laid out."""

import csv
import io
import tempfile
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import kmx

ROWS = "1.5,20.25\n2.5,10.75\n4.5,30.5\n3.5,15.25\n0.5,25.75\n"
X = [[1.5, 20.25], [2.5, 10.75], [4.5, 30.5], [3.5, 15.25], [0.5, 25.75]]
NAMED = "".join(f"{name},{row}\n" for name, row in zip("ABCDE", ROWS.split(), strict=True))
EXTRAS = ["title", "units", "names", "counter", "total", "empty", "footnote", "padded", "quoted"]


@settings(max_examples=150)
@given(
    st.integers(0, 10**6),
    st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", "."), ("\t", ","), ("|", ".")]),
    st.sets(st.sampled_from(EXTRAS)),
    st.sampled_from(["\n", "\r\n", "\r"]),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
)
def test_any_layout_gives_the_clean_table(seed, marks, extras, line_end, encoding):
    rng = np.random.default_rng(seed)
    count, width, places = rng.integers(6, 40), rng.integers(2, 7), rng.choice([0, 1, 2, 4])
    values = rng.normal(rng.choice([0, 500]), 100, (count, width)).round(places)
    names = ["Länge", "mass (g)", "Na", "x y", "2020", "p, q"][:width]

    def row(name, number, cells):
        return [number] * ("counter" in extras) + [name] * ("names" in extras) + list(cells)

    def typed(numbers):
        return [f"{value:.{places}f}".replace(".", marks[1]) for value in numbers]

    body = [row(f"Plot {chr(65 + i)}", i + 1, typed(cells)) for i, cells in enumerate(values)]
    rows = [
        *[["Harvest of 2021, all plots"], []] * ("title" in extras),
        row("plot", "", names),
        *[row("", "", ["kg"] * width)] * ("units" in extras),
        *body[:3],
        *[[]] * ("empty" in extras),
        *body[3:],
        *[row("Total", "", typed(values.sum(axis=0)))] * ("total" in extras),
        *[[], ["Source: our own measurements"]] * ("footnote" in extras),
    ]
    if "padded" in extras:
        rows = [cells + [""] * (len(body[0]) + 1 - len(cells)) for cells in rows]
    text = io.StringIO()
    quoting = csv.QUOTE_ALL if "quoted" in extras else csv.QUOTE_MINIMAL
    csv.writer(text, delimiter=marks[0], lineterminator=line_end, quoting=quoting).writerows(rows)
    with tempfile.TemporaryDirectory() as folder:
        (path := Path(folder, "table.csv")).write_bytes(text.getvalue().encode(encoding))
        data = kmx.load(path)
    assert data.columns == names
    assert np.array_equal(data.X, values)


@pytest.mark.parametrize(
    ("text", "columns"),
    [
        (ROWS, ["x1", "x2"]),
        ("Title\n\n" + ROWS, ["x1", "x2"]),
        (NAMED, ["x2", "x3"]),
        ("0,1\n" + ROWS, ["0", "1"]),
        ("country,2019,2020\n" + NAMED, ["2019", "2020"]),
        ("country,2019,2020\n" + NAMED.replace("C,", "country,2019,2020\nC,"), ["2019", "2020"]),
        ("well,0h,24h\n" + NAMED, ["0h", "24h"]),
        ("a,b\n" + NAMED, ["a", "b"]),
        ("".join(f"1 Main Road, Flat 2;{a};{b}\n" for a, b in X).replace(".", ","), ["x2", "x3"]),
        ("a b\n" + ROWS.replace(",", " ").replace(".", ","), ["a", "b"]),
        ("a \t b\n" + ROWS.replace(",", " \t "), ["a", "b"]),
        ("Na,Nd\n" + ROWS, ["Na", "Nd"]),
        ("a,a\n" + ROWS, ["a", "a (2)"]),
        ('"long\nname", b \n' + ROWS, ["long name", "b"]),
        ("sep=,\na,b\n" + ROWS, ["a", "b"]),
        ("Operator,Li\nSamples,5\nname,a,b\n" + NAMED, ["a", "b"]),
        ("Report,spring\n\na,b\n" + ROWS, ["a", "b"]),
        (",Group,Group\nname,a,b\n,kg,-\n" + NAMED, ["a", "b"]),
        ("name,a,b\n,-,-\n" + NAMED, ["a", "b"]),
        ("# made by a script, in 2021\n# a b\n" + ROWS.replace(",", " "), ["a", "b"]),
        ("a,b\n" + ROWS.replace("4.5", "a,b\n# second day\n4.5"), ["a", "b"]),
        ("name,a,b\n" + NAMED + "Mean,2.5,20.5\nSD,1.6,7.9\nMax,4.5,30.5\n", ["a", "b"]),
        ("name,a,b\nPoints possible,5,40\n" + NAMED, ["a", "b"]),
        ("name,a,b\nTotal,12.5,102.5\n" + NAMED, ["a", "b"]),
        ("name,a,b\n" + NAMED.replace("C,", "Subtotal,4,31\nC,"), ["a", "b"]),
        ("name,a,b\n" + NAMED + "Moyenne de la classe,2.5,20.5\n", ["a", "b"]),
        ("name,a,b\n" + NAMED + "Mittelwert,2.5,20.5\nStreuung,1.58,7.91\n", ["a", "b"]),
        (",0,1\n" + "".join(f"{at},{a},{b}\n" for at, (a, b) in enumerate(X)), ["0", "1"]),
        ("Site 1\nname,a,b\n" + NAMED.replace("C,", "\nSite 2\nname,a,b\nC,"), ["a", "b"]),
        ("a,b\n" + ROWS.replace(",", " ± 0.3ab,"), ["a", "b"]),
        ("a b\n" + ROWS.replace(",", " ") + "\nSource: ours\n", ["a", "b"]),
        ("a     b\n" + ROWS.replace(",", "   ").replace(".", ","), ["a", "b"]),
        ("a|b\n" + ROWS.replace(",", " kg|").replace(".", ","), ["a", "b"]),
        ("a,b,members\n" + ROWS.replace("\n", ",1; 2; 3; 4\n"), ["a", "b"]),
        ("a,b,tags\n" + ROWS.replace("\n", ",red;round\n"), ["a", "b"]),
        ("a,b\n" + ROWS + "-----\n", ["a", "b"]),
        ("a,b\n" + ROWS + "12.5,102.5\n", ["a", "b"]),
        ("a,b\n" + ROWS + "Source: Li, Wu, Zhang, unpublished\n", ["a", "b"]),
    ],
)
def test_what_surrounds_the_table_is_left_out(load_text, text, columns):
    data = load_text(text)
    assert (data.columns, data.X.tolist()) == (columns, X)


def test_wavelengths_are_a_header(load_text):
    spectra = np.random.default_rng(0).random((8, 6)).round(3)
    rows = [400.5 + 2 * np.arange(6), *spectra]
    data = load_text("\n".join(",".join(map(str, row)) for row in rows))
    assert data.columns[0] == "400.5"
    assert np.array_equal(data.X, spectra)


def test_a_file_with_no_header_keeps_its_first_row(load_text):
    for seed in range(60):
        rng = np.random.default_rng(seed)
        values = rng.normal(5, 3, (rng.integers(3, 30), rng.integers(1, 7))).round(seed % 3)
        if seed % 2:  # As in a series that grows, each row ascends.
            values.sort(axis=1)
        data = load_text("\n".join(",".join(f"{v:g}" for v in row) for row in values))
        assert len(data.X) == len(values)


def test_a_pupil_called_max_stays(load_text):
    assert load_text("name,a,b\n" + NAMED + "Max,2.0,12.0\n").ids[-1] == "Max"


def test_the_guesses_can_be_overridden(load_text):
    assert len(load_text("0,1\n" + ROWS, header=0).X) == 6
    assert load_text(ROWS, header=1).columns == ["1.5", "20.25"]
    assert len(load_text("name,a,b\n" + NAMED + "Total,12.5,102.5\n", rows=6).X) == 6


def test_rows_are_numbered_as_in_the_file_and_what_is_left_out_is_named(cases):
    data = kmx.load(cases / "10_title_units_total.csv")
    assert data.row_numbers.tolist() == [*range(6, 15), *range(16, 25)]
    for part in ("rows 1, 2, above", "row 5, which holds units", "row 15 (empty)", "row 25 (total"):
        assert part in " ".join(data.notes)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "is empty"),
        (" \n\n", "is empty"),
        ("a,b\n", "a header but no rows"),
        ("a,b\nx,y\nz,w\n", "no numeric column"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "row 2: found 4 values where 2"),
        ("a,b,\n1.5,2.5,\n3,5,4.5,\n1.5,2.5,\n", "row 3: found 3 values where 2"),
        ("a b c\n1.5 2 3\n4.5 5\n7.5 8 9\n1.5 1 1\n", "row 3: found 2 values where 3"),
        ("weight\n13,83\n2,75\n2,17\n", "`sep: none`"),
        ("weight\n13,83\n2,75\n2,17\n4,5\n\nSource: ours\n", "`sep: none`"),
        ("13,83\n2,05\n2,17\n", "`sep: none`"),
        ('a,b,c\n1.5,2,x\n2.5,3,"y\n3.5,4,z\n4.5,1,w\n', "row 3: a quotation mark"),
        ("name,a,b\n" + NAMED + "Jo Li,,3\n", "row 7, column 'a'"),
        ("name,a,b\nA,NA,NA\n" + NAMED, "row 2, column 'a'"),
        ("name,a,b\nA,ND,ND\n" + NAMED, "row 2, column 'a'"),
        ("a\nabout 3.5\n1.5\n2.5\n4.5\n", "row 2, column 'a'"),
        ("a\n1.5\n2.5\n4.5\nfive\n", "row 5, column 'a'"),
        ("name,a,b\n" + NAMED + "\nname,c,d\n" + NAMED, "row 8: a second table"),
        ("name,a,b\n" + NAMED + "\nname,c,d,e\n" + "F,1.5,2,3\n" * 20, "row 8: a second table"),
        ("name,a,b\n" + NAMED + "\nname,2020,2021\n" + NAMED, "row 8: a second table"),
        ("1.5,oops\n" + ROWS, "row 1, column 'x2'"),
    ],
)
def test_a_fault_is_named(load_text, text, message):
    with pytest.raises(kmx.InputError) as raised:
        load_text(text)
    assert message in str(raised.value)


@pytest.mark.parametrize("name", ["Plot {}", "Jan {} 2020", "2021-03-01 12:0{}"])
@pytest.mark.parametrize("values", [[25, 31, 17, 40], [2.5, 3.25, 1.5, 4.75]])
def test_a_name_that_ends_in_a_number_is_no_decimal_comma(load_text, name, values):
    rows = "".join(f"{name.format(at)},{value}\n" for at, value in enumerate(values))
    assert load_text("what,size\n" + rows).X.ravel().tolist() == values


def test_names_with_commas_under_a_title_with_a_comma(load_text):
    rows = "".join(f"Li, {name}.;{a};{b}\n" for name in "ABCDEFGH" for a, b in X)
    assert load_text("Fish, May 2024\nwho;a;b\n" + rows).X.tolist() == X * 8


def test_one_column_of_decimal_commas(load_text):
    assert load_text("weight\n13,83\n2,75\n", sep="none").X.tolist() == [[13.83], [2.75]]


@pytest.mark.parametrize("title", ["Fish", "Fish, May 2024", "Fish; caught in May", "Lake 3 | May"])
@pytest.mark.parametrize("under", ["\n", "\n\n"])
def test_a_title_over_one_column(load_text, title, under):
    data = load_text(f"{title}{under}weight\n" + "".join(f"{a}\n" for a, _ in X))
    assert (data.columns, data.X.tolist()) == (["weight"], [[a] for a, _ in X])


def test_the_lower_of_two_tables_can_be_chosen(load_text):
    data = load_text("name,a,b\n" + NAMED + "\nname,c,d\n" + NAMED, header=8)
    assert (data.columns, data.X.tolist()) == (["c", "d"], X)


def test_means_are_known_by_their_numbers_and_no_row_of_data_is_taken_for_them(load_text):
    for seed in range(40):
        rng = np.random.default_rng(seed)
        values = rng.normal(5, 2, (rng.integers(6, 30), 3)).round(seed % 3)
        statistics = [values.mean(axis=0).round(3), values.std(axis=0, ddof=1).round(3)]
        for rows in (values, [*values, *statistics]):
            text = "a,b,c\n" + "\n".join(",".join(map(str, row)) for row in rows)
            assert np.array_equal(load_text(text).X, values)


def test_an_instrument_may_write_many_settings_first(load_text):
    settings = "".join(f"Setting {at},{at}\n" for at in range(50))
    values = np.random.default_rng(0).random((100, 20)).round(3)
    rows = [[f"e{at}" for at in range(20)], *values]
    data = load_text(settings + "\n".join(",".join(map(str, row)) for row in rows))
    assert np.array_equal(data.X, values)


def test_a_very_wide_table_is_read_up_to_the_limit(load_text):
    values = np.random.default_rng(0).normal(size=(3, 1500)).round(3)
    text = "\n".join(";".join(map(str, row)) for row in values)
    assert np.array_equal(load_text(text, header=0).X, values)
    with pytest.raises(kmx.InputError, match="limit is 100,000"):
        load_text("1.5," * 100_001)


def test_semicolons_inside_every_row_s_last_cell_do_not_part_a_comma_file(tmp_path):
    (tmp_path / "lists.csv").write_text("a,b,members\n1.5,2,1; 2; 3\n2.5,4,5; 6\n")
    assert kmx.load(tmp_path / "lists.csv", drop="members").X.tolist() == [[1.5, 2], [2.5, 4]]


def summed_up(name, values):
    return f"{name},{','.join(f'{value:.2f}' for value in values)}\n"


GROUP = np.random.default_rng(0).uniform(10, 90, (12, 3)).round(2)
GROUP_ROWS = "".join(summed_up(f"s{at}x", row) for at, row in enumerate(GROUP))
MEAN, SD = summed_up("Mean", GROUP.mean(0)), summed_up("SD", GROUP.std(0, ddof=1))


@pytest.mark.parametrize(
    ("body", "groups"),
    [
        (GROUP_ROWS + MEAN + SD + "Legal limit,20,50,70\n", 1),
        (GROUP_ROWS + MEAN + "CV %,41.2,38.5,50.1\n", 1),
        ("LOD,0.01,0.02,0.1\n" + GROUP_ROWS + "LOQ,0.03,0.06,0.3\n", 1),
        ((GROUP_ROWS + MEAN + SD + summed_up("Max", GROUP.max(0))) * 2, 2),
        ((GROUP_ROWS + summed_up("Nord Ergebnis", GROUP.sum(0))) * 2, 2),
        ((GROUP_ROWS + summed_up("North Sum", GROUP.sum(0))) * 2, 2),
        (GROUP_ROWS + (SUM := summed_up("", GROUP.sum(0))) + GROUP_ROWS.replace("s", "t") + SUM, 2),
    ],
    ids=["unknown last", "cv", "limits", "sd of each group", "Ergebnis", "Sum", "nameless"],
)
def test_blocks_of_statistics_are_no_data(load_text, body, groups):
    assert load_text("name,a,b,c\n" + body).X.tolist() == GROUP.tolist() * groups


def test_rows_that_only_look_like_statistics_stay(load_text):
    late = GROUP_ROWS + MEAN + "Ann,20,50,70\n"
    assert load_text("name,a,b,c\n" + late).X[-1].tolist() == [20, 50, 70]
    states = GROUP_ROWS + summed_up("SC Total", GROUP.sum(0)) + "SD,20,50,70\n" + GROUP_ROWS
    assert load_text("state,a,b,c\n" + states).X[12].tolist() == [20, 50, 70]
    assert len(load_text("name,a,b,flag\n" + NAMED.replace("\n", ",LOD\n", 1)).X) == 5


def test_a_short_last_group_after_a_subtotal_stays(load_text):
    last = "".join(GROUP_ROWS.splitlines(keepends=True)[:3]).replace("s", "t")
    text = f"name,a,b,c\n{GROUP_ROWS}{summed_up('Subtotal', GROUP.sum(0))}\n{last}"
    assert len(load_text(text).X) == 15


def test_a_rating_called_average_does_not_hide_the_total(load_text):
    rows = "".join(f"{('Good', 'Average')[at % 2]},{at % 7}.5,{at % 9}\n" for at in range(501))
    assert len(load_text(f"rating,a,b\n{rows}Total,1,2\n").X) == 501


def test_names_under_a_merged_heading_name_the_columns(load_text):
    data = load_text("Pupil,Sciences,,Age\n,Maths,Physics,years\n" + GROUP_ROWS)
    assert data.columns == ["Maths", "Physics", "Age"]
    assert data.X.tolist() == GROUP.tolist()
    assert load_text("id,Cd,,Zn\n,ppm,ppm,ppm\n" + GROUP_ROWS).columns == ["Cd", "x3", "Zn"]


def test_a_limit_with_the_other_decimal_mark_is_named(load_text):
    with pytest.raises(kmx.InputError, match=r"'<0\.01' is no number where ',' is the decimal"):
        load_text("a;b\n1,5;2,5\n<0.01;3,5\n2,5;4,5\n", below_limit="half")


def test_whole_euros_with_a_point_are_thousands(load_text):
    data = load_text("Umsatz;Alter\n4.188 €;45\n11.985 €;60\n")
    assert data.X.tolist() == [[4188, 45], [11985, 60]]
    assert "Read 4.188 € as 4188, not 4.188 (`decimal` overrides)." in data.notes


MARKS = np.random.default_rng(1).integers(20, 100, (24, 4)).tolist()
PUPILS = [[f"p{at}q", *row] for at, row in enumerate(MARKS)]


def as_csv(*rows):
    return "".join(",".join(map(str, row)) + "\n" for row in rows)


@pytest.mark.parametrize(
    ("header", "between"),
    [("abcdabcd", []), ([*"abcd", "", *"abcd"], [""]), ([*"abcd", "", *"efgh"], [""]), ("", [""])],
)
def test_tables_side_by_side_are_not_read_as_one(load_text, header, between):
    text = as_csv(header, *(a + between + b for a, b in zip(MARKS[:12], MARKS[12:], strict=True)))
    with pytest.raises(kmx.InputError, match=f"column {5 + len(between)} .*a second table"):
        load_text(text)
    assert load_text(text, columns="1,2,3,4").X.tolist() == MARKS[:12]
    assert load_text(text, drop="1,2,3,4").X.tolist() == MARKS[12:]


def test_a_spacer_or_repeated_names_do_not_part_a_table_whose_rows_are_named_once(load_text):
    rows = ([*row[:3], "", *row[3:]] for row in PUPILS)
    assert load_text(as_csv(["name", "a", "b", "", "a", "b"], *rows)).X.tolist() == MARKS


@pytest.mark.parametrize("names", [["Total"], ["Total", "Average"], ["Mean", "Sum of marks"]])
def test_a_column_of_totals_or_means_is_left_out(load_text, names):
    divisors = [4 if name in ("Mean", "Average") else 1 for name in names]
    rows = ([*row, *(round(sum(row) / divisor) for divisor in divisors)] for row in MARKS)
    data = load_text(text := as_csv([*"abcd", *names], *rows))
    assert data.X.tolist() == MARKS
    assert repr(names[0]) in data.notes[-1]
    assert load_text(text, drop="a,b,c,d").columns == names


def test_a_total_of_something_else_stays(load_text):
    assert load_text(as_csv(["a", "b", "Total", "Mean"], *MARKS)).X.tolist() == MARKS


@pytest.mark.parametrize("weights", [[1, 2, 1, 3], [25, 30, 25, 20], ["25%"] * 4])
def test_a_row_of_weights_is_left_out_at_either_end_only(load_text, weights):
    header, row = ["name", *"abcd"], ["Weight", *weights]
    assert load_text(as_csv(header, row, *PUPILS)).X.tolist() == MARKS
    assert load_text(as_csv(header, *PUPILS, row)).X.tolist() == MARKS
    assert len(load_text(as_csv(header, *PUPILS[:9], ["Weight", *MARKS[0]], *PUPILS[9:])).X) == 25


@pytest.mark.parametrize("above", [[[1, 2, 3, 4]], [range(2019, 2023)], ["abcd", [1, 2, 3, 4]]])
def test_numbers_over_whole_numbers_are_no_row(load_text, above):
    data = load_text(as_csv(*above, *MARKS))
    assert data.X.tolist() == MARKS
    assert f"row {len(above)} " in data.notes[0]


@pytest.mark.parametrize("header", [[400, 450, 520, 610], [10, 20, 30, 40], [0.5, 1, 2, 4]])
def test_numbers_that_may_be_a_header_stop_the_run(load_text, header):
    with pytest.raises(kmx.InputError, match="`header: 1`; if not, `header: 0`"):
        load_text(as_csv(header, *MARKS))


def test_the_first_row_of_growing_series_is_no_header(load_text):
    series = np.cumsum(np.tile(MARKS, 2), axis=0) + 150 * np.arange(8)
    assert len(load_text(as_csv(*series)).X) == 24


@pytest.mark.parametrize(("at", "low"), [(0, 1000), (4, 1000), (0, 100_000)])
def test_nameless_random_identifiers_stop_the_run(load_text, at, low):
    ids = low + np.random.default_rng(0).permutation(9 * low)[:24]
    text = as_csv(*np.insert(MARKS, at, ids, axis=1))
    with pytest.raises(kmx.InputError, match=f"'x{at + 1}'.*may be identifiers"):
        load_text(text)
    assert load_text(text, drop=at + 1).X.tolist() == MARKS


@pytest.mark.parametrize("header", [["country", 2020], [2019, 2020]])
def test_one_or_two_years_are_a_header(load_text, header):
    rows = [[name if "country" in header else a, 30 * b] for name, a, b, *_ in PUPILS]
    assert len(load_text(as_csv(header, *rows)).X) == 24
