"""What changed between two results."""

from pathlib import Path
from typing import Generic, NamedTuple, TypeVar

from pydantic import ValidationError

from proofpod.model.artifact import Subject
from proofpod.model.base import Json, JsonObject, Record, canonical_json
from proofpod.model.errors import UsageError
from proofpod.model.result import Capability, Finding, Result, Verdict
from proofpod.model.surface import Surface
from proofpod.reports.folder import NOT_A_RESULT, read_json, read_result

T = TypeVar("T")


class Snapshot(NamedTuple):
    result: Result
    surface: Surface
    sbom: JsonObject


class Side(Record):
    subject: Subject
    verdict: Verdict


class Change(Record, Generic[T]):
    name: str
    before: T
    after: T


class Membership(Record, Generic[T]):
    added: list[T]
    removed: list[T]


class SurfaceChanges(Membership[str]):
    """Names read like `tool read_file`. A change's name also says which field it is."""

    changed: list[Change[Json]]


class DependencyChanges(Membership[str]):
    changed: list[Change[list[str]]]


class FindingChanges(Record):
    new: list[Finding]
    mended: list[Finding]
    # Absent from the later run, which however did not test for them.
    not_retested: list[Finding]
    remaining: list[Finding]


class Difference(Record):
    before: Side
    after: Side
    profile_changed: bool
    surface: SurfaceChanges
    capabilities: Membership[Capability]
    dependencies: DependencyChanges
    invariants: list[Change[str]]
    findings: FindingChanges


def read_snapshot(folder: Path) -> Snapshot:
    result = read_result(folder)
    try:
        surface = Surface.model_validate(read_json(folder, "surface.json"), extra="ignore")
    except ValidationError as error:
        raise UsageError(f"{folder / 'surface.json'} is not a server's surface.", NOT_A_RESULT) from error
    sbom = read_json(folder, "sbom.json")
    if not isinstance(sbom, dict) or not isinstance(sbom.get("components", []), list):
        raise UsageError(f"{folder / 'sbom.json'} is not a CycloneDX document.", NOT_A_RESULT)
    return Snapshot(result, surface, sbom)


def compare(before: Snapshot, after: Snapshot) -> Difference:
    old, new = before.result, after.result
    return Difference(
        before=Side(subject=old.subject, verdict=old.verdict),
        after=Side(subject=new.subject, verdict=new.verdict),
        profile_changed=old.profile_digest != new.profile_digest,
        surface=_surface(before.surface, after.surface),
        capabilities=Membership[Capability](added=_powers_only_in(new, old), removed=_powers_only_in(old, new)),
        dependencies=_dependencies(_versions(before.sbom), _versions(after.sbom)),
        invariants=_invariants(old, new),
        findings=_findings(old, new),
    )


def _findings(old: Result, new: Result) -> FindingChanges:
    old_ids, new_ids = ({finding.id for finding in result.findings} for result in (old, new))
    gone = [finding for finding in old.findings if finding.id not in new_ids]
    return FindingChanges(
        new=[finding for finding in new.findings if finding.id not in old_ids],
        mended=[finding for finding in gone if _is_mended(finding, new)],
        not_retested=[finding for finding in gone if not _is_mended(finding, new)],
        remaining=[finding for finding in new.findings if finding.id in old_ids],
    )


def _is_mended(finding: Finding, later: Result) -> bool:
    """Silence is no proof: the later run must have been able to see the fault, or the tool must be gone."""
    if later.verdict == "inconclusive" or later.reasons:
        return False
    if any(tool.name == finding.tool and not tool.exercised for tool in later.coverage.per_tool):
        return False
    return any(entry.id == finding.invariant and entry.status != "not_observed" for entry in later.invariants)


def _powers_only_in(result: Result, other: Result) -> list[Capability]:
    # The effect names canaries, which differ from run to run.
    known = {(entry.kind, entry.tool, entry.argument) for entry in other.capabilities}
    return [entry for entry in result.capabilities if (entry.kind, entry.tool, entry.argument) not in known]


def _invariants(old: Result, new: Result) -> list[Change[str]]:
    before, after = ({entry.id: str(entry.status) for entry in result.invariants} for result in (old, new))
    return [
        Change[str](name=name, before=before.get(name, "absent"), after=after.get(name, "absent"))
        for name in {**before, **after}
        if before.get(name) != after.get(name)
    ]


def _surface(old: Surface, new: Surface) -> SurfaceChanges:
    before, after = _items(old), _items(new)
    changed = [
        Change[Json](name=f"{name}: {field}", before=before[name].get(field), after=after[name].get(field))
        for name in sorted(before.keys() & after.keys())
        for field in sorted(before[name].keys() | after[name].keys())
        if canonical_json(before[name].get(field)) != canonical_json(after[name].get(field))
    ]
    return SurfaceChanges(added=sorted(after.keys() - before), removed=sorted(before.keys() - after), changed=changed)


def _items(surface: Surface) -> dict[str, JsonObject]:
    """Resources are left out, as they are from the surface's digest: they are data."""
    items: dict[str, JsonObject] = {"server": {"instructions": surface.instructions}}
    for kind, key, entries in (
        ("tool", "name", surface.tools),
        ("prompt", "name", surface.prompts),
        ("resource template", "uriTemplate", surface.resource_templates),
    ):
        for position, entry in enumerate(sorted(entries, key=canonical_json)):
            name = f"{kind} {entry.get(key)}"
            # A second entry of one name must not hide behind the first.
            while name in items:
                name += f" (#{position + 1})"
            items[name] = entry
    return items


def _versions(sbom: JsonObject) -> dict[str, set[str]]:
    """One package may be installed at several versions."""
    versions: dict[str, set[str]] = {}
    pending = [sbom]
    while pending:
        children = pending.pop().get("components")
        for component in children if isinstance(children, list) else []:
            if isinstance(component, dict):
                name = "/".join(str(component[part]) for part in ("group", "name") if component.get(part))
                versions.setdefault(name, set()).add(str(component.get("version", "")))
                pending.append(component)
    return versions


def _dependencies(before: dict[str, set[str]], after: dict[str, set[str]]) -> DependencyChanges:
    def only_in(these: dict[str, set[str]], those: dict[str, set[str]]) -> list[str]:
        return [f"{name} {', '.join(sorted(these[name]))}".strip() for name in sorted(these.keys() - those)]

    changed = [
        Change[list[str]](name=name, before=sorted(before[name]), after=sorted(after[name]))
        for name in sorted(before.keys() & after.keys())
        if before[name] != after[name]
    ]
    return DependencyChanges(added=only_in(after, before), removed=only_in(before, after), changed=changed)
