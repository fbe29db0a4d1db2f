import pytest

from kmx.core.errors import InputError
from kmx.data.spec import parse_spec
from kmx.tasks.motors.bus import MotorBus
from kmx.tasks.motors.table import load_motor_table
from tests.tasks.motors.motor_tables import BUNDLED

TEXT = BUNDLED.read_text()


def loaded(folder, text, **keys):
    (folder / "own.csv").write_text(text, encoding="utf-8")
    return load_motor_table(parse_spec({"path": "own.csv", **keys}, folder))


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        (",Xm,", ",Xmag,", "own.csv has no column named Xm"),
        ("\n3,", "\n2,", "row 4, column 'id': '2' is also the id in row 3"),
        ("0.056", "-0.056", r"row 2 \(motor 1\), column 'R1': expected 0 or more, found -0.056"),
        (",2.6,", ",0,", r"row 5 \(motor 4\), column 'TJ': expected a number above 0, found 0"),
        ("0.2,0.8", "0.3,0.8", r"row 2 \(motor 1\), column 'A' plus column 'C'.*found 1.1"),
        ("0.8,0.29", "0.8,0.3", "column 'share': the shares add up to 1.01"),
        ("0.8,0.29", "3,0.29", r"row 7 \(motor 6\): the motor cannot run .* L = 3"),
        ("0.8,0.29,1", "0.8,0.29,2", r"row 7 \(motor 6\), column 'reference'"),
        (",1\n", ",0\n", "no motor has a 1"),
        ("0.031", "inf", "row 6.*'R1'"),
        ("0.031", "", "row 6.*'R1'"),
    ],
)
def test_a_fault_in_the_table_is_named(tmp_path, old, new, message):
    with pytest.raises(InputError, match=message):
        loaded(tmp_path, TEXT.replace(old, new))


def test_the_order_and_case_of_the_columns_do_not_matter(tmp_path):
    lines = [
        ",".join(line.split(",")[::-1]) for line in TEXT.replace("Xm,R2", "XM,r2").splitlines()
    ]
    assert loaded(tmp_path, "\n".join(lines)).digest == loaded(tmp_path, TEXT).digest


def test_other_columns_are_ignored_whatever_they_hold(tmp_path):
    cells = ["kW", "3", "", "n/a", "7", "", "9"]
    lines = [f"{line},{cell}" for line, cell in zip(TEXT.splitlines(), cells, strict=True)]
    data = loaded(tmp_path, "\n".join(lines))
    assert data.digest == loaded(tmp_path, TEXT).digest
    assert [note for note in data.notes if "kW" in note] == ["Columns not used: 'kW'."]


def test_without_marks_every_motor_is_a_reference(tmp_path):
    assert MotorBus(loaded(tmp_path, TEXT)).reference.tolist() == [0, 4, 5]
    assert len(MotorBus(loaded(tmp_path, TEXT, drop="reference")).reference) == 6


def test_new_ids_make_new_trials(tmp_path):
    assert loaded(tmp_path, TEXT.replace("\n6,", "\n60,")).digest != loaded(tmp_path, TEXT).digest


def test_scaling_the_table_is_refused(tmp_path):
    with pytest.raises(InputError, match="takes no `scale`"):
        loaded(tmp_path, TEXT, scale="zscore")


def test_rounded_shares_are_made_to_add_up(tmp_path):
    data = loaded(tmp_path, TEXT.replace("0.8,0.29", "0.8,0.289"))
    assert MotorBus(data).motors.share.sum() == pytest.approx(1, abs=1e-15)
    assert "The shares add up to 0.999, so each was divided by that." in data.notes
