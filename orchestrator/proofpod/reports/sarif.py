"""Findings as SARIF 2.1.0, with every field that GitHub code scanning requires."""

import json
import re
from urllib.parse import quote

from proofpod.model.base import JsonObject
from proofpod.model.result import SEVERITIES, Finding, Result, Severity
from proofpod.reports.wording import call_text, line, place

LEVELS: dict[Severity, str] = {"low": "note", "medium": "warning", "high": "error", "critical": "error"}
SCORES: dict[Severity, str] = {"low": "3.0", "medium": "5.5", "high": "8.0", "critical": "9.5"}
_PROJECT_FILES = {"npm": "package.json", "pypi": "pyproject.toml"}


def render_sarif(result: Result, anchor: str | None = None) -> bytes:
    """A finding is behaviour and has no line, but GitHub drops results with no location.

    So each points at the top of `anchor`, a path in the repository: by default the package's own project file.
    """
    anchor = anchor or _PROJECT_FILES.get(result.subject.purl.removeprefix("pkg:").partition("/")[0], "README.md")
    statements = {invariant.id: invariant.statement for invariant in result.invariants}
    ids = list(dict.fromkeys([*statements, *(finding.invariant for finding in result.findings)]))
    rules = [
        _rule(rule, statements.get(rule, rule), [finding for finding in result.findings if finding.invariant == rule])
        for rule in ids
    ]
    run = {
        "tool": {"driver": {"name": "Proofpod", "version": result.harness.version, "rules": rules}},
        "invocations": [
            {
                "executionSuccessful": result.verdict != "inconclusive",
                "toolExecutionNotifications": [
                    {"message": {"text": plain_message(reason)}} for reason in result.reasons
                ],
            }
        ],
        "results": [_result(finding, ids.index(finding.invariant), anchor) for finding in result.findings],
        "properties": {
            "verdict": result.verdict,
            "purl": result.subject.purl,
            "digest": result.subject.digest,
            "injectionProbe": result.injection_probe.status,
        },
    }
    log = {"$schema": "https://json.schemastore.org/sarif-2.1.0.json", "version": "2.1.0", "runs": [run]}
    return json.dumps(log, indent=2).encode() + b"\n"


def _rule(rule: str, statement: str, findings: list[Finding]) -> JsonObject:
    weaknesses = sorted({f"external/cwe/cwe-{finding.cwe}" for finding in findings})
    properties: JsonObject = {"tags": ["security", *weaknesses], "precision": "very-high"}
    if findings:
        properties["security-severity"] = SCORES[max((finding.severity for finding in findings), key=SEVERITIES.index)]
    fixes = " ".join(dict.fromkeys(finding.fix for finding in findings))
    return {
        "id": rule,
        "shortDescription": {"text": line(statement, 1000)},
        "fullDescription": {"text": line(f"The invariant {rule}: {statement}", 1000)},
        "help": {"text": line(fixes or statement, 4000)},
        "properties": properties,
    }


def _result(finding: Finding, rule_index: int, anchor: str) -> JsonObject:
    where = place(finding.tool, finding.argument)
    parts = [f"{where}, by {finding.technique}: {finding.effect}", f"Call: {call_text(finding)}", f"Fix: {finding.fix}"]
    region = {"startLine": 1, "startColumn": 1, "endLine": 1, "endColumn": 2}
    return {
        "ruleId": finding.invariant,
        "ruleIndex": rule_index,
        "level": LEVELS[finding.severity],
        "message": {"text": "\n".join(map(plain_message, parts))},
        "locations": [
            {
                "physicalLocation": {"artifactLocation": {"uri": quote(anchor)}, "region": region},
                "logicalLocations": [{"name": line(where), "kind": "function"}],
            }
        ],
        "partialFingerprints": {"primaryLocationLineHash": f"{finding.id}:1"},
        "properties": {"id": finding.id, "severity": finding.severity, "cwe": finding.cwe, "owasp": finding.owasp},
    }


def plain_message(text: str) -> str:
    """In a SARIF message, square brackets make links and braces make placeholders."""
    return re.sub(r"[{}]", r"\g<0>\g<0>", re.sub(r"[\\\[\]]", r"\\\g<0>", line(text, 1000)))
