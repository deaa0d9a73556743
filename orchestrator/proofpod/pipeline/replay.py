"""Runs a result folder's plan again, against the very same artifact."""

from dataclasses import dataclass
from pathlib import Path

from pydantic import ValidationError

from proofpod.judging.settling import settle
from proofpod.judging.suspects import Reading
from proofpod.model.artifact import Artifact
from proofpod.model.errors import SubjectUnavailableError, UsageError
from proofpod.model.order import Dossier, Order
from proofpod.model.plan import Plan
from proofpod.model.result import Finding, Result
from proofpod.pipeline.confirming import confirm
from proofpod.pipeline.direct import await_stages
from proofpod.pipeline.histories import stored_history
from proofpod.pipeline.sequence import run_plan
from proofpod.pipeline.stages import Stages
from proofpod.reports.folder import NOT_A_RESULT, read_result
from proofpod.store import BlobStore
from proofpod.subjects import resolve

_NEEDED = ("plan.json", "history.jsonl", "artifact.json", "sbom.json")


@dataclass(frozen=True)
class Recorded:
    result: Result
    plan: Plan


def load_recorded(folder: Path, stages: Stages) -> Recorded:
    """Copies the folder's evidence into the store, and fetches the artifact again if the store lacks it."""
    result, store = read_result(folder), stages.store
    for name in _NEEDED:
        _take(folder / name, result.evidence.get(name), store)
    try:
        plan = store.load(result.evidence["plan.json"], Plan)
        subject = store.load(plan.exploration.artifact, Artifact).subject
    except ValidationError as error:
        raise UsageError(f"The plan in {folder} cannot be read: {error.errors()[0]['msg']}.", NOT_A_RESULT) from error
    if not store.has(subject.digest):
        again = resolve(
            subject.source,
            runtime=result.profile.runtime,
            as_of=subject.dependencies_as_of,
            backend=stages.backend,
            store=store,
            progress=stages.progress,
        )
        if again.subject.digest != subject.digest:
            raise SubjectUnavailableError(
                f"{subject.source} now resolves to {again.subject.digest}, not to {subject.digest}, which was tested.",
                "Verify it afresh, and compare the two with `proofpod diff`.",
            )
    return Recorded(result, plan)


def replay_finding(recorded: Recorded, finding_id: str, stages: Stages) -> Finding | None:
    """The finding as it shows now, beside its control. None when it does not come back."""
    known = [finding.id for finding in recorded.result.findings]
    if finding_id not in known:
        raise UsageError(
            f"This result has no finding {finding_id!r}.", f"Its findings are: {', '.join(known) or 'none'}."
        )
    plan, store = recorded.plan, stages.store
    suspects = Reading(plan, stored_history(store, [recorded.result.evidence["history.jsonl"]])).suspects()
    chosen = {key: suspect for key, suspect in suspects.items() if key == finding_id}
    tries = confirm(stages.bench(plan), plan, chosen, store, stages.progress)
    return next(iter(settle(plan, chosen, stored_history(store, [tries])).findings), None)


def replay_plan(recorded: Recorded, stages: Stages) -> Result:
    result = recorded.result
    order = Order(subject=result.subject.source, profile=result.profile, tier=result.tier)
    dossier = Dossier(order=stages.store.save(order), plan=result.evidence["plan.json"])
    return await_stages(stages, lambda run_stage: run_plan(dossier, result.execution.seeds, run_stage))


def _take(path: Path, digest: str | None, store: BlobStore) -> None:
    try:
        with path.open("rb") as file:
            stored = store.put_stream(file)
    except OSError as error:
        raise UsageError(f"{path} cannot be read: {error.strerror}.", NOT_A_RESULT) from error
    if stored != digest:
        raise UsageError(f"{path} is not the file that the result names: it was changed.", "Get the folder again.")
