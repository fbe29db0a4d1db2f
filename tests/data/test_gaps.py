import pytest

import kmx

GAPS = "a,b\n1.5,2\n{},9\n2.5,4\n8,1\n"
GRADES = "name,maths,art\nAnn,Good,71\nGood,pass,64\nCy,{},80\nDi,90,fail\n"
WORDS = {"good": 85, "pass": 65, "fail": 50}


@pytest.mark.parametrize(
    "gap", ["", "NA", "?", "n/a", "NaN", "#DIV/0!", "#N/A", "-", "k.A.", "K. A.", "N.C.", "#ЗНАЧ!"]
)
def test_a_gap_stops_the_run_unless_it_is_dealt_with(load_text, gap):
    with pytest.raises(kmx.InputError, match=r"row 3, column 'a'.*`missing: drop`"):
        load_text(GAPS.format(gap))
    assert load_text(GAPS.format(gap), missing="mean").X[1].tolist() == [4, 9]
    assert load_text(GAPS.format(gap), missing="median").X[1].tolist() == [2.5, 9]
    assert load_text(GAPS.format(gap), missing="drop").row_numbers.tolist() == [2, 4, 5]


def test_a_code_can_be_declared_a_gap(load_text):
    assert load_text(GAPS.format("-999.0"), gaps=-999, missing="mean").X[1, 0] == 4
    assert len(load_text(GAPS.format("absent"), gaps=["absent"], missing="drop").X) == 3


def test_limits_and_gaps_are_counted_and_named(cases):
    with pytest.raises(kmx.InputError) as raised:
        kmx.load(cases / "14_detection_limit.csv")
    for part in ("row 5, column 'lead'", "'<0.01'", "3 such", "row 12", "row 18", "`below_limit"):
        assert part in str(raised.value)


def test_a_value_under_a_limit_is_low_and_not_typical(cases, load_text):
    path = cases / "14_detection_limit.csv"
    with pytest.raises(kmx.InputError, match="`below_limit: half`"):
        kmx.load(path, missing="mean")
    assert kmx.load(path, missing="mean", below_limit="half").X[[3, 10], 0].tolist() == [0.005] * 2
    assert load_text(GAPS.format("ND"), below_limit="half").X[1, 0] == 0.75
    assert load_text("a;b\n1,5;2\n< 0,2;9\n", below_limit="half").X[1, 0] == 0.1


def test_a_column_mostly_under_its_limit_stays(load_text):
    data = load_text("a,b\nND,2\nND,9\n0.5,4\nND,1\n", below_limit="half")
    assert data.X[:, 0].tolist() == [0.25, 0.25, 0.5, 0.25]


def test_word_grades_become_numbers(load_text):
    data = load_text(GRADES.format("PASS"), words=WORDS)
    assert data.X.tolist() == [[85, 71], [65, 64], [65, 80], [90, 50]]
    assert len(load_text(GRADES.format(""), words=WORDS, missing="drop").X) == 3


def test_an_unknown_word_is_an_error(load_text):
    with pytest.raises(kmx.InputError, match=r"row 4, column 'maths'.*'goood'.*mean 'good'"):
        load_text(GRADES.format("goood"), words=WORDS, missing="drop")


def test_a_missing_label_is_a_gap_that_cannot_be_filled(load_text):
    text = "a,label\n1.5,1\n2.5,\n3.5,2\n"
    with pytest.raises(kmx.InputError, match="row 3, column 'label'"):
        load_text(text, missing="mean")
    assert load_text(text, missing="drop").y.tolist() == [1, 2]


def test_dropping_every_row_is_refused(load_text):
    with pytest.raises(kmx.InputError, match="leaves none"):
        load_text("a,b\n1.5,\n,2.5\n3.5,\n,0.5\n", missing="drop")


def test_an_unknown_word_in_most_cells_does_not_make_categories_of_numbers(load_text):
    text = "a,b\n" + "".join(f"{at}.5,{'refused' if at % 3 else 7 * at}\n" for at in range(300))
    with pytest.raises(kmx.InputError, match=r"row 3, column 'b'.*'refused'.*`gaps`"):
        load_text(text)
