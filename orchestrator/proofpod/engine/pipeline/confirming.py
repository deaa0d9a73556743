"""Tries to debunk each suspect: alone in a fresh world beside its control, and failing that, in a whole rerun."""

import threading
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import cycle, islice

from proofpod.common.faults import group_by_cause
from proofpod.common.progress import Progress
from proofpod.engine.invariants.cases import honest_case
from proofpod.engine.judging.settling import is_write_between_calls, settle
from proofpod.engine.judging.suspects import Suspect
from proofpod.engine.pipeline.histories import join_histories, store_history, stored_history
from proofpod.engine.pipeline.shrinking import spare_calls
from proofpod.engine.planning.schedule import shares_of
from proofpod.engine.running.recording import open_planned_session, record
from proofpod.engine.running.session import PodSession, PodTarget
from proofpod.model.base import changed
from proofpod.model.history import Operation, Phase
from proofpod.model.order import SEEDS
from proofpod.model.plan import DRAIN, FIRST_LISTING, LAST_LISTING, START, Case, Persona, Plan, World
from proofpod.store import BlobStore

PODS = SEEDS
# No event says that nothing is pending. A write that was put off gets this long before each listing.
REST_SECONDS = 0.25
# On a busy machine a write may fall within its own call, so the tools get several rounds.
MIN_ROUNDS = 3
MIN_RESTS = 20


def confirm(
    bench: PodTarget,
    plan: Plan,
    suspects: dict[str, Suspect],
    store: BlobStore,
    progress: Progress,
    stop: threading.Event,
) -> str:
    """Returns the stored history of the second tries. After `stop`, no whole world runs again."""
    pending = [suspects[key] for key in sorted(suspects) if suspects[key].trial.case.action != "build"]
    batches = _batches(pending)

    def tried(session: PodSession, batch: list[Suspect]) -> list[Operation]:
        operations = list(_try(session, plan, batch, progress))
        for fault in group_by_cause(settle(plan, {each.id: each for each in batch}, lambda: operations).findings, []):
            progress(f"Confirmed a fault in {fault.invariant}: {fault.cause}")
        return operations

    def try_alone(share: Sequence[list[Suspect]]) -> str:
        with open_planned_session(bench, plan) as session:
            return store_history(store, (each for batch in share for each in tried(session, batch)))

    def watch_at_rest() -> str:
        with open_planned_session(bench, plan) as session:
            return store_history(store, _until_a_late_write(session, plan, progress))

    def rerun(seed: int, cases: list[Case]) -> str:
        progress(f"Confirming by running seed {seed} again")
        with open_planned_session(bench, plan) as session:
            operations = record(session, plan.world(seed), cases)
            return store_history(store, (_marked(operation, "rerun", None, progress) for operation in operations))

    with ThreadPoolExecutor(PODS) as pool:
        tries = list(pool.map(try_alone, [share for index in range(PODS) if (share := batches[index::PODS])]))
        settlement = settle(plan, suspects, stored_history(store, tries))
        if any(suspect.breach.by_timing for suspect in settlement.unsettled):
            tries.append(watch_at_rest())
            settlement = settle(plan, suspects, stored_history(store, tries))
        if not stop.is_set():
            reruns = _shares_with(plan, [*settlement.unsettled, *settlement.dismissed])
            tries += pool.map(lambda share: rerun(*share), reruns)
    return join_histories(store, tries)


def _shares_with(plan: Plan, suspects: list[Suspect]) -> Iterator[tuple[int, list[Case]]]:
    """Each with its seed."""
    for seed in sorted({suspect.seed for suspect in suspects}):
        suspected = {suspect.trial.case.id for suspect in suspects if suspect.seed == seed}
        for cases in shares_of(plan, seed):
            if START in suspected or any(case.id in suspected for case in cases):
                yield seed, cases


