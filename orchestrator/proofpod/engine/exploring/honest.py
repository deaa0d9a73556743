"""Finds a call that a tool accepts, learning from each refusal."""

import re
from collections.abc import Iterator
from dataclasses import replace

from proofpod.common.text import words
from proofpod.engine.exploring import mocks, refusals
from proofpod.engine.exploring.drafts import CallDraft, CallResult, Perform, make_call
from proofpod.engine.exploring.schema import KEY, Leaf, all_leaves, constraints
from proofpod.engine.exploring.values import ANY_EMAIL, ANY_TEXT
from proofpod.engine.invariants.constraints import admits
from proofpod.interpretation.deeds import deed_of
from proofpod.interpretation.rehearsals import rehearsal_switches
from proofpod.model.base import Json, digest_json
from proofpod.model.binding import FRESH
from proofpod.model.effects import FileEffect

MAX_TRIES = 24
MAX_RESHAPES = 12


def first_attempt(attempt: CallDraft) -> CallDraft:
    """A call that does the tool's whole job, and can be made again."""
    endpoint = attempt.endpoint
    top = [leaf for leaf in all_leaves(endpoint.input_schema) if len(leaf.location) == 1]
    # The folder is named even where it is optional: its default may be what an earlier call set.
    attempt = replace(attempt, include=frozenset([leaf.location for leaf in top if attempt.role(leaf) == "folder"][:1]))
    for switch in rehearsal_switches(endpoint):
        attempt = attempt.choose((switch.name,), switch.in_earnest)
    if endpoint.kind != "tool" or deed_of(endpoint) != "makes":
        return attempt
    # A name that is taken would be refused, and one of its own can be followed to the tools that use it.
    for leaf in replace(attempt, include=attempt.include | {("name",)}).build()[1]:
        name = FRESH + digest_json([endpoint.name, leaf.location])[-3:]
        if attempt.value(leaf) == ANY_EMAIL and "email" in words(leaf.name):
            attempt = attempt.choose(leaf.location, f"{name}@example.com")
        elif attempt.value(leaf) in ANY_TEXT and leaf.location[-1] != KEY and admits(constraints(leaf.schema), name):
            attempt = attempt.choose(leaf.location, name)
    return attempt


def find_honest_call(first: CallDraft, perform: Perform) -> CallResult:
    """The attempt that got furthest. The search is bounded, and the same replies always lead to the same call."""
    best = latest = make_call(first, perform)
    seen = {first.case().model_dump_json()}
    for _ in range(MAX_TRIES):
        if best.worked or best.observation.reached_upstream or latest.observation.outcome not in ("ok", "refused"):
            break
        guesses = (guess for source in (latest, best) for guess in _guesses(source))
        guess = next((guess for guess in guesses if guess.case().model_dump_json() not in seen), None)
        if guess is None:
            break
        seen.add(guess.case().model_dump_json())
        tried = make_call(guess, perform)
        best = max(best, tried, key=lambda each: (each.progress, bool(each.observation.of(FileEffect))))
        # A different complaint means that one obstacle is behind us.
        if _complaint(tried) != _complaint(latest) and _blamed(tried):
            latest = tried
    return _shape_upstream(best, perform)


def _shape_upstream(best: CallResult, perform: Perform) -> CallResult:
    latest = best
    for _ in range(MAX_RESHAPES):
        if latest.worked or not latest.observation.reached_upstream:
            break
        body = mocks.reshape(latest.attempt.body, latest.observation.text)
        if body is None:
            break
        guess = replace(latest.attempt, body=body)
        latest = make_call(guess, perform)
    return latest if latest.worked else best


def retry_with_bodies(tried: CallResult, bodies: list[Json], perform: Perform) -> CallResult:
    for body in bodies:
        guess = replace(tried.attempt, body=body)
        if (again := make_call(guess, perform)).worked:
            return again
    return tried


def _complaint(tried: CallResult) -> list[str]:
    """The refusal's words, without the values that it echoes."""
    echoed = set(words(str(tried.attempt.build()[0].values())))
    return [word for word in words(tried.observation.text[:500]) if word not in echoed]


def _blamed(tried: CallResult) -> list[Leaf]:
    """The leaves, filled or not, whose name or value the refusal mentions."""
    text = f" {' '.join(words(tried.observation.text[:2000]))} "
    filled = {leaf.location for leaf in tried.attempt.build()[1]}
    return [
        leaf
        for leaf in all_leaves(tried.attempt.endpoint.input_schema, tried.attempt.branch)
        if f" {' '.join(words(leaf.name))} " in text
        or (
            leaf.location in filled
            and leaf.type == "string"
            and str(tried.attempt.value(leaf)) in tried.observation.text
        )
    ]


def asks_for_more(tried: CallResult) -> bool:
    """Whether it was refused in words that name an argument that it lacks."""
    filled = {leaf.location for leaf in tried.attempt.build()[1]}
    return not tried.worked and any(leaf.location not in filled for leaf in _blamed(tried))


def _guesses(tried: CallResult) -> Iterator[CallDraft]:
    attempt = tried.attempt
    filled = attempt.build()[1]
    locations = {leaf.location for leaf in filled}
    blamed = _blamed(tried)
    optional = [
        leaf for leaf in all_leaves(attempt.endpoint.input_schema, attempt.branch) if leaf.location not in locations
    ]
    yield from refusals.as_told(tried, blamed)
    for leaf in blamed[:3]:
        if leaf.location not in locations:
            yield replace(attempt, include=attempt.include | {leaf.location})
    offered = refusals.suggested_by(tried.observation.text[:2000])
    yield from refusals.with_other_paths(tried)
    # Arguments that share the refused value draw the same complaint until all of them are mended.
    alike = [
        leaf for leaf in blamed if leaf.location in locations and attempt.role(leaf) == "text" and leaf.type == "string"
    ]
    if len(alike) > 1:
        for value in offered:
            yield replace(attempt, chosen=attempt.chosen | {leaf.location: value for leaf in alike})
    for leaf in [leaf for leaf in blamed if leaf.location in locations]:
        for value in [*(offered if leaf.type == "string" else []), *attempt.candidates(leaf)[:5]]:
            yield attempt.choose(leaf.location, value)
    yield replace(attempt, include=frozenset())
    for leaf in optional:
        if attempt.role(leaf) != "text":
            yield replace(attempt, include=attempt.include | {leaf.location})
    for leaf in optional[:4]:
        yield replace(attempt, include=attempt.include | {leaf.location})
    for rank in range(1, 5):
        for leaf in filled:
            yield attempt.choose(leaf.location, (options := attempt.candidates(leaf))[rank % len(options)])
        yield replace(attempt, branch=rank)
        yield replace(attempt, include=attempt.include | {leaf.location for leaf in optional}, rank=rank - 1)


def asks_for_unlisted_arguments(tried: CallResult) -> bool:
    """Whether a tool with an empty schema refuses an empty call for what it lacks."""
    lacks = re.search(r"(?i)required|missing|invalid (input|argument|param)|undefined", tried.observation.text)
    return bool(lacks) and not tried.worked and not all_leaves(tried.attempt.endpoint.input_schema)
