import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from kmx.analysis.significance import (
    ALPHA,
    Sample,
    compare,
    corrected,
    holm,
    ranks,
    sign_flip,
    signed_rank,
)


def sample(values, first_seed=0, **fields):
    return Sample(first_seed + np.arange(len(values)), np.array(values, dtype=float), **fields)


def scipy_flip(gaps, resamples=np.inf):
    options = {"permutation_type": "samples", "n_resamples": resamples, "rng": 1}
    return stats.permutation_test((gaps,), np.mean, **options).pvalue


@given(st.lists(st.integers(-4, 9), min_size=2, max_size=10))
def test_the_sign_flip_p_is_scipys_exact_one(whole):
    assert sign_flip(np.array(whole) / 10).p == pytest.approx(scipy_flip(np.array(whole, float)))


@pytest.mark.parametrize("pairs", [15, 100, 1001])
def test_beyond_enumeration_it_agrees_with_scipys_resampling(pairs):
    gaps = np.random.default_rng(pairs).normal(size=pairs)
    gaps += 1.9 / math.sqrt(pairs) - gaps.mean()
    found = sign_flip(gaps)
    assert found.p == pytest.approx(scipy_flip(gaps, 4999), abs=0.015)
    student = stats.ttest_1samp(gaps, 0).confidence_interval()
    assert found.high - found.low == pytest.approx(student.high - student.low, rel=0.05)


@pytest.mark.parametrize("pairs", [6, 10, 40, 20_000])
def test_the_interval_holds_just_the_centres_that_are_not_rejected(pairs):
    gaps = np.random.default_rng(pairs).exponential(size=pairs)
    found = sign_flip(gaps)
    for end, outward in ((found.low, -1e-7), (found.high, 1e-7)):
        assert sign_flip(gaps - end - outward).p <= ALPHA < sign_flip(gaps - end + outward).p


def test_many_ties_do_not_lend_weight_to_a_few_differences():
    assert sign_flip(np.array([1.0] * 4 + [0.0] * 5000)).p == 1 / 8


def test_sums_in_another_order_are_ties():
    values = 78 + np.random.default_rng(0).random(50)
    found = compare(sample(values), sample(values * (1 + 1e-14)))
    assert (found.p, found.estimate, found.all_tied) == (1, 0, True)


@pytest.mark.parametrize("unit", [1e-280, 1e280])
def test_units_do_not_matter(unit):
    a, b = np.random.default_rng(0).normal(size=(2, 20))
    for same_data in (True, False):
        plain, scaled = (
            compare(sample(a * u), sample(b * u), same_data=same_data).p for u in (1, unit)
        )
        assert plain == scaled


def test_pairs_are_made_by_seed():
    values = np.random.default_rng(0).normal(size=30)
    found = compare(sample(values[:20]), sample(values[8:] + 0.01, first_seed=8))
    assert (found.count, found.left_out) == (12, 18)
    assert found.estimate == pytest.approx(-0.01) and found.p < 0.001


def test_samples_with_other_seeds_get_an_unpaired_test():
    a, b = np.random.default_rng(0).normal(size=(2, 40))
    found = compare(sample(a + 0.5), sample(b[:25], first_seed=100))
    welch = stats.ttest_ind(a + 0.5, b[:25], equal_var=False)
    assert found.p == pytest.approx(welch.pvalue, abs=0.02)
    assert (found.low, found.high) == pytest.approx(welch.confidence_interval())


def test_constant_samples_need_enough_repeats_to_differ():
    assert compare(sample([1] * 3), sample([2] * 3, first_seed=9)).too_few
    assert compare(sample([1] * 4), sample([2] * 4, first_seed=9)).p == pytest.approx(2 / 70)
    assert compare(sample([1] * 5), sample([2] * 5)).too_few
    assert compare(sample([1] * 6), sample([2], exact=True)).p == 1 / 32


def test_cross_validation_gets_the_corrected_t_test():
    a, b = np.random.default_rng(0).normal(size=(2, 10, 10)) + np.array([0.3, 0])[:, None, None]
    found = compare(*(sample(x.mean(axis=1), cross_validated=True, folds=x) for x in (a, b)))
    plain_t = stats.ttest_rel(a.ravel(), b.ravel()).statistic
    assert found.p == pytest.approx(2 * stats.t.sf(abs(plain_t) / math.sqrt(1 + 100 / 9), 99))


def test_holm_by_hand():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.9]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.9])


def test_a_larger_family_needs_more_repeats():
    found = sign_flip(np.ones(6))
    assert not corrected([found])[0].too_few and corrected([found, found])[0].too_few


def test_ranks_are_scipys_but_forgive_rounding():
    values = np.array([3, 0.1 + 0.2, 0.3, -1, 3, 7])
    assert ranks(values).tolist() == stats.rankdata(values.round(9)).tolist()


def test_the_signed_rank_test_is_exact_with_and_without_ties():
    untied, tied = np.array([1.0, -2, 3, 4, 5, 6, 7, 0]), np.array([1.0, -1, 2, 2, 2, 5, 7, 0])
    assert signed_rank(untied).p == 2 * 3 / 128
    exact = stats.wilcoxon(tied[:-1], method=stats.PermutationMethod())
    assert signed_rank(tied).p == pytest.approx(exact.pvalue)


def local_optima(rng, shape):
    """SSEs as k-means gives them: mostly the best optimum, now and then a far worse one."""
    found = rng.choice([78.851, 78.856, 142.75], shape, p=[0.45, 0.35, 0.2])
    return found * (1 + 1e-15 * rng.normal(size=shape))


def timings(rng, shape):
    return rng.lognormal(size=shape)


@pytest.mark.parametrize("draw", [local_optima, timings])
@pytest.mark.parametrize(("repeats", "rivals"), [(6, 1), (10, 1), (10, 3), (30, 1)])
def test_equal_algorithms_are_called_different_at_most_one_time_in_twenty(draw, repeats, rivals):
    studies = draw(np.random.default_rng(0), (600, 1 + rivals, repeats))
    false = sum(
        any(t.p <= ALPHA for t in corrected([compare(sample(r), sample(base)) for r in others]))
        for base, *others in studies
    )
    # The count is itself random: only one that 5% could hardly give would show a fault.
    assert false <= stats.binom.isf(0.01, len(studies), ALPHA)


def test_over_all_signs_the_rate_is_exactly_at_most_one_in_twenty():
    sizes = np.random.default_rng(0).lognormal(size=9)
    signs = 1 - 2 * (np.arange(512)[:, None] >> np.arange(9) & 1)
    assert sum(sign_flip(sizes * row).p <= ALPHA for row in signs) == 24  # 4.7% of 512


def test_rounding_in_the_gaps_does_not_move_p():
    signs = np.array([1.0, 1, 1, 1, 1, 1, -1, 1])
    noisy = signs * 0.004 + np.array([3, 1, 4, 1, 5, 9, 2, 6]) * 1e-13
    assert sign_flip(noisy).p == 2 * (1 + 8) / 256
