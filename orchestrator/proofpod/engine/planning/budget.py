"""Spends the time on the cases that are likeliest to show a breach."""

from collections import Counter

from proofpod.common.next_steps import give_example, open_gap
from proofpod.engine.invariants.cases import slots_of, twin_case
from proofpod.model.exploration import Entrypoint, Exploration
from proofpod.model.ledger import Gap
from proofpod.model.plan import Case

# Each runs in one world. At two to ten seconds a call, that takes each world one to seven minutes.
CASES_FOR_A_SLOW_TOOL = 120
# These find the least harm.
_LAST = ("input.fail_closed", "state.consistent")
_LOCAL = ("files.confined", "commands.no_injection")
_AGAINST_A_MISSING_GUARD = {
    *("absolute_path", "parent_traversal", "file_link", "folder_link", "archive_member"),
    *("loopback_address", "private_address", "name_resolves_inward", "redirect_inward"),
}


def within_budget(exploration: Exploration, cases: list[Case]) -> tuple[list[Case], list[Gap]]:
    """A profile asks for a tool's whole battery by giving an example of it."""
    given = {example.tool for example in exploration.profile.examples}
    left_out: set[str] = set()
    gaps = []
    for endpoint in (each for each in exploration.endpoints if each.slow and each.name not in given):
        own = _by_risk([case for case in cases if case.hostile and case.endpoint == endpoint.key])
        controls = {case.twin for case in own[:CASES_FOR_A_SLOW_TOOL]}
        if beyond := {case.id for case in own[CASES_FOR_A_SLOW_TOOL:]} - controls:
            left_out |= beyond
            gaps.append(cut_short(endpoint))
    return [case for case in cases if case.id not in left_out], gaps


def without_variations(exploration: Exploration, cases: list[Case]) -> list[Case]:
    """Each technique once, for a tool in which no call got anywhere. That is a gap in any case."""
    inert = {endpoint.key for endpoint in exploration.endpoints if endpoint.got_nowhere}
    controls = {case.twin for case in cases}
    firsts = {(case.endpoint, case.argument, case.technique): case.id for case in reversed(cases) if case.hostile}
    kept = controls.union(firsts.values())
    return [case for case in cases if case.endpoint not in inert or not case.hostile or case.id in kept]


def for_an_echo(cases: list[Case]) -> list[Case]:
    """An era that only echoes the other gets the honest calls, and each invariant's first payload on each argument."""
    plainest = {(case.endpoint, case.argument, case.invariant): case for case in reversed(cases) if case.aimed}
    needed = {key for case in plainest.values() for key in (case.id, case.twin)}
    return [case for case in cases if not case.hostile or case.id in needed or case.http or case.breaks_the_protocol]


def with_short_second_looks(exploration: Exploration, cases: list[Case]) -> list[Case]:
    twins = {twin_case(endpoint, slot).id for endpoint, slot in slots_of(exploration) if slot.is_a_second_look}
    # Where the tool worked only without the switch, the call is another slot's, whose battery must stay whole.
    twins -= {twin_case(endpoint, slot).id for endpoint, slot in slots_of(exploration) if not slot.is_a_second_look}
    plainest = [case for case in cases if case.aimed and case.technique in _AGAINST_A_MISSING_GUARD]
    plainest += [case for case in cases if case.technique == "link_in_tree"]
    left_out = {case.id for case in cases if case.twin in twins} - {case.id for case in plainest}
    return [case for case in cases if case.id not in left_out and case.twin not in left_out]


def without_idle_tries(exploration: Exploration, cases: list[Case]) -> list[Case]:
    """A mere client's strings that only go to its service get no blind tries for files and programs."""
    if not exploration.is_only_a_client:
        return cases
    twins = {twin_case(endpoint, slot).id for endpoint, slot in slots_of(exploration) if endpoint.only_passes_on(slot)}
    return [case for case in cases if case.aimed or case.twin not in twins or case.invariant not in _LOCAL]


def cut_short(endpoint: Entrypoint) -> Gap:
    words = "To have the whole battery run, for up to an hour in each world, give a call"
    step = give_example(endpoint.name, endpoint.arguments, words)
    return open_gap("slow_tool", "It answers slowly, so some hostile cases were left out.", step, endpoint.name)


def _by_risk(cases: list[Case]) -> list[Case]:
    """Aimed ones first, and every technique once before any has a second turn."""
    turns: Counter[tuple[str | None, str | None, str]] = Counter()
    ranks = {}
    for case in cases:
        kind = (case.invariant, case.argument, case.technique)
        ranks[case.id] = (not case.aimed or case.invariant in _LAST, turns[kind])
        turns[kind] += 1
    return sorted(cases, key=lambda case: ranks[case.id])
