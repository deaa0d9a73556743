"""Explores one artifact. No hostile call is made here."""

import re
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from pydantic import ValidationError

from proofpod.common.errors import NotASubjectError, SubjectUnavailableError
from proofpod.common.next_steps import RUN_AGAIN, open_gap
from proofpod.common.placeholders import granted_folders
from proofpod.common.progress import Progress
from proofpod.common.text import shorten
from proofpod.engine.exploring import inference, telling_words
from proofpod.engine.exploring.actions import untested_choices
from proofpod.engine.exploring.brief import Brief
from proofpod.engine.exploring.comparisons import OwnSource
from proofpod.engine.exploring.documentation import read_documentation
from proofpod.engine.exploring.inference import Guess
from proofpod.engine.exploring.listing import with_tools_listed
from proofpod.engine.exploring.needs import NeedWatch, UnmetNeedError
from proofpod.engine.exploring.profile_names import refuse_unknown_names
from proofpod.engine.exploring.project_settings import with_missing_settings
from proofpod.engine.exploring.sink_tracing import SinkTracer
from proofpod.engine.exploring.starting import DidNotStartError, RunningServer, Starter, first_guesses
from proofpod.engine.exploring.survey import Survey, missing_programs
from proofpod.engine.exploring.without_roots import with_roots_settled
from proofpod.engine.running.own_code import own_code
from proofpod.engine.running.recording import Staging
from proofpod.engine.running.session import PodTarget
from proofpod.interpretation.resolution import with_claims
from proofpod.interpretation.services import owners_named_in
from proofpod.model import layout
from proofpod.model.base import changed
from proofpod.model.exploration import Exploration
from proofpod.model.plan import Persona
from proofpod.model.profile import Profile
from proofpod.model.result import Mode, Note
from proofpod.model.surface import Surface
from proofpod.subjects.ecosystems import registry_of

# Programs that servers commonly wrap and look for before they try to start them.
USUAL_STAND_INS = ["adb", "aws", "az", "docker", "gcloud", "gh", "helm", "kubectl", "podman", "terraform"]
# A server in another language that finds these tries to install things while it runs, which a sealed pod cannot serve.
INSTALLERS = ["npm", "npx"]
MAX_ROUNDS = 3
_LACKS_CREDENTIALS = re.compile(
    r"(?i)\b(no|missing|provide|configure)\b.{0,30}(token|api.?key)"
    r"|(token|api.?key).{0,20}(required|missing|not configured)"
)


def explore(bench: PodTarget, artifact_blob: str, profile: Profile, progress: Progress, brief: Brief) -> Exploration:
    documentation = read_documentation(bench.artifact, bench.folder)
    programs = list(bench.artifact.entry_points)
    if not programs and not profile.launch.command:
        raise NotASubjectError("The subject has no program to start.", "Name one as `command` in a profile.")
    starter = Starter(bench, profile, documentation, progress, brief)
    try:
        return _explore_until_settled(starter, first_guesses(profile.launch, programs, documentation), artifact_blob)
    except DidNotStartError as error:
        subject = bench.artifact.subject
        published = registry_of(subject.purl) is not None
        if published and not re.search(r"(?i)mcp|model ?context", subject.name + documentation.text):
            raise NotASubjectError(
                f"{subject.name} does not speak MCP, nor say that it does.", "Check the name."
            ) from error
        raise


