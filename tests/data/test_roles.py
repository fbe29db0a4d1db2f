import numpy as np
import pytest

import kmx

MEASURED = [3.5, 1.5, 9.5, 2.5, 7.5, 4.5, 8.5, 0.5, 6.5, 5.5, 2.25, 7.25]
WHOLE = [310, 150, 950, 270, 720, 480, 830, 105, 660, 590, 225, 777]


def table(name, cells):
    return f"{name},m\n" + "".join(f"{a},{b}\n" for a, b in zip(cells, MEASURED, strict=True))


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("ID", WHOLE),
        ("SampleID", [1, 2] * 6),
        ("Student no.", WHOLE),
        ("学号", WHOLE),
        ("Matrikelnummer", WHOLE),
        ("N° échantillon", [7, 9, 12] * 4),
        ("zip", [10115, 80331] * 6),
        ("", WHOLE),
        ("n", range(1, 13)),
        ("n", [3, 1, 9, 2, 7, 4, 8, 12, 6, 5, 11, 10]),
        ("n", [*range(101, 107), *range(109, 115)]),
        ("lot", [f"{n:05}" for n in WHOLE]),
        ("card", [9007199254740993 + n for n in WHOLE]),
        ("card", ["", *(9007199254740993 + n for n in WHOLE[1:])]),
        ("mobile", [f"+4930123{n:04}" for n in WHOLE]),
        ("Roll", WHOLE),
        ("day", ["", *(20210100 + n % 28 + 1 for n in WHOLE[1:])]),
        ("day", [20210100 + n % 28 + 1 for n in WHOLE]),
        ("date", [44000 + n for n in WHOLE]),
        ("sown", [f"{n % 28 + 1}.03.2021" for n in WHOLE]),
        ("remark", ["fine"] * 11 + [3]),
    ],
)
def test_identifiers_dates_and_text_are_left_out_and_named(load_text, name, cells):
    data = load_text(table(name, cells))
    assert data.columns == ["m"]
    assert repr(name or "x1") in data.notes[-1]


@pytest.mark.parametrize(
    ("name", "cells"),
    [
        ("income", WHOLE),
        ("income", sorted(WHOLE)),
        ("income", [44000 + 10 * (n // 10) for n in WHOLE]),
        ("income", [37001 + 12 * n for n in WHOLE]),
        ("SNR", WHOLE),
        ("acid", WHOLE),
        ("number of visits", WHOLE),
        ("refractive index", WHOLE),
        ("telephone", [0, 1] * 6),
        ("mark", ["07", *range(20, 53, 3)]),
        ("mark", ["098", *WHOLE[1:]]),
    ],
)
def test_measurements_stay(load_text, name, cells):
    assert load_text(table(name, cells)).columns == [name, "m"]


@pytest.mark.parametrize("start", [44_927, 1_672_531_200, 1_672_531_200_000])  # 1 January 2023
def test_numbers_that_may_be_dates_are_used_only_if_asked_for(load_text, start):
    text = table("sampled", [start + n // 10 for n in WHOLE])
    with pytest.raises(kmx.InputError, match=r"'sampled'.* dates, of about 2023"):
        load_text(text)
    assert load_text(text, drop="sampled").columns == ["m"]
    assert load_text(text, columns=["sampled", "m"]).X[0, 0] == start + 31


def test_one_odd_cell_never_drops_a_column(load_text):
    for nominal in (False, True):
        with pytest.raises(kmx.InputError, match=r"row 13, column 'a'.*'7l7'"):
            load_text(table("a", [*WHOLE[:-1], "7l7"]), nominal=nominal)


def test_keys_choose_columns_in_any_case_or_by_number(load_text):
    text = "ID,Kind,a,b,c\n7,x,1.5,2.5,3.5\n9,y,4.5,5.5,6.5\n"
    data = load_text(text, label="kind", columns=["c", "ID"])
    assert (data.X.tolist(), data.y.tolist(), data.k) == ([[3.5, 7], [6.5, 9]], ["x", "y"], 2)
    assert load_text(text, drop="a, b").columns == ["c"]
    assert load_text(text, id=3).ids == ["1.5", "4.5"]
    with pytest.raises(kmx.InputError, match=r"Unknown column 'knd'\. Did you mean 'Kind'"):
        load_text(text, label="knd")


def test_identifiers_keep_their_zeros_and_a_label_may_be_na(cases):
    data = kmx.load(cases / "11_ids_and_text.csv", label="region")
    assert data.ids[0] == "000042"
    assert data.class_names.tolist() == ["Asia, East", "EU", "NA"]


def test_labels_that_look_alike_are_pointed_out(load_text):
    assert "'Iran' and 'iran'" in load_text(table("label", ["Iran", "iran", "Spain"] * 4)).notes[-1]


def test_nominal_columns_become_sorted_codes_with_their_gaps(load_text):
    data = load_text(table("balance", ["none", "<0", "", ">=7"] * 3), nominal=True)
    assert data.levels == {"balance": ["<0", ">=7", "none"]}
    assert np.array_equal(data.X[:4, 0], [2, 0, np.nan, 1], equal_nan=True)


def test_words_alone_make_a_table(load_text):
    text = "hair,label\ny,a\nn,b\ny,a\n"
    assert load_text(text, nominal=True).X.tolist() == [[1], [0], [1]]
