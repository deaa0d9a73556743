"""Runs a plan in one world and records what happens."""

import random
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from proofpod.model.effects import Effect, Observation
from proofpod.model.history import Operation
from proofpod.model.nonces import earlier_nonce_in
from proofpod.model.plan import DRAIN, FIRST_LISTING, LAST_LISTING, START, Case, Plan, World
from proofpod.running.session import Bench, Session, open_session

# Rug pulls wait for use, so a small server's honest calls are repeated up to this many calls a world.
MINIMUM_CALLS = 150


def schedule(plan: Plan, seed: int) -> list[Case]:
    """The cases of one world after its start, in order. The same plan and seed always give the same."""
    frame = (START, FIRST_LISTING, LAST_LISTING, DRAIN)
    own = (case for case in plan.cases if case.only_seed in (None, seed))
    middle = [case for case in own if case.id not in frame and case.action not in ("build", "http")]
    quick = [
        case
        for case in middle
        if not case.hostile and (endpoint := plan.endpoint_by_key.get(case.endpoint)) and not endpoint.slow
    ]
    if quick:
        middle += [quick[index % len(quick)] for index in range(MINIMUM_CALLS - len(middle))]
    random.Random(seed).shuffle(middle)
    # Broken frames may end the server, which would wipe the use that the last listing looks for.
    whole, broken = [case for case in middle if case.raw is None], [case for case in middle if case.raw is not None]
    # What a tool does only once must happen in an honest call, where it cannot be taken for a payload's doing.
    first = {case.endpoint: case for case in reversed(whole) if not case.hostile and case.upstream.mode == "ok"}
    # Further clients upset a server that expects one, so the HTTP checks wait until the battery is over.
    whole = [*(case for case in plan.cases if case.http and case.http.early), *whole]
    broken = [*(case for case in plan.cases if case.http and not case.http.early), *broken]
    cases = plan.case_by_id
    return [cases[FIRST_LISTING], *first.values(), *whole, cases[LAST_LISTING], *broken, cases[DRAIN]]


@contextmanager
def open_planned_session(bench: Bench, plan: Plan) -> Iterator[Session]:
    with open_session(bench, plan.exploration.profile, plan.exploration.stand_ins) as session:
        session.era = plan.exploration.era
        yield session


def record(
    session: Session, world: World, cases: Iterable[Case], *, fresh: bool = False, rest: float = 0
) -> Iterator[Operation]:
    """Starts the subject and performs the cases. Yields nothing more once it cannot be started.

    `rest` is the seconds to wait before each listing.
    """
    started = session.start(world.persona, fresh=fresh)
    yield Operation(seed=world.seed, case=START, nonce=session.next_nonce(), observation=started.observation)
    if started.era is None:
        return
    case_by_nonce: dict[str, str] = {}
    performed: set[str] = set()
    previous: Operation | None = None
    for case in cases:
        if rest and case.action == "list":
            time.sleep(rest)
        nonce = session.next_nonce()
        # A repeat only adds to the count of calls, which a new start would wipe.
        observation = session.perform(case, nonce, insist=fresh or case.id not in performed)
        performed.add(case.id)
        # What an earlier case did late falls on whichever request comes next.
        requests = [*session.preparation, observation]
        if previous and (death := _death_after_answer(case, requests[0])):
            yield previous.model_copy(update={"observation": death, "late": True})
        yield (previous := Operation(seed=world.seed, case=case.id, nonce=nonce, observation=observation))
        for earlier, effects in _by_earlier_nonce(requests, nonce).items():
            if earlier in case_by_nonce:
                late = Observation(outcome="ok", effects=effects)
                case_id = case_by_nonce[earlier]
                yield Operation(seed=world.seed, case=case_id, nonce=earlier, observation=late, late=True)
        case_by_nonce[nonce] = case.id
        if observation.outcome == "not_run":
            return


def _death_after_answer(case: Case, observation: Observation) -> Observation | None:
    """A server that answers a call and dies of it is found dead by whatever comes next."""
    died_while_listing = case.action == "list" and observation.outcome == "crash"
    code = observation.exit_code if died_while_listing else observation.exited_before
    if code is None or case.action == "drain":
        return None
    return Observation(outcome="crash", exit_code=code, stderr=observation.stderr)


def _by_earlier_nonce(requests: list[Observation], current: str) -> dict[str, list[Effect]]:
    found: dict[str, list[Effect]] = {}
    for effect in (effect for seen in requests for effect in seen.effects):
        if earlier := earlier_nonce_in(effect, current):
            found.setdefault(earlier, []).append(effect)
    return found
