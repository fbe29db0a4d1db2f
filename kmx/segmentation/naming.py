"""A name and a sentence for each cluster, from what sets it apart."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field

import numpy as np
from scipy.sparse import csr_array

from kmx.analysis.grouping import Grouping
from kmx.core.arrays import Array
from kmx.core.groups import grouped
from kmx.core.wording import joined
from kmx.segmentation.features import Feature, percent
from kmx.segmentation.sheet import Sheet

WEAKEST = 0.25  # A row of the cluster is then above a row of the rest five times in eight.
CENTRAL = 0.4
MID_WEIGHT = 0.65  # To be in the middle says less than to be high or low.
IN_SENTENCE = MOST_IN_NAME = 3
MID = "mid"

Wording = Iterator[tuple[str, str]]
"""Each cluster's name, and its sentence."""


@dataclass(frozen=True, order=True)
class Trait:
    """A feature in which a cluster is high, low or mid; or, with no word, a level that it has.

    Traits are equal if they read the same in a name. They sort by `place`, that of their column.
    """

    place: int
    word: str
    feature: Feature = field(compare=False)
    strength: float = field(compare=False)
    figure: str = field(compare=False)


def by_columns(features: Sequence[Feature], k: int) -> Wording:
    """Names come from the columns that took part."""
    if k == 1:
        yield "All rows", "One cluster holds every row."
        return
    traits = [_traits(features, j) for j in range(k)]
    own = [[trait for trait in each if trait.feature.took_part] for each in traits]
    held = [{trait: trait.strength for trait in each} for each in own]
    named = [_telling(own[j], held[:j] + held[j + 1 :]) for j in range(k)]
    # Where words cannot tell clusters apart, as in slices of one column, figures do.
    uses = Counter(map(frozenset, named))
    sliced = [{t.place for t in chosen} for chosen, count in uses.items() if count > 1]
    columns = Counter(_without_unit(feature.name) for feature in features)
    for j, chosen in enumerate(named):
        told = [*dict.fromkeys(chosen + own[j])][: max(len(chosen), IN_SENTENCE)]
        is_slice = {trait.place for trait in chosen} in sliced
        name = _name_by_figures(told) if is_slice else _name(chosen, columns)
        yield name or "Near the average", _sentence(told) + _aside(traits[j])


def by_edges(sheet: Sheet, grouping: Grouping) -> Wording:
    """A graph's cluster is named after the vertex with most edges within it."""
    labels, (tails, heads) = grouping.labels, csr_array(sheet.values).nonzero()
    inner = np.bincount(tails, labels[tails] == labels[heads], len(labels))
    for j, edges in enumerate(np.bincount(labels[tails], minlength=grouping.k)):
        share = percent(inner[labels == j].sum() / max(edges, 1))
        text = (
            f"{share} of its vertices' edges stay within it." if edges else "No edge starts in it."
        )
        yield f"Around {sheet.row_name(int(np.where(labels == j, inner, -1).argmax()))}", text


def by_rows(
    sheet: Sheet,
    grouping: Grouping,
    typical: list[Array],
    terms: list[list[Feature]],
    features: list[Feature],
) -> Wording:
    """The columns of vectors mean nothing singly, so a cluster goes by its terms, or by a row."""
    others = [feature for feature in features if not feature.took_part]
    for j, rows in enumerate(typical):
        name, text = f"Like {sheet.row_name(rows[0])}" if len(rows) else "Not sampled", ""
        if own := terms and terms[j]:
            name = ", ".join(term.name for term in own[:3])
            uses = [
                f"“{term.name}” ({term.text(j)} against {term.text(-1)}{suffix})"
                for term, suffix in zip(own, [" overall", "", ""], strict=False)
            ]
            more = f"; also {joined(f'“{term.name}”' for term in own[3:])}" if own[3:] else ""
            text = (
                f"Its {'documents use' if sheet.documents else 'rows have'} {joined(uses)}{more}."
            )
        if sheet.data.y is not None and len(rows):
            classes, counts = np.unique(sheet.data.y[grouping.labels == j], return_counts=True)
            if usual := str(classes[counts.argmax()]):
                share = percent(counts.max() / counts.sum())
                text += f" Its most common class is {usual} ({share})."
        yield name, (text + _aside(_traits(others, j))).strip()


