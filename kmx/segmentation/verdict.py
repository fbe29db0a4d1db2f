"""The choice of k, as it is told to the user."""

from typing import Any

from kmx.analysis.table import BEST, Estimate, Table
from kmx.segmentation.candidates import RESAMPLES, SHUFFLES, Candidate
from kmx.segmentation.choice import STABLE, USUAL_K, Choice

HEADINGS = {
    "k": "k",
    "silhouette": "silhouette",
    "stability": "stability",
    "density_between": "density between",
    "gap": "gap",
    "gap_error": "gap error",
    "calinski_harabasz": "Calinski-Harabasz",
}
RULE = (
    f"Of the k with a stability of {STABLE} or more, the highest silhouette wins, unless a larger "
    "k sets every cluster apart. The clusters are clear if the density between them is at most "
    f"two thirds, beyond chance. A k that is not clear cannot win above {USUAL_K}, nor by slicing "
    "clear clusters or splitting off a few rows, and yields to a smaller k that is as stable "
    "and comes within 5%."
)
MEASURES = (
    f"Stability is the agreement (ARI) with the clusters of {RESAMPLES} resamples. The density "
    "between is that of rows halfway from a cluster to the next, as a share of that at the "
    f"centres. The gap compares the SSE with that of {SHUFFLES} copies with shuffled columns."
)


def figures(candidate: Candidate) -> dict[str, float | None]:
    own = vars(candidate) | {"density_between": candidate.valleys.density}
    return {key: own[key] for key in HEADINGS}


def choice_verdict(choice: Choice, k: int, far: list[int]) -> str:
    """What the data show, and why this k won.

    `k` counts the clusters that the fit gave, and `far` has the sizes of those that lie far out.
    """
    text = _verdict(choice, k - len(far))
    if not far:
        return text
    rest = f"Without them, {text[0].lower()}{text[1:]}"
    if choice.structure == "none":
        rest = "The others show no cluster structure, and stay together."
    where = "a cluster" if len(far) == 1 else f"{len(far)} clusters"
    return f"{sum(far):,} rows lie far from all others, in {where} of their own. {rest}"


def advice(choice: Choice, rows: int, are_vectors: bool) -> str:
    """The few natural clusters of documents and embeddings are seldom the ones that are wanted."""
    k = int(float(f"{(rows / 2) ** 0.5:.1g}"))  # The usual rule of thumb, rounded.
    if are_vectors and k > choice.k and (choice.structure != "clear" or choice.k == 2):
        return f" Such data seldom have one natural k. For narrower groups, try -k {k}."
    return " Another -k may serve you as well." if choice.structure == "weak" else ""


def _verdict(choice: Choice, k: int) -> str:
    if choice.structure == "none":
        return (
            "The data show no cluster structure: no k splits the rows better than it splits them "
            f"with the columns shuffled. The {k} groups given here are mere slices; -k sets their "
            "number."
        )
    if choice.structure == "clear":
        text = f"The data show {k} clear clusters."
    else:
        fault = "shade into each other" if choice.best.stability >= STABLE else "are not firm"
        text = f"The data show weak structure at most: these {k} clusters {fault}."
    text += f" {_reason(choice)}"
    if finer := choice.finer_k:
        text += (
            f" A split into {finer} is stable too, but some clusters touch: -k {finer} gives it."
        )
    if choice.k == choice.candidates[-1].k and choice.rows // 5 > choice.k:
        text += f" No more were tried: -k {k}-{2 * k} looks further."
    return text


def _reason(choice: Choice) -> str:
    best = choice.best
    if choice.reason == "stability":
        return (
            f"No k is stable under resampling, and {best.k} comes nearest ({best.stability:.2f})."
        )
    if choice.reason == "finer":
        return f"{best.k} is the largest stable k that sets every cluster apart from the next."
    if choice.reason == "near":
        return f"No larger stable k improves much on their silhouette ({best.silhouette:.2f})."
    rivals = [each for each in choice.candidates if each.stability >= STABLE]
    is_top = all((each.silhouette or 0) <= (best.silhouette or 0) for each in rivals)
    but = "" if is_top else ", leaving aside those that only slice clusters"
    return f"Of the stable k, {best.k} has the highest silhouette ({best.silhouette:.2f}){but}."


def choice_table(choice: Choice, rows: int) -> Table:
    """`rows` counts those of the whole table."""
    cells: list[list[Any]] = [list(figures(each).values()) for each in choice.candidates]
    table = Table("Choice of k", list(HEADINGS.values()), cells, [RULE, MEASURES])
    for row, each in zip(cells, choice.candidates, strict=True):
        row[0] = Estimate(each.k, mark=BEST if each is choice.best else "")
    if choice.rows < rows:
        table.notes.append(f"From {choice.rows:,} of the {rows:,} rows.")
    return table