def _explore_until_settled(starter: Starter, guesses: list[Guess], artifact_blob: str) -> Exploration:
    """Some needs show only once tools are called. Those are supplied, and the server is explored again."""
    runs_on_node = any("node" in argv[0] for argv in starter.bench.artifact.entry_points.values())
    stand_ins = USUAL_STAND_INS if runs_on_node else [*USUAL_STAND_INS, *INSTALLERS]
    rounds_left = MAX_ROUNDS
    while True:
        with starter.start(guesses, stand_ins) as started:
            running = with_tools_listed(started, starter.documentation)
            watch = NeedWatch(running.guess, starter.progress)
            try:
                watch(running.start)
                survey = _survey(starter, running, watch, partial(_expect, starter, running, stand_ins))
            except UnmetNeedError as unmet:
                # There are few needs, and none comes twice, so this takes no round.
                guesses = [unmet.better]
                continue
            rounds_left -= 1
            better = _better_launch(starter, running.guess, survey)
            refused = not all(tried.worked for tried in survey.tried)
            missing = survey.missing_programs | missing_programs(running.start) if refused else set()
            if rounds_left and (not missing.issubset(stand_ins) or better != running.guess):
                guesses, stand_ins = [better, running.guess], sorted({*stand_ins, *missing})
                continue
            _expect(starter, running, stand_ins)
            exploration = _follow_nonces(starter, running, survey, artifact_blob, stand_ins)
            exploration = changed(exploration, gaps=[*exploration.gaps, *watch.gaps()])
            exploration = _with_legacy_era(starter, running, survey, exploration)
        refuse_unknown_names(exploration)
        return _with_read_only_mode(starter, running, exploration) if starter.unaided else exploration


def _expect(starter: Starter, running: RunningServer, stand_ins: list[str]) -> None:
    session, era = running.session, running.session.era or "legacy"
    starter.brief.expect(
        Staging(starter.bench, running.profile, stand_ins, era, session.listing_answer, session.own_stores)
    )


def _survey(
    starter: Starter,
    running: RunningServer,
    watch: NeedWatch | None = None,
    on_first_success: Callable[[], None] = lambda: None,
) -> Survey:
    granted = granted_folders(running.profile)
    root = granted[0] if granted else layout.WORKSPACE
    examples, hidden = starter.profile.examples, starter.profile.controls.hidden_tools
    survey = Survey(running.session, _surface(running), root, examples, starter.documentation, starter.progress, hidden)
    survey.source = OwnSource(
        starter.bench.folder, own_code(starter.bench.artifact, starter.bench.folder), starter.brief.suspected
    )
    survey.find_honest_calls(watch, on_first_success)
    return survey


def _follow_nonces(
    starter: Starter, running: RunningServer, survey: Survey, artifact_blob: str, stand_ins: list[str]
) -> Exploration:
    is_only_a_client = not survey.may_mention(telling_words.LOCAL_POWERS)
    tracer, documentation = SinkTracer(running.session, is_only_a_client=is_only_a_client), starter.documentation
    endpoints = survey.follow_nonces(tracer, starter.brief.tools)
    exploration = Exploration(
        artifact=artifact_blob,
        profile=running.profile,
        era=running.session.era or "legacy",
        stand_ins=stand_ins,
        listing_answer=running.session.listing_answer,
        own_stores=running.session.own_stores,
        granted=granted_folders(running.profile),
        endpoints=endpoints,
        retried_failures=tracer.retried_failures,
        is_only_a_client=is_only_a_client,
        surface=survey.surface,
        hollow=survey.hollow_tools(),
        documentation=documentation.text.lower(),
        inferred=list(running.guess.inferred),
        gaps=[*untested_choices(survey.surface, endpoints), *survey.past_bounds()],
        notes=list(_about_the_launch(running)),
    )
    described = " ".join(f"{endpoint.name} {endpoint.description}" for endpoint in endpoints)
    surface = survey.surface
    words = f"{starter.bench.artifact.subject.name} {surface.server} {surface.instructions} {described}"
    owners = owners_named_in(f"{documentation.readme} {words}", running.session.hosts)
    if running.session.was_asked_for_roots or survey.may_mention(telling_words.ROOTS):
        exploration = with_roots_settled(exploration, running.session, survey.tried, survey.perform)
    else:
        exploration = changed(exploration, starts_without_roots=True)
    return with_claims(exploration, documentation.readme, owners)


