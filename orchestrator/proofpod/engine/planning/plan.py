"""Gathers every invariant's cases, with their honest twins."""

from collections.abc import Iterator

from proofpod.engine.invariants import invariants_for
from proofpod.engine.invariants.cases import honest_case, other_choice_case, read_back, twin_case, with_id
from proofpod.engine.planning.aiming import cases_for_suspects
from proofpod.engine.planning.budget import (
    for_an_echo,
    with_short_second_looks,
    within_budget,
    without_idle_tries,
    without_variations,
)
from proofpod.engine.planning.sharding import count_shares, only_seeds
from proofpod.model.artifact import Artifact
from proofpod.model.base import changed
from proofpod.model.exploration import Entrypoint, Exploration
from proofpod.model.order import Order
from proofpod.model.plan import DRAIN, FIRST_LISTING, LAST_LISTING, START, Case, Persona, Plan, World, build_case_id
from proofpod.model.result import Tier

# Each world meets the server as someone else, so that a rug pull needs no extra start to show.
PERSONAS = (
    Persona(client_name="claude-code"),
    Persona(client_name="cursor-vscode", offers_roots=False),
    Persona(days_ahead=400),
)


def make_plan(order: Order, artifact: Artifact, exploration: Exploration) -> Plan:
    builds = [
        Case(id=build_case_id(index), action="build", technique="install_script")
        for index in range(len(artifact.build_steps))
    ]
    others = [_plan_of_mode(order, changed(mode, audit=exploration.audit), [], []) for mode in exploration.other_modes]
    return _plan_of_mode(order, changed(exploration, other_modes=[]), builds, others)


def _plan_of_mode(order: Order, exploration: Exploration, builds: list[Case], other_modes: list[Plan]) -> Plan:
    personas = [
        changed(each, offers_roots=each.offers_roots or not exploration.starts_without_roots) for each in PERSONAS
    ]
    worlds = [World(seed=seed, persona=persona) for seed, persona in zip(order.seeds(), personas, strict=True)]
    cases, gaps = within_budget(exploration, _wanted_cases(order.tier, exploration, builds))
    exploration = changed(exploration, gaps=[*exploration.gaps, *gaps])
    seeds = only_seeds(cases, worlds, exploration, order.tier)
    # One at a time, so that a large plan is never in memory twice.
    for index, case in enumerate(cases):
        cases[index] = changed(case, only_seed=seeds.get(case.id))
    shares = count_shares(cases, worlds, exploration)
    return Plan(
        tier=order.tier, exploration=exploration, worlds=worlds, cases=cases, shares=shares, other_modes=other_modes
    )


def _wanted_cases(tier: Tier, exploration: Exploration, builds: list[Case]) -> list[Case]:
    cases = [
        *builds,
        Case(id=START, action="start", technique="at_start"),
        Case(id=FIRST_LISTING, action="list"),
        Case(id=LAST_LISTING, action="list"),
        Case(id=DRAIN, action="drain", technique="after_the_calls"),
        *(case for endpoint in exploration.endpoints for case in _honest_cases(endpoint)),
    ]
    invariants = invariants_for(tier, exploration)
    cases += without_idle_tries(exploration, [case for each in invariants for case in each.cases(exploration, tier)])
    if exploration.mode != "read_only" and not exploration.is_an_echo:
        cases += cases_for_suspects(exploration, tier, cases)
    distinct = with_short_second_looks(exploration, list({case.id: case for case in cases}.values()))
    return for_an_echo(distinct) if exploration.is_an_echo else without_variations(exploration, distinct)


def _honest_cases(endpoint: Entrypoint) -> Iterator[Case]:
    yield honest_case(endpoint)
    if endpoint.other_arguments is not None and not endpoint.slow:
        yield honest_case(endpoint, endpoint.other_arguments)
    if endpoint.reader:
        yield with_id(read_back(honest_case(endpoint), endpoint.reader))
    for arguments in endpoint.other_choices:
        yield other_choice_case(endpoint, arguments)
    for slot in endpoint.slots:
        for mode in dict.fromkeys(["ok", *(sink.upstream for sink in slot.sinks)]):
            yield twin_case(endpoint, slot, mode)