def _batches(suspects: list[Suspect]) -> list[list[Suspect]]:
    """Suspects that can share one start of the server, with the world restored between them.

    That takes payloads which leave nothing in the server's memory. One that was not aimed at its invariant may be
    the aftermath of another argument's escape, so it shares only with those of its own argument.
    """
    batches: dict[object, list[Suspect]] = {}
    for suspect in suspects:
        is_stateless = suspect.invariant.stateless or suspect.breach.stateless
        place = None if suspect.was_aimed_at else (suspect.invariant.id, suspect.trial.tool, suspect.argument)
        shares = is_stateless and suspect.trial.case.twin and not suspect.late
        batches.setdefault((place, suspect.seed) if shares else suspect.id, []).append(suspect)
    return sorted(batches.values(), key=len, reverse=True)


def _try(session: PodSession, plan: Plan, batch: list[Suspect], progress: Progress) -> Iterator[Operation]:
    first, world = batch[0], plan.world(batch[0].seed)
    if first.breach.against_explorer:
        explorer = Persona(offers_roots=world.persona.offers_roots)
        for operation in record(session, World(seed=world.seed, persona=explorer), [first.trial.case], fresh=True):
            if operation.case == first.trial.case.id:
                yield _marked(operation, "control", first, progress)
    steps = [(suspect, plan.case_by_id[key]) for suspect in batch for key in _case_ids(suspect)]
    by_nonce: dict[str, Suspect] = {}
    owners = iter([first, *(suspect for suspect, _ in steps)])
    rest = REST_SECONDS if first.breach.by_timing else 0
    for operation in record(session, world, [case for _, case in steps], fresh=True, rest=rest):
        suspect = by_nonce[operation.nonce] if operation.late else by_nonce.setdefault(operation.nonce, next(owners))
        case = suspect.trial.case
        # An honest call's control is the idle world that it starts from.
        is_control = operation.case == (case.twin or START) and case.action == "call"
        yield _marked(operation, "control" if is_control else "confirm", suspect, progress)
    yield from _shrunk(session, world, batch, progress)


def _shrunk(session: PodSession, world: World, batch: list[Suspect], progress: Progress) -> Iterator[Operation]:
    shorter = [(suspect, spare) for suspect in batch if (spare := spare_calls(suspect))]
    if not shorter:
        return
    cases = [suspect.trial.case.without(spare) for suspect, spare in shorter]
    operations = (each for each in record(session, world, cases, fresh=True) if each.case != START and not each.late)
    for operation, (suspect, spare) in zip(operations, shorter, strict=False):
        yield changed(_marked(operation, "shrunk", suspect, progress), left_out=spare)


def _case_ids(suspect: Suspect) -> list[str]:
    case = suspect.trial.case
    # What comes after the answer needs something to come next.
    after = [LAST_LISTING, DRAIN] if suspect.late or suspect.breach.may_be_flaky else []
    # One listing takes up what the start or the twin has still to write, and one what the call has.
    own = [FIRST_LISTING, case.id, LAST_LISTING] if suspect.breach.by_timing else [case.id]
    return [key for key in dict.fromkeys([case.twin, *own, *after]) if key and key != START]


def _until_a_late_write(session: PodSession, plan: Plan, progress: Progress) -> Iterator[Operation]:
    """Rests after the honest call of each tool that may write, to see whether a write follows the answer."""
    listing = plan.case_by_id[LAST_LISTING]
    tools = (each for each in plan.exploration.endpoints if each.kind == "tool" and not each.slow)
    calls = [honest_case(tool) for tool in tools if not tool.claim("read_only")]
    rounds = islice(cycle(calls), max(MIN_RESTS, MIN_ROUNDS * len(calls)))
    cases = [plan.case_by_id[FIRST_LISTING], *(case for call in rounds for case in (call, listing))]
    for operation in record(session, plan.worlds[0], cases, fresh=True, rest=REST_SECONDS):
        yield _marked(operation, "control", None, progress)
        if is_write_between_calls(operation):
            return


def _marked(operation: Operation, phase: Phase, suspect: Suspect | None, progress: Progress) -> Operation:
    progress("Repeating each suspicious call from a clean start")
    return changed(operation, phase=phase, suspect=suspect.id if suspect else None)