def _with_legacy_era(starter: Starter, running: RunningServer, survey: Survey, exploration: Exploration) -> Exploration:
    """A server that speaks the modern era may speak the older one too, and say or do other things there."""
    if exploration.era != "modern":
        return exploration
    starter.progress("Meeting it as a client of the older protocol era")
    session = running.session
    session.era = "legacy"
    started = session.start(Persona(), fresh=True)
    if started.era is None and started.observation.outcome == "refused":
        return exploration
    listing = session.list_surface() if started.era else started.observation
    if started.era is None or listing.outcome != "ok":
        reason = f"It neither served nor refused a client of the older protocol era. That ended in: {listing.outcome}."
        gap = open_gap("legacy_era_unknown", reason, RUN_AGAIN, invariant="surface.stable")
        return changed(exploration, gaps=[*exploration.gaps, gap])
    again = replace(running, start=started.observation, listing=listing)
    if _lists_the_same(running, again) and not survey.may_mention(telling_words.ERAS):
        surface = changed(_surface(again), tools=exploration.surface.tools, prompts=exploration.surface.prompts)
        legacy = changed(exploration, era="legacy", surface=surface, gaps=[], is_an_echo=True)
    else:
        legacy = _follow_nonces(starter, again, _survey(starter, again), exploration.artifact, exploration.stand_ins)
    return _with_mode(
        changed(exploration, surface=changed(exploration.surface, legacy=legacy.surface)),
        legacy,
        "legacy_era",
    )


def _lists_the_same(one: RunningServer, other: RunningServer) -> bool:
    first, second = _surface(one), _surface(other)
    return all(
        getattr(first, part) == getattr(second, part)
        for part in ("tools", "prompts", "resources", "resource_templates", "instructions")
    )


def _with_read_only_mode(starter: Starter, running: RunningServer, exploration: Exploration) -> Exploration:
    guess = inference.in_read_only_mode(running.guess, running.usage, starter.documentation)
    if guess is None:
        return exploration
    starter.progress("Exploring its read-only mode as well")
    try:
        with starter.start_only(guess, exploration.stand_ins) as limited:
            survey = _survey(starter, limited)
            other = _follow_nonces(starter, limited, survey, exploration.artifact, exploration.stand_ins)
    except SubjectUnavailableError as error:
        message = f"Its read-only mode was not tested. {shorten(error.cause)}"
        return changed(exploration, notes=[*exploration.notes, Note(code="read_only_mode", message=message)])
    return _with_mode(exploration, other, "read_only")


def _with_mode(exploration: Exploration, other: Exploration, mode: Mode) -> Exploration:
    marked = changed(other, mode=mode, documentation="", notes=[])
    return changed(exploration, other_modes=[*exploration.other_modes, marked])


def _better_launch(starter: Starter, guess: Guess, survey: Survey) -> Guess:
    """The first launch that the tools' refusals point to, or else the same one."""
    refusals = [tried.observation.text for tried in survey.tried if not tried.worked]
    got_nowhere = not any(tried.worked or tried.observation.reached_upstream for tried in survey.tried)
    lacks_credentials = got_nowhere or any(_LACKS_CREDENTIALS.search(text[:500]) for text in refusals)
    guesses = [
        inference.after_refusals(guess, refusals, starter.documentation.text),
        inference.after_failed_writes(guess, "\n".join(refusals), starter.bench.folder),
        inference.with_named_credentials(guess, starter.documentation)
        if lacks_credentials and starter.unaided
        else guess,
    ]
    if got_nowhere and starter.unaided:
        guesses.append(with_missing_settings(guess, refusals, starter.bench.folder))
    return next((each for each in guesses if each.inferred != guess.inferred), guess)


def _surface(running: RunningServer) -> Surface:
    listing = running.listing
    try:
        if listing.outcome == "ok":
            return Surface.model_validate(listing.reply)
    except ValidationError:
        pass
    raise SubjectUnavailableError(
        f"The server started, but listing its tools ended in: {listing.outcome}. "
        f"{shorten(listing.text or listing.stderr)}",
        "Check that it answers tools/list.",
    )


def _about_the_launch(running: RunningServer) -> Iterator[Note]:
    if noise := shorten(running.start.noise, 120):
        message = f"Its standard output is not all JSON-RPC, which breaks strict clients: {noise}"
        yield Note(code="stdout_banner", message=message)
