"""A name and a sentence for each cluster, from what sets it apart."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.sparse import csr_array

from kmx.core.groups import grouped
from kmx.segmentation.features import Feature, percent
from kmx.segmentation.result import Result

WEAKEST = 0.25  # A row of the cluster is then above a row of the rest five times in eight.
CENTRAL = 0.4
IN_NAME, IN_SENTENCE = 2, 3
MOST_IN_NAME = 4
MID = "mid"

Wording = tuple[list[str], list[str]]
"""Each cluster's name, and its sentence."""


@dataclass(frozen=True)
class Trait:
    """A feature in which one cluster is high, low or mid; or, with no word, a level that it has."""

    feature: Feature
    word: str
    strength: float
    figure: str


def by_columns(features: Sequence[Feature], k: int) -> Wording:
    """Names come from the columns that took part. One that would be shared gets longer."""
    if k == 1:
        return ["All rows"], ["One cluster holds every row."]
    traits = [_traits(features, j) for j in range(k)]
    own = [_in_naming_order([t for t in each if t.feature.took_part]) for each in traits]
    counts = [sum(t.strength >= each[0].strength / 2 for t in each[:IN_NAME]) for each in own]
    for _ in range(MOST_IN_NAME - 1):
        keys = [
            frozenset((t.feature.name, t.word) for t in each[:n])
            for each, n in zip(own, counts, strict=True)
        ]
        uses = Counter(keys)
        counts = [
            n + (uses[key] > 1 and n < MOST_IN_NAME) for n, key in zip(counts, keys, strict=True)
        ]
    # Where words cannot tell clusters apart, as in slices of one column, figures do.
    names = [
        _name(each[:n]) if uses[key] == 1 else _name_by_figures(each[:IN_SENTENCE])
        for each, n, key in zip(own, counts, keys, strict=True)
    ]
    told = [each[: max(n, IN_SENTENCE)] for each, n in zip(own, counts, strict=True)]
    return names, [_sentence(*pair) for pair in zip(told, traits, strict=True)]


def by_terms(terms: list[list[Feature]]) -> Wording:
    names, sentences = [], []
    for j, own in enumerate(terms):
        names.append(", ".join(term.name for term in own[:3]) or "No distinctive terms")
        uses = [
            f"“{t.name}” ({t.text(t.figures[j])}, against {t.text(t.figures[-1])}{suffix})"
            for t, suffix in zip(own, [" overall", "", ""], strict=False)
        ]
        more = f"; also {_joined([f'“{term.name}”' for term in own[IN_SENTENCE:]])}"
        text = f"Its documents use {_joined(uses)}{more if own[IN_SENTENCE:] else ''}."
        sentences.append(text if own else "No term is more common in it than in the rest.")
    return names, sentences


def by_edges(result: Result) -> Wording:
    """A graph's cluster is named after the vertex with most edges within it."""
    labels, k = result.grouping.labels, result.grouping.k
    tails, heads = csr_array(result.grouping.data.values).nonzero()
    inner = np.bincount(tails, labels[tails] == labels[heads], len(labels))
    within, edges = np.bincount(labels, inner, k), np.bincount(labels[tails], minlength=k)
    hubs = [int(np.where(labels == j, inner, -1).argmax()) for j in range(k)]
    sentences = [
        f"{percent(within[j] / edges[j])} of its vertices' edges stay within it."
        if edges[j]
        else "No edge starts in it."
        for j in range(k)
    ]
    return [f"Around {row_name(result, hub)}" for hub in hubs], sentences


def by_rows(result: Result, typical: Sequence[int], features: Sequence[Feature]) -> Wording:
    """The columns of vectors mean nothing singly, so a cluster goes by its most typical row."""
    grouping, sentences = result.grouping, []
    spreads = np.bincount(grouping.labels, result.distances) / grouping.sizes
    for j, spread in enumerate(spreads):
        text = f"Its rows lie {spread:.3g} from its centre on average, against "
        text += f"{result.distances.mean():.3g} overall."
        sentences.append(text + _aside(_traits(features, j)))
    return [f"Like {row_name(result, row)}" for row in typical], sentences


def row_name(result: Result, row: int) -> str:
    """Its number in the file, unless the user asked for names."""
    ids = result.grouping.data.ids
    return ids[row] if ids else f"row {result.row_numbers[row]}"


def _traits(features: Sequence[Feature], j: int) -> list[Trait]:
    """The strongest first, and one at most for each column."""
    found = []
    for feature in features:
        contrast, own, overall = feature.contrast[j], feature.figures[j], feature.figures[-1]
        if feature.centrality[j] > max(CENTRAL, abs(contrast)):
            found.append(Trait(feature, MID, feature.centrality[j], feature.text(own)))
        elif feature.statistic == "share":
            if contrast >= WEAKEST and own > 0.5:
                found.append(Trait(feature, "", contrast, feature.text(own)))
        elif abs(contrast) >= WEAKEST and contrast * (own - overall) > 0:
            word = "high" if contrast > 0 else "low"
            found.append(Trait(feature, word, abs(contrast), feature.text(own)))
    found.sort(key=lambda trait: -trait.strength)
    return [same[0] for same in grouped(found, lambda trait: trait.feature.column).values()]


def _in_naming_order(traits: list[Trait]) -> list[Trait]:
    """A fairly strong trait in the other direction says more than a second one in the same."""
    for at, trait in enumerate(traits):
        if {trait.word, traits[0].word} == {"high", "low"} and trait.strength > 0.6 * traits[
            0
        ].strength:
            return [traits[0], trait, *traits[1:at], *traits[at + 1 :]]
    return traits


def _name(traits: list[Trait]) -> str:
    parts = [
        f"{word} {_joined(names)}" if word else ", ".join(names)
        for word, same in _by_word(traits)
        for names in [[trait.feature.name for trait in same]]
    ]
    text = ", ".join(parts) or "Near the average"
    return text[0].upper() + text[1:] if any(trait.word for trait in traits) else text


def _name_by_figures(traits: list[Trait]) -> str:
    parts = [f"{t.feature.name} about {t.figure}" if t.word else t.feature.name for t in traits]
    return ", ".join(parts) or "Near the average"


def _by_word(traits: list[Trait]) -> list[tuple[str, list[Trait]]]:
    groups = grouped(traits, lambda trait: trait.word)
    return [(word, groups[word]) for word in ("high", MID, "low", "") if word in groups]


def _sentence(told: list[Trait], traits: list[Trait]) -> str:
    """Such as "Typically high in a (9, against 5 overall) and b (3, against 1), and low in c"."""
    if not told:
        return "No column that took part sets it apart on its own." + _aside(traits)
    clauses, suffix = [], " overall"
    for word, same in _by_word(told):
        parts = []
        for trait in same:
            parts.append(_compared(trait, suffix))
            suffix = ""
        lead = {MID: "in the middle in", "": "mostly"}.get(word, f"{word} in")
        clauses.append(f"{lead} {_joined(parts)}")
    text = "; ".join(clauses)
    return f"{text[0].upper()}{text[1:]}.{_aside(traits)}"


def _aside(traits: list[Trait]) -> str:
    """On the strongest of the columns that took no part."""
    for trait in traits:
        if not trait.feature.took_part:
            return f" Also {f'{trait.word} in' if trait.word else 'mostly'} {_compared(trait)}."
    return ""


def _compared(trait: Trait, suffix: str = "") -> str:
    feature = trait.feature
    statistic = "median " if feature.statistic == "median" else ""
    overall = feature.text(feature.figures[-1])
    return f"{feature.name} ({statistic}{trait.figure}, against {overall}{suffix})"


def _joined(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
