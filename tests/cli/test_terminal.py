import os
import subprocess
import sys
from contextlib import suppress

import pytest
from rich.cells import cell_len

from kmx.analysis.claims.verdicts import judge_claims
from kmx.analysis.table import Estimate, Table
from kmx.cli.console import out
from kmx.cli.terminal import print_tables, print_verdicts
from kmx.core.output_folder import write_folder
from kmx.store.export import exported
from tests.analysis.made_up import cell, made_up


@pytest.fixture(autouse=True)
def eighty_columns(monkeypatch):
    monkeypatch.setattr(out, "_width", 80)


def test_a_note_shared_by_neighbours_is_printed_once(capsys):
    row = ["x", Estimate(1, mark="best"), Estimate(22, mark="close")]
    table = Table("t", ["Data", "a", "b"], [row], ["Note."])
    print_tables([table, table])
    lines = ["t", "Data   a    b", "-------------", "x     1*  22~"]
    legend = "* best. ~ not shown to be worse. Note."
    assert capsys.readouterr().out.splitlines() == [*lines, "", *lines, legend, ""]


def test_one_long_name_is_wrapped_to_leave_room_for_the_figures(capsys):
    print_tables([Table("t", ["Name", "a", "b", "c"], [["word " * 13, *[10**12] * 3]])])
    assert capsys.readouterr().out.count("Name") == 1


def test_wide_characters_in_a_title_stay_within_the_width(capsys):
    print_tables([Table("米の産地 " * 20, [], [], ["米" * 60])])
    assert max(map(cell_len, capsys.readouterr().out.splitlines())) <= 80


def test_a_claim_takes_three_lines(capsys):
    claim = {
        "says": "[red] wins",
        "metric": "sse",
        "algorithm": "new",
        "beats": "old",
        "printed": 3,
    }
    cells = cell("old", sse=[2.5] * 8), cell("new", sse=[1.5] * 8)
    print_verdicts(judge_claims(made_up(*cells, claims=[claim])))
    assert capsys.readouterr().out.splitlines()[:5] == [
        "[red] wins",
        "  Rule: for new, sse beats old.",
        "  holds  iris: 1.500 vs 2.500, p = 0.008; lower on 8 of 8 seeds; printed 3",
        "",
        "Verdicts: holds 1.",
    ]


STEERING = "a\x1b]0;title\x07\x9b2J\rb\u202e"
SPELLED = r"a\x1b]0;title\x07\x9b2J\rb\u202e"


def on_a_terminal(folder, *arguments):
    """What Python, with these arguments, sends to a terminal."""
    screen, terminal = pytest.importorskip("pty").openpty()
    streams = {"stdout": terminal, "stderr": terminal}
    with subprocess.Popen([sys.executable, *arguments], cwd=folder, **streams):
        os.close(terminal)
        shown = b""
        with suppress(OSError), os.fdopen(screen, "rb", 0) as stream:  # Linux ends with an error.
            while more := stream.read(4096):
                shown += more
    return shown.decode()


def test_whatever_is_written_to_a_terminal_stays_text(tmp_path):
    script = f"""
import sys
from kmx.cli.console import err, out, protect_terminal, say
protect_terminal()
text = {STEERING!a}
print(text), say(text), out.show(text, "bold"), err.print(text)
for byte in (text + "米\\tx\\r\\n").encode():
    sys.stdout.buffer.write(bytes([byte]))
"""
    shown = on_a_terminal(tmp_path, "-c", script)
    assert shown.count(SPELLED) == 5 and shown.endswith("米\tx\r\r\n")


def test_a_command_spells_out_control_characters_on_a_terminal_alone(kmx_command, tmp_path):
    name = STEERING.replace("\r", "")
    write_folder(tmp_path, exported(made_up(cell(name, sse=[1.5, 2.5]), folder=tmp_path)))
    shown = on_a_terminal(tmp_path, "-m", "kmx", "compare", ".", "--format", "csv")
    assert SPELLED.replace(r"\r", "") in shown and "\x1b" not in shown
    assert name in kmx_command("compare", ".", "--format", "csv").stdout


def test_a_file_or_a_pipe_gets_utf_8_whatever_the_code_page():
    script = "from kmx.cli.console import *; protect_terminal(); print('\\u7c73'); say('\\u7c73')"
    windows = os.environ | {"PYTHONIOENCODING": "cp1252"}
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, env=windows)
    assert done.stdout.strip() == done.stderr.strip() == "米".encode()
