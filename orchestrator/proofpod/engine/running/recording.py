"""Runs a plan in one world and records what happens."""

import time
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from functools import partial

from proofpod.common.nonces import earlier_nonce_in
from proofpod.engine.running.session import PodSession, PodTarget, open_session
from proofpod.model.base import Json, changed
from proofpod.model.effects import Effect, Observation
from proofpod.model.exploration import Exploration
from proofpod.model.history import Operation
from proofpod.model.plan import START, Case, Plan, World
from proofpod.model.profile import Profile
from proofpod.model.result import Mode
from proofpod.model.wire import Era


@dataclass(frozen=True)
class Staging:
    """All that a world's pod takes from exploring."""

    bench: PodTarget
    profile: Profile
    stand_ins: list[str]
    era: Era
    listing_answer: Json
    own_stores: list[str]
    mode: Mode | None = None

    @classmethod
    def of(cls, bench: PodTarget, explored: Exploration) -> "Staging":
        return cls(
            bench,
            explored.profile,
            explored.stand_ins,
            explored.era,
            explored.listing_answer,
            explored.own_stores,
            explored.mode,
        )

    @contextmanager
    def open(self) -> Iterator[PodSession]:
        with open_session(self.bench, self.profile, self.stand_ins) as session:
            session.era, session.mode = self.era, self.mode
            session.lines_by_call = False
            session.listing_answer, session.own_stores = self.listing_answer, self.own_stores
            yield session


def open_planned_session(bench: PodTarget, plan: Plan) -> AbstractContextManager[PodSession]:
    return Staging.of(bench, plan.exploration).open()


def record(
    session: PodSession, world: World, cases: Iterable[Case], *, fresh: bool = False, rest: float = 0
) -> Iterator[Operation]:
    """Starts the subject and performs the cases. Yields nothing more once it cannot be started.

    `rest` is the seconds to wait before each listing.
    """
    operation = partial(Operation, seed=world.seed, mode=session.mode)
    started = session.start(world.persona, fresh=fresh)
    yield operation(case=START, nonce=session.next_nonce(), observation=started.observation)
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
            # A timer may go off many calls later. Then its last words may name the call that set it.
            if (named := earlier_nonce_in(death.stderr, previous.nonce)) in case_by_nonce:
                previous = operation(case=case_by_nonce[str(named)], nonce=named, observation=death)
            yield changed(previous, observation=death, late=True)
        previous = operation(case=case.id, nonce=nonce, fed=session.fed or None, observation=observation)
        yield previous
        for earlier, effects in _by_earlier_nonce(requests, nonce).items():
            if earlier in case_by_nonce:
                late = Observation(outcome="ok", effects=effects)
                case_id = case_by_nonce[earlier]
                yield operation(case=case_id, nonce=earlier, observation=late, late=True)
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