def _traits(features: Sequence[Feature], j: int) -> list[Trait]:
    """The strongest first, and one at most for each column."""
    found = []
    for place, feature in enumerate(features):
        contrast, own, overall = feature.contrast[j], feature.figures[j], feature.figures[-1]
        low, high = ("early", "late") if feature.unit == "date" else ("low", "high")
        word, strength = high if contrast > 0 else low, abs(contrast)
        if feature.centrality[j] > CENTRAL > strength:
            word, strength = MID, MID_WEIGHT * feature.centrality[j]
        elif feature.statistic == "share":
            word, strength = "", contrast * (own > 0.5)
        elif not contrast * (own - overall) > 0:  # The figures would belie the word.
            continue
        if strength >= WEAKEST:
            found.append(Trait(place, word, feature, strength, feature.text(j)))
    found.sort(key=lambda trait: -trait.strength)
    return [same[0] for same in grouped(found, lambda trait: trait.feature.column).values()]


def _telling(traits: list[Trait], rivals: list[dict[Trait, float]]) -> list[Trait]:
    """The two most telling traits, and a third if the name would still fit another cluster.

    `rivals` has the strength of each trait in each of the other clusters.
    """
    chosen, rest = traits[:1], traits[1:]

    def fitting(trait: Trait) -> list[dict[Trait, float]]:
        return [rival for rival in rivals if rival.get(trait, 0) > trait.strength / 2]

    def worth(trait: Trait) -> float:
        ruled_out = 1 - len(fitting(trait)) / len(rivals) if rivals else 0
        if not ruled_out and (len(chosen) > 1 or trait.strength < 0.4 * chosen[0].strength):
            return 0
        is_opposite = {trait.word, chosen[0].word} == {"high", "low"}
        return trait.strength * (1 + ruled_out / 2 + is_opposite / 3)

    while rest and len(chosen) < MOST_IN_NAME:
        rivals = fitting(chosen[-1])
        if not worth(best := max(rest, key=worth)):
            break
        chosen.append(best)
        rest.remove(best)
    return chosen


def _name(traits: list[Trait], columns: Counter[str]) -> str:
    """A unit is left off, unless `columns` has the name without it twice."""
    parts: list[str] = []
    in_order = sorted(traits, key=lambda trait: (trait.word == MID, trait))
    for word, same in grouped(in_order, lambda trait: trait.word).items():
        full = [trait.feature.name for trait in same]
        names = [bare if word and columns[bare := _without_unit(n)] == 1 else n for n in full]
        parts += [f"{word if parts else word.title()} {joined(names)}"] if word else names
    return ", ".join(parts)


def _without_unit(name: str) -> str:
    return re.sub(r"(?<=\S) +[(\[][^()\[\]]*[)\]]$", "", name)


def _name_by_figures(traits: list[Trait]) -> str:
    return ", ".join(t.feature.name + f" about {t.figure}" * bool(t.word) for t in sorted(traits))


def _sentence(traits: list[Trait]) -> str:
    """Such as "High a (9 against 5 overall) and b (3 against 1); 80% have c = x (against 40%)."."""
    clauses, suffixes = [], iter([" overall"])
    for word, same in grouped(traits, lambda trait: trait.word).items():
        parts = [_compared(trait, next(suffixes, "")) for trait in same]
        clauses.append(f"{word.replace(MID, 'mid-range')} {joined(parts)}".strip())
    text = "; ".join(clauses) or "no column that took part sets it apart on its own"
    return f"{text[0].upper()}{text[1:]}."


def _aside(traits: list[Trait]) -> str:
    """On the strongest of the columns that took no part."""
    others = (trait for trait in traits if not trait.feature.took_part)
    return next((f" Also, {f'{t.word} {_compared(t)}'.strip()}." for t in others), "")


def _compared(trait: Trait, suffix: str = "") -> str:
    feature = trait.feature
    overall = f"against {feature.text(-1)}{suffix}"
    if not trait.word:
        return f"{trait.figure} have {feature.name} ({overall})"
    statistic = "median " if feature.statistic == "median" else ""
    return f"{feature.name} ({statistic}{trait.figure} {overall})"
