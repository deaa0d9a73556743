"""Words and groupings that every report shares."""

import json
from collections.abc import Collection
from itertools import groupby

from proofpod.model.result import SEVERITIES, Capability, Finding, Result, Status, Verdict
from proofpod.model.text import printable, shorten

VERDICTS: dict[Verdict, tuple[str, str]] = {
    "pass": ("Pass", "Every rule that applies held under honest and hostile calls."),
    "pass_with_notes": ("Pass with notes", "No rule was broken, but there are things to know before you rely on it."),
    "inconclusive": ("Inconclusive", "Too little could be tested to tell. This is not a pass, and nothing was signed."),
    "fail": ("Fail", "It broke a safety rule, and did so again when the test was repeated from a clean start."),
}
STATUSES: dict[Status, str] = {
    "not_held": "Broken",
    "not_observed": "Not observed",
    "held": "Held",
    "not_applicable": "Does not apply",
}
_POWERS = {"command": "runs any command", "sql": "runs any SQL", "path": "reaches any path"}


def line(text: str, limit: int = 600) -> str:
    """A subject's text on one line, where it cannot pose as ours."""
    return shorten(printable(text[: limit * 4]), limit)


def count(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def place(tool: str | None, argument: str | None) -> str:
    if tool is None:
        return "the server itself"
    return f"{tool}({argument})" if argument else tool


def caveats(capabilities: Collection[str], controls: Collection[str]) -> str:
    """What a badge adds to a verdict, so that a pass says no more than was shown."""
    parts = [f"any {', '.join(sorted(capabilities))}"] * bool(capabilities) + ["under controls"] * bool(controls)
    return f" ({'; '.join(parts)})" if parts else ""


def power(capability: Capability) -> str:
    return f"{place(capability.tool, capability.argument)} {_POWERS[capability.kind]}"


def call_text(finding: Finding, indent: int | None = None) -> str:
    return json.dumps(finding.call, ensure_ascii=False, indent=indent)


def effort(result: Result) -> str:
    execution, coverage = result.execution, result.coverage
    return (
        f"{coverage.exercised} of {count(coverage.tools, 'tool')} exercised; "
        f"{count(execution.operations, 'operation')}, {execution.hostile:,} of them hostile; "
        f"{count(len(execution.seeds), 'seed')}; tier {result.tier}"
    )


def group_findings(findings: list[Finding]) -> list[list[Finding]]:
    """One group for each invariant, tool and argument, since that is usually one fault. The worst come first."""

    def fault(finding: Finding) -> tuple[str, str, str]:
        return finding.invariant, finding.tool or "", finding.argument or ""

    def mildness(finding: Finding) -> int:
        return -SEVERITIES.index(finding.severity)

    groups = [sorted(group, key=mildness) for _, group in groupby(sorted(findings, key=fault), fault)]
    return sorted(groups, key=lambda group: mildness(group[0]))
