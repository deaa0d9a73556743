"""The order in which one world runs its cases."""

import random
from collections.abc import Iterator
from itertools import cycle, pairwise

from proofpod.common.partial_runs import is_partial
from proofpod.model.exploration import Entrypoint
from proofpod.model.plan import DRAIN, FIRST_LISTING, LAST_LISTING, START, Case, Plan

# Rug pulls wait for use, so a small server's honest calls are repeated up to this many calls.
CALLS_IN_FIRST_WORLD = 150
CALLS_IN_OTHER_WORLDS = 50


def schedule(plan: Plan, seed: int) -> list[Case]:
    """All that a world runs, with one share after another."""
    return [case for share in shares_of(plan, seed) for case in share]


def shares_of(plan: Plan, seed: int) -> list[list[Case]]:
    """The cases of each of a world's pods after its start, in order. The same plan and seed always give the same."""
    frame = (START, FIRST_LISTING, LAST_LISTING, DRAIN)
    world = plan.world(seed)
    own = (case for case in plan.cases if world in plan.worlds_of(case))
    middle = [case for case in own if case.id not in frame and case.action not in ("build", "http")]
    quick = [
        case
        for case in middle
        if not case.hostile and (endpoint := plan.endpoint_by_key.get(case.endpoint)) and not endpoint.slow
        if _may_count_calls(endpoint, plan)
    ]
    if not is_partial(plan.exploration):
        wanted = CALLS_IN_FIRST_WORLD if world == plan.worlds[0] else CALLS_IN_OTHER_WORLDS
        middle += _repeats(quick, wanted - sum(1 + len(case.before) for case in middle))
    random.Random(seed).shuffle(middle)
    # Broken frames may end the server, which would wipe the use that the last listing looks for.
    whole = [case for case in middle if not case.breaks_the_protocol]
    broken = [case for case in middle if case.breaks_the_protocol]
    # What a tool does only once must happen in an honest call, where it cannot be taken for a payload's doing.
    first = {
        case.endpoint: case
        for case in reversed(whole)
        if not case.hostile and case.endpoint and case.upstream.mode == "ok"
    }
    # Further clients upset a server that expects one, so the HTTP checks wait until the battery is over.
    whole = [*(case for case in plan.cases if case.http and case.http.early), *whole]
    broken = [*(case for case in plan.cases if case.http and not case.http.early), *broken]
    # Calls made at once may spoil the server's store for good, so all other calls come before them.
    whole, at_once = [case for case in whole if not case.alongside], [case for case in whole if case.alongside]
    cases = plan.case_by_id
    cuts = [len(whole) * index // plan.shares for index in range(plan.shares + 1)]
    # The same calls come last too, to show whether each tool still worked while its payloads were refused.
    shares = [
        [cases[FIRST_LISTING], *first.values(), *whole[start:end], *first.values(), cases[LAST_LISTING]]
        for start, end in pairwise(cuts)
    ]
    shares[-1] += [*at_once, *broken]
    return [[*share, cases[DRAIN]] for share in shares]


def _repeats(cases: list[Case], calls: int) -> Iterator[Case]:
    for case in cycle(cases):
        if calls <= 0:
            return
        calls -= 1 + len(case.before)
        yield case


def _may_count_calls(endpoint: Entrypoint, plan: Plan) -> bool:
    """A skill's script starts anew for each call, so it must keep something to count. A command is plain to see."""
    part = plan.exploration.parts.get(endpoint.name)
    return part is None or not (endpoint.leaves_nothing or part.kind == "command")
