"""How often each sentence of a verdict is wrong, by simulation on real, skewed results.

Many real trials of each method stand for all that it could give. A simulated study draws its
repeats from them, so the truth is known.
"""

from argparse import Namespace
from collections.abc import Callable, Iterator
from functools import partial
from itertools import combinations

import numpy as np

import kmx
from benchmarks.timing import print_header, print_row
from kmx.analysis.outcomes import LOSS, WIN, outcome_of
from kmx.analysis.significance import (
    Sample,
    compare,
    compare_medians,
    corrected,
    differences,
    sign_flip,
)

DATASETS = ["iris", "wine", "zoo", "glass", "ionosphere", "vehicle"]
RANDOM = ["kmeans", "kmeans++", {"name": "kmeans++", "n_init": 3, "as": "best of 3"}]
FIXED = [{"name": "linkage", "method": "ward"}, "spss-kmeans"]
TRIALS, REPEATS = 2000, (10, 30, 100)
# The worst of many noisy rates is too high, so the worst few are measured afresh, more exactly.
STUDIES, WORST_FEW, MORE_STUDIES = 100, 4, 2000

Case = Callable[[np.random.Generator, int], bool]
"""Simulates one study of so many repeats, and tells whether its sentence was wrong."""


def main(options: Namespace) -> None:
    columns = ["Sentence", "Cases", *(f"{n} repeats: mean, worst" for n in REPEATS)]
    print_header("Share of studies in which the sentence is wrong", columns)
    for sentence, cases in sentences(real_results(DATASETS, TRIALS)).items():
        if options.only in sentence:
            print_row(sentence, str(len(cases)), *(_rates(cases, n) for n in REPEATS))


def real_results(datasets: list[str], trials: int) -> Iterator[list[np.ndarray]]:
    """For each data set and metric, each method's values by seed. Deterministic ones have one."""
    config = {"datasets": datasets, "algorithms": RANDOM + FIXED, "metrics": ["sse", "ari"]}
    for _, runs in kmx.run(config | {"repeats": trials}, jobs=1).runs.groupby("dataset"):
        for metric in config["metrics"]:
            yield [own[metric].to_numpy() for _, own in runs.groupby("algorithm", sort=False)]


def sentences(results: Iterator[list[np.ndarray]]) -> dict[str, list[Case]]:
    pools, pairs, fixed = [], [], []
    for methods in results:
        random = methods[: len(RANDOM)]
        pools += random
        pairs += combinations(random, 2)
        for pool in random:
            # Beside the real ones, the two results that are hardest to tell from the method's.
            others = *methods[len(RANDOM) :], [pool.mean()], [np.median(pool)]
            fixed += [(pool, np.array(other)) for other in others]
    both = partial(_wrong_win, readings=(_by_mean, _by_seeds))
    return {
        "better on most seeds": [partial(_wrong_win, p, readings=(_by_seeds,)) for p in fixed],
        "better on average or on most seeds": [partial(both, pair) for pair in pairs],
        "better than its own copy": [partial(_beats_copy, pool) for pool in pools],
        "worse than the best of its five copies": [partial(_is_unmarked, pool) for pool in pools],
        "has the better median": [partial(_wrong_median, pair) for pair in pairs + fixed],
        "not said: better on average": [
            partial(_wrong_win, p, readings=(_by_mean,)) for p in pairs
        ],
        "not said: the interval covers the mean": [partial(_misses, pool) for pool in pools],
        "not said: the interval covers the difference": [partial(_misses, a - b) for a, b in pairs],
    }


def wrong_share(case: Case, repeats: int, studies: int, seed: int = 0) -> float:
    rng = np.random.default_rng(seed)
    return float(np.mean([case(rng, repeats) for _ in range(studies)]))


def _rates(cases: list[Case], repeats: int) -> str:
    rates = [wrong_share(case, repeats, STUDIES, seed) for seed, case in enumerate(cases)]
    suspects = [cases[i] for i in np.argsort(rates)[-WORST_FEW:]]
    worst = max(wrong_share(case, repeats, MORE_STUDIES, len(cases)) for case in suspects)
    return f"{np.mean(rates):.1%}, {worst:.1%}"


def _study(pools: tuple[np.ndarray, ...], rng: np.random.Generator, n: int) -> list[Sample]:
    """The same seeds of each method."""
    seeds = rng.integers(len(pools[0]), size=n)
    return [
        Sample(np.arange(n), pool[seeds]) if len(pool) > 1 else Sample(np.arange(1), pool, True)
        for pool in pools
    ]


def _by_mean(first: np.ndarray, second: np.ndarray) -> float:
    return float(differences(first.mean(), second.mean()))


def _by_seeds(first: np.ndarray, second: np.ndarray) -> float:
    return float(np.sign(differences(first, second)).sum())


def _said(test: object) -> int:
    """1 if the first is said to be higher, -1 if lower, else 0."""
    return {WIN: 1, LOSS: -1}.get(outcome_of(test, True), 0)


def _wrong_win(pair: tuple, rng: np.random.Generator, n: int, readings: tuple) -> bool:
    said = _said(compare(*_study(pair, rng, n)))
    return bool(said) and all(said * truth(*pair) <= 0 for truth in readings)


def _wrong_median(pair: tuple, rng: np.random.Generator, n: int) -> bool:
    said = _said(compare_medians(*_study(pair, rng, n)))
    return bool(said) and said * differences(*map(np.median, pair)) <= 0


def _beats_copy(pool: np.ndarray, rng: np.random.Generator, n: int) -> bool:
    return _said(compare(*_study((pool,), rng, n), *_study((pool,), rng, n))) > 0


def _is_unmarked(pool: np.ndarray, rng: np.random.Generator, n: int) -> bool:
    own, *copies = (_study((pool,), rng, n)[0] for _ in range(6))
    best = min([own, *copies], key=lambda sample: sample.values.mean())
    if best is own or compare(own, best).p > 0.05:  # A correction only raises p.
        return False
    return _said(corrected([compare(s, best) for s in (own, *copies) if s is not best])[0]) > 0


def _misses(pool: np.ndarray, rng: np.random.Generator, n: int) -> bool:
    found = sign_flip(rng.choice(pool, n))
    return bool(differences(found.low, pool.mean()) > 0 or differences(found.high, pool.mean()) < 0)
