"""The order in which one world runs its cases."""

import random
from collections import Counter
from collections.abc import Iterator
from itertools import cycle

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
    places = _share_of_each(plan, [*whole, *at_once, *broken])
    shares = []
    for share in range(plan.shares):
        calls, late = ([case for case in part if places[case.id] == share] for part in (whole, [*at_once, *broken]))
        # The same calls come last too, to show whether each tool still worked while its payloads were refused.
        framed = [cases[FIRST_LISTING], *first.values(), *calls, *first.values(), cases[LAST_LISTING]]
        shares.append([*framed, *late, cases[DRAIN]])
    return shares


def _share_of_each(plan: Plan, cases: list[Case]) -> dict[str, int]:
    """By the case's id. A case stays with its twin, since only a call in the same pod can be its control."""
    twins: dict[str, str] = {}
    for case in cases:
        twin = case
        while twin.twin in plan.case_by_id:
            twin = plan.case_by_id[twin.twin]
        twins[case.id] = twin.id
    sizes, places = [0] * plan.shares, {}
    for key, size in Counter(twins.values()).most_common():
        places[key] = sizes.index(min(sizes))
        sizes[places[key]] += size
    return {key: places[twin] for key, twin in twins.items()}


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
