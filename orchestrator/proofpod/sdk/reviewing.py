"""Reviews the servers in MCP clients' configs."""

import secrets
from collections.abc import Mapping, Sequence
from pathlib import Path

from proofpod.common import places
from proofpod.common.errors import Exit
from proofpod.common.progress import Progress, silent
from proofpod.engine.pipeline.direct import local_store
from proofpod.engine.pipeline.stages import Stages
from proofpod.gating.approval import APPROVAL_FILE
from proofpod.gating.env_files import variables_in
from proofpod.injection.models import Model
from proofpod.manifests.keys import read_public_keys, signing_key
from proofpod.reports.folder import make_folder
from proofpod.reports.withdrawing import earlier_result, if_signed, withdrawn
from proofpod.review import fleet
from proofpod.review.emitting import destinations, emit_configs
from proofpod.review.finding import entries_in
from proofpod.review.policy import Policy, load_policy
from proofpod.review.records import write_review
from proofpod.review.targets import target_of
from proofpod.sdk.arguments import PathName, as_list, optional_path
from proofpod.sdk.verifying import backend_for
from proofpod.subjects import load_profile, outputs


class FleetReview(fleet.Review):
    """The fields of `proofpod review --json`."""

    # What was done about `emit_config`, in sentences.
    emitted: list[str]
    folder: Path

    @property
    def ok(self) -> bool:
        return self.exit == Exit.PASSED


def review(
    configs: Sequence[PathName] = (),
    *,
    policy: PathName | None = None,
    run: bool = True,
    evidence: Mapping[str, Sequence[PathName]] | None = None,
    profiles: Mapping[str, PathName] | None = None,
    fetch_listings: Sequence[str] = (),
    env_file: PathName | None = None,
    osv: PathName | None = None,
    approved: Sequence[PathName] = (),
    keys: Sequence[PathName] = (),
    emit_config: PathName | None = None,
    injection_model: Model | None = None,
    backend: str | None = None,
    out: PathName | None = None,
    progress: Progress = silent,
) -> FleetReview:
    """As `proofpod review`. With no `configs` it reads this user's own, and those of the current folder."""
    entries = entries_in(_paths(configs, "configs"), progress)
    signer, store, folder = signing_key(), local_store(), optional_path(out)
    earlier = _paths(approved, "approved")
    inputs = fleet.Inputs(
        entries,
        load_policy(Path(policy)) if policy else Policy(),
        {name: _paths(files, "evidence") for name, files in (evidence or {}).items()},
        earlier,
        read_public_keys(_paths(keys, "keys")) or [signer.public_key()],
        injection_model,
        profiles={name: load_profile(Path(file)) for name, file in (profiles or {}).items()},
        osv=optional_path(osv),
        fetch_listings=list(as_list(fetch_listings, "fetch_listings")),
        variables=variables_in(Path(env_file)) if env_file else {},
    )
    emitted = destinations(entries, Path(emit_config)) if emit_config else None
    if folder:
        make_folder(folder)
        outputs.set_apart(folder, filter(None, (target_of(entry).source for entry in entries)), progress)
    with withdrawn(_earlier_review(folder, earlier)):
        stages = Stages(store, backend_for(backend, progress), progress) if run else None
        outcome, assessments = fleet.review_fleet(inputs, stages)
    folder = folder or places.home() / "reviews" / f"{outcome.reviewed_at:%Y%m%d-%H%M%S}-{secrets.token_hex(2)}"
    write_review(outcome, assessments, signer, store, folder)
    notes = emit_configs(outcome, assessments, folder, emitted) if emitted else []
    return FleetReview(**dict(outcome), emitted=notes, folder=folder)


def _paths(names: Sequence[PathName], argument: str) -> list[Path]:
    return [Path(name) for name in as_list(names, argument)]


def _earlier_review(out: Path | None, approved: list[Path]) -> list[Path]:
    """The approvals and results in `out` that this review replaces."""
    # A review that builds on its own folder still has to read the approvals there.
    if out is None or any(out.resolve() == each.resolve() for each in approved):
        return []
    files: list[Path] = []
    for server in out.glob("servers/*"):
        files += [*if_signed(server / APPROVAL_FILE), *earlier_result(server)]
    return files
