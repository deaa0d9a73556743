"""Shares the cases out among the worlds. Every case still runs at least once."""

from collections import Counter
from collections.abc import Iterator
from itertools import cycle

from proofpod.common.partial_runs import is_partial
from proofpod.engine.invariants import invariants_for
from proofpod.model.exploration import Exploration
from proofpod.model.plan import Case, World
from proofpod.model.result import Tier

# A world makes about this many calls in any case, so up to here each aimed case runs in all of them.
MAX_REPEATED = 100
# A further pod costs a start and two calls of each tool, so it needs this many cases to be worth it.
CASES_IN_A_SHARE = 1000
CASES_FOR_EACH_TOOL = 16
MAX_SHARES = 4


def count_shares(cases: list[Case], worlds: list[World], exploration: Exploration) -> int:
    least = max(CASES_IN_A_SHARE, CASES_FOR_EACH_TOOL * len(exploration.endpoints))
    return min(MAX_SHARES, max(1, len(cases) // len(worlds) // least))


def only_seeds(cases: list[Case], worlds: list[World], exploration: Exploration, tier: Tier) -> dict[str | None, int]:
    """The world of each case that runs in just one, by the case's id.

    That is the world of its twin, where that has only one. The others take turns, technique by technique.
    """
    repeated = _repeated(cases, exploration, tier)
    needing_roots = {endpoint.key for endpoint in exploration.endpoints if endpoint.needs_roots}
    every_seed = [world.seed for world in worlds]
    with_roots = [world.seed for world in worlds if world.persona.offers_roots]
    first_turns: dict[str, int] = {}
    turns: Counter[str] = Counter()
    seeds: dict[str | None, int] = {}

    def deal(case: Case) -> int:
        # Where only roots grant a folder, only a world that has them can show an escape from it.
        is_about_roots = exploration.is_granted_by_roots and case.invariant == "files.confined"
        able = with_roots if is_about_roots or case.endpoint in needing_roots else every_seed
        turns[case.technique] += 1
        return able[(first_turns.setdefault(case.technique, len(first_turns)) + turns[case.technique]) % len(able)]

    homes = cycle(with_roots if exploration.is_granted_by_roots or needing_roots else every_seed)
    seeds |= {twin.id: next(homes) for twin in _only_passed_on(cases, exploration) if twin.id not in repeated}
    for case in cases:
        if case.hostile and case.action == "call" and case.id not in repeated:
            seeds[case.id] = seeds[case.twin] if case.twin in seeds else deal(case)
    return seeds


def _repeated(cases: list[Case], exploration: Exploration, tier: Tier) -> set[str | None]:
    """The hostile cases that every world runs, with their twins."""
    invariants = {invariant.id: invariant for invariant in invariants_for(tier, exploration)}
    calls = [case for case in cases if case.hostile and case.action == "call"]
    chosen = [case for case in calls if invariants[str(case.invariant)].in_every_world(case)]
    if tier == "standard" and exploration.mode is None:
        slow = {endpoint.key for endpoint in exploration.endpoints if endpoint.slow}
        aimed = [case for case in calls if case.aimed and case.endpoint not in slow]
        # A guard may hold for one client and not for another, so each sink gets its first payload under all three.
        firsts = {(case.invariant, case.twin): case for case in reversed(aimed) if invariants[str(case.invariant)].sink}
        has_room = len(aimed) <= MAX_REPEATED and not is_partial(exploration)
        chosen += aimed if has_room else firsts.values()
    twin_of = {case.id: case.twin for case in calls}
    return {key for case in chosen for key in (case.id, case.twin, twin_of.get(case.twin or ""))}


def _only_passed_on(cases: list[Case], exploration: Exploration) -> Iterator[Case]:
    """Honest calls that vary only what goes to the tool's service. Each world has the tool's plain honest call."""
    elsewhere = {
        (endpoint.key, slot.name)
        for endpoint in exploration.endpoints
        for slot in endpoint.slots
        if slot.action or not endpoint.only_passes_on(slot)
    }
    remote = {each.key for each in exploration.endpoints if each.calls_upstream and exploration.is_only_a_client}
    for case in (case for case in cases if not case.hostile):
        is_its_twin = case.argument and (case.endpoint, case.argument) not in elsewhere
        if is_its_twin or (case.technique == "other_choice" and case.endpoint in remote):
            yield case
