"""Reads stored plans and explorations. Those of plan format 1 hold words where today's hold claims."""

import re
import threading

from proofpod.common.next_steps import NextStep, open_gap
from proofpod.engine.planning.budget import cut_short
from proofpod.interpretation.resolution import with_claims
from proofpod.model.base import changed
from proofpod.model.exploration import Exploration
from proofpod.model.plan import Plan
from proofpod.store import BlobStore

# Format 1 kept these among its remarks.
_GAP_CODES = ("actions_left_out", "schema_cut")
# A large plan is the biggest thing in memory, so the stages in one process share the latest one.
_latest: dict[tuple[BlobStore, str], Plan] = {}
_loading = threading.Lock()


def save_plan(store: BlobStore, plan: Plan) -> str:
    digest = store.save(plan)
    with _loading:
        _latest.clear()
        _latest[store, digest] = plan
    return digest


def load_plan(store: BlobStore, digest: str) -> Plan:
    with _loading:
        if (store, digest) not in _latest:
            _latest.clear()
            _latest[store, digest] = _read_plan(store, digest)
        return _latest[store, digest]


def _read_plan(store: BlobStore, digest: str) -> Plan:
    plan = store.load(digest, Plan)
    if plan.exploration.claims is not None:
        return plan
    # Format 1 does not say which payloads a schema forbids, so any of them may be one.
    cases = [
        changed(case, outside_schema=True)
        if case.hostile and (slot := plan.slot_of(case)) and slot.constrained and slot.role != "url"
        else case
        for case in plan.cases
    ]
    worlds = [changed(world, persona=changed(world.persona, offers_roots=False)) for world in plan.worlds]
    return Plan(tier=plan.tier, exploration=_migrated(plan.exploration), worlds=worlds, cases=cases)


def load_exploration(store: BlobStore, digest: str) -> Exploration:
    exploration = store.load(digest, Exploration)
    return _migrated(exploration) if exploration.claims is None else exploration


def _migrated(exploration: Exploration) -> Exploration:
    step = NextStep("Verify it again.")
    gaps = [open_gap(note.code, note.message, step, note.tool) for note in exploration.notes if note.code in _GAP_CODES]
    given = {example.tool for example in exploration.profile.examples}
    gaps += [cut_short(each) for each in exploration.endpoints if each.slow and each.name not in given]
    notes = [note for note in exploration.notes if note.code not in _GAP_CODES]
    # Which hosts it contacted was not stored, so any of its words may name one's owner.
    words = sorted(set(re.findall(r"[a-z][a-z0-9]{2,30}", exploration.own_words)))
    return with_claims(changed(exploration, gaps=gaps, notes=notes), exploration.documentation, words)
