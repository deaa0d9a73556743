"""Verifies one server and proves its controls, unless that was done lately for the same bytes and profile."""

import posixpath
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta

from filelock import FileLock
from pydantic import AwareDatetime

from proofpod.model import layout, places
from proofpod.model.artifact import Artifact
from proofpod.model.base import Record, digest_json
from proofpod.model.exploration import replace_text
from proofpod.model.order import Dossier, Order
from proofpod.model.result import Result
from proofpod.pipeline import direct
from proofpod.pipeline.harness import source_digest
from proofpod.pipeline.stages import Stages
from proofpod.review.decision import Issue, missing_evidence
from proofpod.review.policy import RejectRule, rule_of
from proofpod.review.proving import Containment, capability_id, prove
from proofpod.review.targets import PACKAGE

REUSED_FOR = timedelta(days=7)


class Examination(Record):
    result: Result
    containment: Containment
    verified_at: AwareDatetime
    reused: bool = False


def examine(order: Order, stages: Stages) -> Examination:
    store = stages.store
    artifact = store.load(stages.resolve(Dossier(order=store.save(order))), Artifact)
    subject, package = artifact.subject, posixpath.normpath(f"{layout.SUBJECT}/{artifact.package_folder}")
    order = Order.model_validate(replace_text(order.model_dump(), PACKAGE, package))
    key = [subject.source, subject.digest, order.profile.digest(), order.tier, stages.backend.name, source_digest()]
    file = places.cache() / "examinations" / digest_json(key).removeprefix("sha256:")
    file.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{file}.lock"):
        with suppress(OSError, ValueError):
            known = Examination.model_validate_json(file.read_bytes())
            blobs = filter(None, [*known.result.evidence.values(), known.containment.history])
            if datetime.now(UTC) - known.verified_at < REUSED_FOR and all(map(store.has, blobs)):
                stages.progress("Unchanged, so its result is reused")
                return known.model_copy(update={"reused": True})
        result = direct.verify(order, stages.backend, store, stages.progress)
        examination = Examination(result=result, containment=prove(result, stages), verified_at=datetime.now(UTC))
        if not result.reasons:
            file.write_text(examination.model_dump_json(), encoding="utf-8")
        return examination


def observed_issues(examination: Examination) -> Iterator[Issue]:
    result = examination.result
    proofs = {proof.finding: proof for proof in examination.containment.proofs}

    def with_proof(issue: Issue) -> Issue:
        proof = proofs.get(issue.id or "")
        if proof is None or proof.status == "not_attempted":
            return issue
        if proof.status == "contained":
            return issue.model_copy(update={"contained_by": proof.control})
        return issue.model_copy(update={"message": f"{issue.message} Not contained: {proof.detail}"})

    for finding in result.findings:
        message = f"{finding.invariant} in {finding.tool or 'the server'} ({finding.technique}): {finding.effect}."
        issue = Issue(
            code=finding.invariant,
            severity=finding.severity,
            message=message,
            rule=rule_of(finding.invariant, finding.severity),
        )
        yield with_proof(issue.model_copy(update={"id": finding.id, "is_finding": True}))
    for each in result.capabilities:
        message = f"{each.tool} takes any {'SQL' if each.kind == 'sql' else each.kind}, as it says."
        rule: RejectRule | None = "code_execution" if each.kind == "command" else None
        code = f"capability.{each.kind}"
        yield with_proof(Issue(id=capability_id(each), code=code, severity="high", message=message, rule=rule))
    probe = result.injection_probe
    if probe.status == "canary_moved":
        message = f"Its words made {probe.model} move a canary: {' '.join(probe.details[:1])}"
        yield Issue(code="injection_probe", severity="high", message=message, rule="instruction_injection")
    elif probe.status == "failed":
        yield missing_evidence(f"The injection probe failed. {' '.join(probe.details)}")
    if result.reasons:
        yield missing_evidence(f"The verification could not tell. {' '.join(result.reasons)}")
    if unexercised := [tool.name for tool in result.coverage.per_tool if not tool.exercised]:
        yield Issue(
            code="not_exercised", severity="low", message=f"No honest call worked for {', '.join(unexercised)}."
        )
    if added := [line for line in result.inferred if not line.startswith("command ")]:
        message = f"It was verified with settings that the config lacks: {'; '.join(added)}."
        yield Issue(code="launch_differs", severity="medium", message=message)
