"""Every claim's verdicts, as the content of claims.json and as tables."""

from collections import Counter
from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

from kmx.analysis.claims.judge import FAILS, HOLDS, NO_TESTS, Finding, findings
from kmx.analysis.claims.syntax import Case, Claim, parse_claim
from kmx.analysis.claims.wording import as_typed, condition_text
from kmx.analysis.entry import Entry
from kmx.analysis.names import algorithm_name, settings_text, without
from kmx.analysis.outcomes import INCONCLUSIVE
from kmx.analysis.table import Table, Value
from kmx.core.groups import grouped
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
    cases = list(claim.cases(results.study, partial(Entry.of, results)))
    if claim.real_only:
        cases = [case for case in cases if case.own.entry.info.caveat != "simulated"]
    shows_settings = len({_settings(claim, case) for case in cases} - {""}) > 1
    condition = condition_text(claim, any(not c.own.entry.cell.deterministic for c in cases))

    def scope(case: Case) -> tuple[str, str]:
        """The cases with the same scope share a verdict."""
        settings = _settings(claim, case) if shows_settings else ""
        return case.data if claim.across == "each" else "", settings

    for (data, settings), own in grouped(cases, scope).items():
        parts = grouped(own, partial(_part, claim))
        found = findings(claim, list(parts.values()))
        names = list(dict.fromkeys(case.data for case in own))
        if not data:
            data = f"{'mean of' if claim.across == 'mean' else 'all'} {len(names)}"
            data = f"{data} data settings" if len(names) > 1 else names[0]
        caveats = sorted({entry.info.caveat for case in own for entry in case.entries} - {""})
        kinds = {finding.verdict for finding in found}
        verdict = next(kind for kind in (FAILS, INCONCLUSIVE, HOLDS) if kind in kinds)
        # One tested counterexample makes a claim fail, but to hold it needs all of its findings.
        tested = [f.test not in NO_TESTS for f in found if f.verdict == verdict]
        values = [finding.value for finding in found]
        printed = claim.printed_for(own[0]) if len(names) == 1 else claim.printed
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


def _settings(claim: Claim, case: Case) -> str:
    return settings_text(without(case.own.entry.cell, claim.over).algorithm_settings)


def _part(claim: Claim, case: Case) -> tuple[str, ...]:
    """What tells a finding from the others behind its verdict."""
    names = [algorithm_name(without(entry.cell, claim.over)) for entry in case.entries]
    data, *rival_data = ("" if claim.across == "mean" else claim.data_name(e) for e in case.entries)
    if not case.rival:
        return data, *names
    other = case.rival.subject
    figure = " ".join(str(getattr(other, key)) for key in other.given("metric", "column", "row"))
    elsewhere = f"on {rival_data[0]}" if rival_data != [data] else ""
    return data, names[0], f"against {names[1]}", elsewhere, figure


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
