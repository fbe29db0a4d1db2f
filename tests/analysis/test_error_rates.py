"""A small run of the simulation in benchmarks/bench_verdicts.py."""

import pytest
from scipy import stats

from benchmarks.bench_verdicts import real_results, sentences, wrong_share

STUDIES = 40


@pytest.fixture(scope="module")
def cases():
    return sentences(real_results(["iris"], 200))


def test_no_sentence_is_wrong_in_more_than_one_study_in_twenty(cases):
    # The count is itself random: only one that 5% could hardly give would show a fault.
    most = stats.binom.isf(0.001, STUDIES, 0.05) / STUDIES
    for sentence, own in cases.items():
        if not sentence.startswith("not said"):
            assert max(wrong_share(case, 10, STUDIES) for case in own) <= most, sentence


def test_the_simulation_does_catch_an_interval_that_misses_the_tail(cases):
    misses = cases["not said: the interval covers the mean"]
    assert max(wrong_share(case, 10, STUDIES) for case in misses) > 0.25
