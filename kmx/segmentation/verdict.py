"""The choice of k, as it is told to the user."""

from dataclasses import astuple

from kmx.analysis.table import Table
from kmx.segmentation.choice import DRAWS, STABLE, Choice

COLUMNS = ("k", "silhouette", "Calinski-Harabasz", "gap", "gap error", "stability")
RULE = (
    "Of the k whose gap is clearly above that of k = 1, those with a stability of "
    f"{STABLE} or more come first. The highest silhouette wins, unless a larger k has a higher "
    "gap and sets all its clusters apart."
)
MEASURES = (
    f"The gap compares k-means on the data with k-means on {DRAWS} evenly scattered sets. "
    f"Stability is the agreement (ARI) with the clusters of {DRAWS} resamples."
)


def choice_verdict(choice: Choice, k: int) -> str:
    """What the data show, in a sentence or two. `k` counts the clusters that the fit gave."""
    if choice.structure == "none":
        reason = (
            "they look like one cloud with a long tail, in which --scale log may find groups"
            if choice.is_skewed
            else "no k splits them better than it splits evenly scattered rows"
        )
        return (
            f"The data show no cluster structure: {reason}. The {k} groups given here are mere "
            "slices; -k sets their number."
        )
    text = f"The data show {k} clusters."
    if choice.structure == "weak":
        text = (
            f"The data show weak structure at most. {k} clusters fit best, but they overlap or "
            "shift when the rows are resampled."
        )
    if finer := choice.finer_k:
        text += (
            f" A split into {finer} is stable too and has a higher gap, but some of its clusters "
            f"touch: -k {finer} gives it."
        )
    has_rows_for_more = choice.rows // 3 > choice.k
    if choice.k == choice.candidates[-1].k and has_rows_for_more:
        text += f" No more were tried: -k {k}-{2 * k} looks further."
    return text


def choice_table(choice: Choice, rows: int) -> Table:
    """`rows` counts those of the whole table."""
    figures = [list(astuple(each)) for each in choice.candidates]
    table = Table("Choice of k", list(COLUMNS), figures, [MEASURES])
    if choice.structure != "none":
        table.notes.insert(0, RULE)
        table.best = {(at, 0) for at, each in enumerate(choice.candidates) if each.k == choice.k}
    if choice.rows < rows:
        table.notes.append(f"From a seeded sample of {choice.rows:,} rows.")
    return table
