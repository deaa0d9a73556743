"""Tries to debunk each suspect: alone in a fresh world beside its control, and failing that, in a whole rerun."""

from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor

from proofpod.judging.settling import settle
from proofpod.judging.suspects import Suspect
from proofpod.model.history import Operation, Phase
from proofpod.model.plan import DRAIN, START, Persona, Plan, World
from proofpod.model.progress import Progress
from proofpod.pipeline.histories import join_histories, store_history, stored_history
from proofpod.running.recording import open_planned_session, record, schedule
from proofpod.running.session import Bench, Session
from proofpod.store import BlobStore

PODS = 2


def confirm(bench: Bench, plan: Plan, suspects: dict[str, Suspect], store: BlobStore, progress: Progress) -> str:
    """Returns the stored history of the second tries."""
    pending = [suspects[key] for key in sorted(suspects) if suspects[key].trial.case.action != "build"]

    def try_alone(share: Sequence[Suspect]) -> str:
        with open_planned_session(bench, plan) as session:
            return store_history(
                store, (each for suspect in share for each in _alone(session, plan, suspect, progress))
            )

    def rerun(seed: int) -> str:
        progress(f"Confirming by running seed {seed} again")
        with open_planned_session(bench, plan) as session:
            operations = record(session, plan.world(seed), schedule(plan, seed))
            return store_history(store, (_marked(operation, "rerun", None, progress) for operation in operations))

    with ThreadPoolExecutor(PODS) as pool:
        tries = list(pool.map(try_alone, [share for index in range(PODS) if (share := pending[index::PODS])]))
        settlement = settle(plan, suspects, stored_history(store, tries))
        tries += pool.map(rerun, sorted({suspect.seed for suspect in (*settlement.unsettled, *settlement.dismissed)}))
    return join_histories(store, tries)


def _alone(session: Session, plan: Plan, suspect: Suspect, progress: Progress) -> Iterator[Operation]:
    case, world = suspect.trial.case, plan.world(suspect.seed)
    if suspect.breach.against_explorer:
        for operation in record(session, World(seed=world.seed, persona=Persona()), [case], fresh=True):
            yield _marked(operation, "control", suspect, progress)
    wanted = [case.twin, case.id, DRAIN if suspect.late else None]
    cases = [plan.case_by_id[key] for key in dict.fromkeys(wanted) if key and key != START]
    for operation in record(session, world, cases, fresh=True):
        # An honest call's control is the idle world that it starts from.
        is_control = operation.case == (case.twin or START) and case.action == "call"
        yield _marked(operation, "control" if is_control else "confirm", suspect, progress)


def _marked(operation: Operation, phase: Phase, suspect: Suspect | None, progress: Progress) -> Operation:
    progress("Confirming each suspect in a fresh world")
    return operation.model_copy(update={"phase": phase, "suspect": suspect and suspect.id})
