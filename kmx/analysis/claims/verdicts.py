"""Every claim's verdicts, as the content of claims.json and as tables."""

from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Any

from kmx.analysis.claims.judge import FAILS, HOLDS, NO_TESTS, Finding, findings
from kmx.analysis.claims.syntax import Case, Claim, parse_claim
from kmx.analysis.claims.wording import as_typed, condition_text
from kmx.analysis.names import algorithm_name, settings_text, without
from kmx.analysis.outcomes import INCONCLUSIVE
from kmx.analysis.table import Table, Value
from kmx.core.groups import grouped
from kmx.store.records import Cell, Study
from kmx.store.results import Results

Verdict = dict[str, Any]

HOW_JUDGED = (
    "A tested win means better on average or on most seeds that differ. No test can see a result "
    "that the repeats missed, so an [interval] is approximate. The tests are named in claims.json."
)


def judge_claims(results: Results) -> list[Verdict]:
    """One entry per verdict, in the config's order."""
    entries = results.study.config.get("claims") or []
    return [
        {"claim": number} | verdict
        for number, entry in enumerate(entries, start=1)
        for verdict in _verdicts(results, parse_claim(entry))
    ]


def stored_verdicts(results: Results) -> list[Verdict]:
    """Those that the run stored, unless it judged them by the rules of formats 1 and 2."""
    verdicts = results.database.verdicts()
    return verdicts if verdicts and "tested" in verdicts[0] else judge_claims(results)


def verdict_text(verdict: Verdict) -> str:
    """Such as "holds", or "holds as measured" where no test decided."""
    is_plain = verdict["tested"] or verdict["verdict"] == INCONCLUSIVE
    return verdict["verdict"] if is_plain else f"{verdict['verdict']} as measured"


def tally(verdicts: Sequence[Verdict]) -> str:
    """Such as "holds 4, fails 1, inconclusive 1; as measured, with no test: holds 2"."""
    counts = Counter(map(verdict_text, verdicts))
    tested, measured = (
        ", ".join(f"{k} {n}" for k in (HOLDS, FAILS, INCONCLUSIVE) if (n := counts[k + ending]))
        for ending in ("", " as measured")
    )
    return "; ".join(filter(None, [tested, measured and f"as measured, with no test: {measured}"]))


def by_claim(verdicts: Sequence[Verdict]) -> list[list[Verdict]]:
    return list(grouped(verdicts, lambda verdict: verdict["claim"]).values())


def verdict_tables(verdicts: Sequence[Verdict]) -> list[Table]:
    """One table per claim, of the data, the verdict, the measured figure and any printed one."""
    tables = []
    for own in by_claim(verdicts):
        rows: list[list[Value]] = [[_marked_data(v), verdict_text(v), v["measured"]] for v in own]
        columns = ["Data", "Verdict", "Measured"]
        if any(verdict["printed"] is not None for verdict in own):
            columns.append("Printed")
            for row, verdict in zip(rows, own, strict=True):
                row.append(as_typed(verdict["printed"]))
        notes = [f"Rule: {own[0]['condition']}."]
        if tests := dict.fromkeys(verdict["test"] for verdict in own if verdict["test"]):
            notes.append(f"Judged by {', or by '.join(tests)}.")
        tables.append(Table(own[0]["says"], columns, rows, notes))
    return tables


def _marked_data(verdict: Verdict) -> str:
    data, caveat = verdict["data"], verdict["caveat"]
    return f"{data}, {caveat} data" if caveat else data


def _verdicts(results: Results, claim: Claim) -> Iterator[Verdict]:
    study, cases = results.study, claim.cases(results.study)
    if claim.real_only:
        cases = [c for c in cases if study.datasets[c.cell.data_key].caveat != "simulated"]
    shows_settings = len({_settings(claim, case.cell) for case in cases} - {""}) > 1
    condition = condition_text(claim, any(not case.cell.deterministic for case in cases))

    def scope(case: Case) -> tuple[str, str]:
        """The cases with the same scope share a verdict."""
        settings = _settings(claim, case.cell) if shows_settings else ""
        return case.data if claim.across == "each" else "", settings

    for (data, settings), own in grouped(cases, scope).items():
        parts = grouped(own, lambda case: _part(claim, case, study))
        found = findings(results, claim, list(parts.values()))
        names = list(dict.fromkeys(case.data for case in own))
        if not data:
            data = f"{'mean of' if claim.across == 'mean' else 'all'} {len(names)}"
            data = f"{data} data settings" if len(names) > 1 else names[0]
        cells = [cell for case in own for cell in (case.cell, case.rival) if cell]
        caveats = sorted({study.datasets[cell.data_key].caveat for cell in cells} - {""})
        kinds = {finding.verdict for finding in found}
        verdict = next(kind for kind in (FAILS, INCONCLUSIVE, HOLDS) if kind in kinds)
        # One tested counterexample makes a claim fail, but to hold it needs all of its findings.
        tested = [f.test not in NO_TESTS for f in found if f.verdict == verdict]
        values = [finding.value for finding in found]
        printed = claim.printed_for(own[0].cell, names[0]) if len(names) == 1 else claim.printed
        yield {
            "says": claim.says,
            "data": f"{data}, {settings}" if settings else data,
            "verdict": verdict,
            "tested": all(tested) if verdict == HOLDS else any(tested),
            "printed": printed,
            "measured": _measured(list(parts), found),
            "value": values[0] if len(values) == 1 else values,
            "condition": condition,
            "test": ", or by ".join(dict.fromkeys(f.test for f in found if f.test)),
            "caveat": " and ".join(caveats),
        }


def _settings(claim: Claim, cell: Cell) -> str:
    return settings_text(without(cell, claim.over).algorithm_settings)


def _part(claim: Claim, case: Case, study: Study) -> tuple[str, ...]:
    """What tells a finding from the others behind its verdict."""
    is_by_data = claim.across != "mean"
    own = case.data if is_by_data else "", algorithm_name(without(case.cell, claim.over))
    if not (case.rival and case.other):
        return own
    rival_data = claim.data_name(case.rival, study)
    figure = [getattr(case.other, key) for key in case.other.given("metric", "column", "row")]
    return (
        *own,
        f"against {algorithm_name(without(case.rival, claim.over))}",
        f"on {rival_data}" if is_by_data and rival_data != case.data else "",
        " ".join(map(str, figure)),
    )


def _measured(parts: list[tuple[str, ...]], found: list[Finding]) -> str:
    """A line for each finding, named by what differs between them."""
    if len(found) == 1:
        return found[0].measured
    varying = [i for i, names in enumerate(zip(*parts, strict=True)) if len(set(names)) > 1]
    mixed = len({finding.verdict for finding in found}) > 1
    return "\n".join(
        f"{' '.join(part[i] for i in varying if part[i])}: {finding.measured}"
        + (f" ({finding.verdict})" if mixed else "")
        for part, finding in zip(parts, found, strict=True)
    )
