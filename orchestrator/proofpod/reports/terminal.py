"""The summary that ends a verification."""

import shlex
from collections.abc import Iterator
from pathlib import Path

from rich.console import Console, RenderableType
from rich.padding import Padding
from rich.text import Text

from proofpod.manifests.claims import MANIFEST_FILE
from proofpod.model.result import Finding, Result
from proofpod.model.text import printable
from proofpod.reports.extras import extra_sections
from proofpod.reports.wording import VERDICTS, call_text, count, effort, group_findings, line, place, power

# Past these, entries get one line each or are left to the report.
FULL_GROUPS = 6
LISTED = 12
CALL_LENGTH = 600
_COLOURS = {"pass": "green", "pass_with_notes": "green", "inconclusive": "yellow", "fail": "red"}


def print_summary(result: Result, folder: Path | None, console: Console | None = None) -> None:
    """Everything is printed as `Text`, which rich never reads as markup."""
    console = console or Console()
    for part in _summary(result, folder):
        if isinstance(part, Padding) and not console.is_terminal:
            # In a log or a pipe, a sentence stays on one line so that it can be searched for.
            console.print(" " * part.left, part.renderable, sep="", soft_wrap=True)
        else:
            console.print(part, soft_wrap=isinstance(part, Text))


def _summary(result: Result, folder: Path | None) -> Iterator[RenderableType]:
    title, meaning = VERDICTS[result.verdict]
    name = line(f"{result.subject.name} {result.subject.version}")
    yield Text.assemble("\n", (title.upper(), f"bold {_COLOURS[result.verdict]}"), "  ", (name, "bold"))
    yield _indented(meaning)
    yield _indented(effort(result))
    yield from _findings(result)
    yield from _section("What kept the run from telling" if result.findings else "Why inconclusive", result.reasons)
    yield from _section("Capabilities", [f"{power(entry)}: {entry.effect}" for entry in result.capabilities])
    yield from _section(
        "Notes", [f"{note.tool}: {note.message}" if note.tool else note.message for note in result.notes]
    )
    for title, entries in extra_sections(result):
        yield from _section(title, entries)
    yield from _section("Inferred", result.inferred)
    yield from _section("Not tested", result.not_tested)
    if folder:
        yield from _files(result, folder)


def _findings(result: Result) -> Iterator[RenderableType]:
    groups = group_findings(result.findings)
    if not groups:
        return
    statements = {invariant.id: invariant.statement for invariant in result.invariants}
    yield Text(f"\n{count(len(result.findings), 'finding')} in {count(len(groups), 'place')}", "bold")
    for group in groups[:FULL_GROUPS]:
        first = group[0]
        yield Text(f"\n  {_heading(first)}", "bold red")
        if first.invariant in statements:
            yield _indented(f"Rule:   {line(statements[first.invariant])}", 4)
        yield Text(f"    Call:   {_exact_call(first)}")
        yield _indented(f"Effect: {line(first.effect)}", 4)
        for fix in dict.fromkeys(finding.fix for finding in group):
            yield _indented(f"Fix:    {line(fix)}", 4)
        yield _indented(f"Id:     {line(first.id)} ({line(first.technique)}, CWE-{first.cwe})", 4)
        if group[1:]:
            yield _indented(f"Also:   {line(', '.join(finding.technique for finding in group[1:]))}", 4)
    rest = [f"{_heading(group[0])}: {', '.join(entry.technique for entry in group)}" for group in groups[FULL_GROUPS:]]
    yield from _section("Further findings", rest, limit=3 * LISTED)


def _exact_call(finding: Finding) -> str:
    """JSON is on one line already, and the spaces in a payload matter."""
    call = printable(call_text(finding))
    return call if len(call) <= CALL_LENGTH else call[:CALL_LENGTH] + "…"


def _heading(finding: Finding) -> str:
    return line(f"{finding.severity.upper()} {finding.invariant} in {place(finding.tool, finding.argument)}")


def _section(title: str, entries: list[str], limit: int = LISTED) -> Iterator[RenderableType]:
    if entries:
        yield Text(f"\n{title}", "bold")
    for entry in entries[:limit]:
        yield _indented(f"- {line(entry)}")
    if len(entries) > limit:
        yield _indented(f"… and {len(entries) - limit} more in the report")


def _files(result: Result, folder: Path) -> Iterator[Text]:
    signed = result.verdict != "inconclusive"
    yield Text(f"\nManifest: {line(str(folder / MANIFEST_FILE), 4096) if signed else 'none was issued'}")
    yield Text(f"Report:   {line(str(folder / 'report.html'), 4096)}")
    if result.findings:
        worst = group_findings(result.findings)[0][0]
        yield Text(f"Replay:   {line(shlex.join(['proofpod', 'replay', str(folder), worst.id]), 4096)}")


def _indented(text: str, columns: int = 2) -> Padding:
    return Padding(Text(text), (0, 0, 0, columns), expand=False)
