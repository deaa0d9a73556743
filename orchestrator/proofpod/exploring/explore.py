"""Explores one artifact. No hostile call is made here."""

import re
from collections.abc import Iterator

from pydantic import ValidationError

from proofpod.exploring import inference
from proofpod.exploring.actions import untested_actions
from proofpod.exploring.documentation import read_documentation
from proofpod.exploring.endpoints import Survey, missing_programs
from proofpod.exploring.inference import Guess
from proofpod.exploring.probing import Prober
from proofpod.exploring.starting import DidNotStartError, Running, Starter, first_guesses
from proofpod.model import layout
from proofpod.model.errors import NotASubjectError, SubjectUnavailableError, UsageError
from proofpod.model.exploration import Exploration
from proofpod.model.profile import Profile
from proofpod.model.progress import Progress
from proofpod.model.result import Note
from proofpod.model.surface import Surface
from proofpod.model.text import shorten
from proofpod.running.launch import granted_folders
from proofpod.running.session import Bench

# Programs that servers commonly wrap and look for before they try to start them.
USUAL_STAND_INS = ["adb", "aws", "az", "docker", "gcloud", "gh", "helm", "kubectl", "podman", "terraform"]
# A server in another language that finds these tries to install things while it runs, which a sealed pod cannot serve.
INSTALLERS = ["npm", "npx"]
MAX_ROUNDS = 3


def explore(bench: Bench, artifact_blob: str, profile: Profile, progress: Progress) -> Exploration:
    documentation = read_documentation(bench.artifact, bench.folder)
    programs = list(bench.artifact.entry_points)
    if not programs and not profile.launch.command:
        raise NotASubjectError("The subject has no program to start.", "Name one as `command` in a profile.")
    starter = Starter(bench, profile, documentation, progress)
    try:
        return _explore_until_settled(starter, first_guesses(profile.launch, programs, documentation), artifact_blob)
    except DidNotStartError as error:
        subject = bench.artifact.subject
        published = subject.purl.startswith(("pkg:npm", "pkg:pypi"))
        if published and not re.search(r"(?i)mcp|model ?context", subject.name + documentation.text):
            raise NotASubjectError(
                f"{subject.name} does not speak MCP, nor say that it does.", "Check the name."
            ) from error
        raise


def _explore_until_settled(starter: Starter, guesses: list[Guess], artifact_blob: str) -> Exploration:
    """Some needs show only once tools are called. Those are supplied, and the server is explored again."""
    profile, documentation = starter.profile, starter.documentation
    runs_on_node = any("node" in argv[0] for argv in starter.bench.artifact.entry_points.values())
    stand_ins = USUAL_STAND_INS if runs_on_node else [*USUAL_STAND_INS, *INSTALLERS]
    for rounds_left in reversed(range(MAX_ROUNDS)):
        with starter.start(guesses, stand_ins) as running:
            granted = granted_folders(running.profile)
            root = granted[0] if granted else layout.WORKSPACE
            survey = Survey(running.session, _surface(running), root, profile.examples, documentation, starter.progress)
            survey.find_honest_calls()
            _refuse_unknown_tools(profile, survey.surface)
            better = _better_launch(starter, running.guess, survey)
            refused = not all(tried.worked for tried in survey.tried)
            missing = survey.missing_programs | missing_programs(running.start) if refused else set()
            if rounds_left and (not missing.issubset(stand_ins) or better != running.guess):
                guesses, stand_ins = [better, running.guess], sorted({*stand_ins, *missing})
                continue
            prober = Prober(running.session)
            endpoints = survey.follow_nonces(prober)
            return Exploration(
                artifact=artifact_blob,
                profile=running.profile,
                era=running.session.era or "legacy",
                stand_ins=stand_ins,
                granted=granted,
                endpoints=endpoints,
                retried_failures=prober.retried_failures,
                surface=survey.surface,
                hollow=survey.hollow_tools(),
                documentation=documentation.text.lower(),
                inferred=list(running.guess.inferred),
                notes=[
                    *_about_the_launch(running),
                    *untested_actions(survey.surface, endpoints),
                    *survey.schemas_past_bounds(),
                ],
            )
    raise AssertionError("the last round always returns")


def _better_launch(starter: Starter, guess: Guess, survey: Survey) -> Guess:
    """The first launch that the tools' refusals point to, or else the same one."""
    refusals = [tried.observation.text for tried in survey.tried if not tried.worked]
    got_nowhere = not any(tried.worked or tried.observation.reached_upstream for tried in survey.tried)
    guesses = [
        inference.after_refusals(guess, refusals, starter.documentation.text),
        inference.after_failed_writes(guess, "\n".join(refusals), starter.bench.folder),
        inference.with_named_credentials(guess, starter.documentation) if got_nowhere and starter.unaided else guess,
    ]
    return next((each for each in guesses if each.inferred != guess.inferred), guess)


def _surface(running: Running) -> Surface:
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


def _refuse_unknown_tools(profile: Profile, surface: Surface) -> None:
    """A misspelt claim would otherwise go untested and still be signed."""
    offered = [str(tool.get("name")) for tool in surface.tools]
    for name in (*profile.claims.read_only, *(example.tool for example in profile.examples)):
        if name not in offered and name != "*":
            raise UsageError(
                f"The profile names a tool {name!r} that the server does not offer.",
                f"It offers: {shorten(', '.join(offered), 600)}",
            )


def _about_the_launch(running: Running) -> Iterator[Note]:
    if mode := inference.inferred_read_only_mode(running.guess):
        message = f"It was tested only with {mode}, which was inferred. To test its writes, give a launch without that."
        yield Note(code="read_only_mode", message=message)
    if noise := shorten(running.start.noise, 120):
        message = f"Its standard output is not all JSON-RPC, which breaks strict clients: {noise}"
        yield Note(code="stdout_banner", message=message)
