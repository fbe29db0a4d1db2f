"""Running configs in this process, and reading what they wrote."""

import csv
import textwrap

from scipy.sparse import random_array

from kmx.experiment.config.reading import read_config
from kmx.experiment.execution.job import count_trials
from kmx.experiment.plan import checked_plan
from kmx.experiment.run import run_plan


class Counts:
    notes = ""

    def note(self, text):
        self.notes += text

    def starting(self, pending):
        self.fitted, self.scored = count_trials(pending.fits), count_trials(pending.scorings)


def write(folder, text, name="study.yaml"):
    (folder / name).write_text(textwrap.dedent(text).lstrip("\n"), encoding="utf-8")
    return folder / name


def plan_of(folder, text, *overrides):
    return checked_plan(read_config(write(folder, text), overrides))


def run(config, *overrides, jobs=1, **options):
    """Run into `out` beside the config. Returns the counts, with `.results` and `.rows`."""
    counts, out = Counts(), config.parent / "out"
    plan = checked_plan(read_config(config, overrides))
    counts.reasons = plan.notes
    options |= {"jobs": jobs, "note": counts.note, "starting": counts.starting}
    counts.results = run_plan(plan, out, **options)
    counts.rows = rows_of(out)
    return counts


def too_wide_to_be_dense():
    """30,000 values, which would take 24 GB as an array."""
    return random_array((10_000, 300_000), density=1e-5, format="csr", rng=0)


def rows_of(out, name="runs.csv"):
    """A result table without its times."""
    with (out / name).open(encoding="utf-8-sig", newline="") as file:
        rows = list(csv.DictReader(file))
    return [{k: v for k, v in row.items() if not k.startswith("seconds")} for row in rows]
