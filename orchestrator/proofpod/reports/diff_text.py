"""A difference between two results, as plain text."""

import json
from itertools import zip_longest

from proofpod.model.base import Json
from proofpod.model.result import Finding
from proofpod.reports.diff import Change, Difference, Side
from proofpod.reports.wording import line, place, power

_CONTEXT = 40


def describe(difference: Difference) -> str:
    findings, surface = difference.findings, difference.surface
    powers, packages = difference.capabilities, difference.dependencies
    sections = {
        "New findings": [f"+ {_finding(finding)}: {finding.effect}" for finding in findings.new],
        "Mended findings": [f"- {_finding(finding)}" for finding in findings.mended],
        "Findings not tested again": [f"? {_finding(finding)}" for finding in findings.not_retested],
        "Remaining findings": [f"= {_finding(finding)}" for finding in findings.remaining],
        "Invariants": [f"~ {entry.name}: {entry.before} -> {entry.after}" for entry in difference.invariants],
        "Capabilities": _marked([*map(power, powers.added)], [*map(power, powers.removed)]),
        "Surface": [
            *_marked(surface.added, surface.removed),
            *(row for change in surface.changed for row in _edit(change)),
        ],
        "Dependencies": [
            *_marked(packages.added, packages.removed),
            *(f"~ {entry.name} {', '.join(entry.before)} -> {', '.join(entry.after)}" for entry in packages.changed),
        ],
    }
    rows = [f"Before: {_side(difference.before)}", f"After:  {_side(difference.after)}"]
    if difference.profile_changed:
        rows.append("The two runs had different profiles, which may explain some of the changes.")
    for title, entries in sections.items():
        if entries:
            rows += ["", title, *(f"  {line(entry)}" for entry in entries)]
    if not any(sections.values()):
        rows += ["", "No change in findings, invariants, capabilities, surface or dependencies."]
    return "\n".join(rows)


def _side(side: Side) -> str:
    return f"{line(side.subject.purl)} ({side.subject.digest[:19]}): {side.verdict}"


def _finding(finding: Finding) -> str:
    return f"{finding.severity} {finding.invariant} in {place(finding.tool, finding.argument)} by {finding.technique}"


def _marked(added: list[str], removed: list[str]) -> list[str]:
    return [*(f"+ {entry}" for entry in added), *(f"- {entry}" for entry in removed)]


def _edit(change: Change[Json]) -> list[str]:
    """Starts near the first difference, so that a sentence added to a long description is not cut off."""
    before, after = (json.dumps(value, ensure_ascii=False, sort_keys=True) for value in (change.before, change.after))
    shared = next((index for index, (old, new) in enumerate(zip_longest(before, after)) if old != new), 0)
    start = max(0, shared - _CONTEXT)
    cut = "…" if start else ""
    return [f"~ {change.name}", f"was: {cut}{before[start:]}", f"now: {cut}{after[start:]}"]
