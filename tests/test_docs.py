"""Every config, Python block and `kmx` command in the docs is run, page by page."""

import re
import runpy
import shlex
import shutil
from pathlib import Path

import pytest
from typer.testing import CliRunner

from kmx.cli.app import app
from kmx.experiment.config.reading import bundled_studies, read_config
from kmx.experiment.plan import checked_plan

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
BLOCK = re.compile(r"^```(yaml|python|sh)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def run_command(line):
    words = shlex.split(line, comments=True)[1:]
    words, target = (words[:-2], words[-1]) if words[-2:-1] == [">"] else (words, None)
    if words[0] == "run":
        words += ["--jobs", "1"]
        if Path(words[1]).stem in (*bundled_studies(), "experiment"):  # Too long in full.
            words += ["--set", "repeats=2"]
    result = CliRunner().invoke(app, words, catch_exceptions=False)
    assert result.exit_code == 0, f"{line}\n{result.output}"
    if target:
        Path(target).write_text(result.stdout, encoding="utf-8")


@pytest.mark.parametrize(
    "page",
    [page for page in PAGES if BLOCK.search(page.read_text("utf-8"))],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, tmp_path, monkeypatch):
    shutil.copytree(ROOT / "docs" / "examples", tmp_path, dirs_exist_ok=True)
    shutil.copytree(ROOT / "configs", tmp_path / "configs")
    monkeypatch.chdir(tmp_path)
    variables = {}
    for language, code in BLOCK.findall(page.read_text("utf-8")):
        if named := re.match(r"# (\S+\.(?:yaml|py))\n", code):
            Path(named[1]).write_text(code, encoding="utf-8")
            if language == "yaml":
                assert checked_plan(read_config(named[1])).study.cells
        elif language == "python":
            Path("block.py").write_text(code, encoding="utf-8")
            variables = runpy.run_path("block.py", variables, "__main__")
        else:
            assert language == "sh", f"A whole config starts with its name: {code}"
            for line in code.replace("\\\n", "").splitlines():
                if line.startswith("kmx "):
                    run_command(line)


def anchors(page):
    """The headings of a page, as GitHub spells them in a link."""
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)", page.read_text("utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"
