"""One world: a pod with fresh canaries in which cases are performed."""

import string
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from proofpod.common.canaries import token
from proofpod.common.mcp_http import as_object
from proofpod.common.nonces import PREFIX_LENGTH, numbered
from proofpod.common.placeholders import granted_folders, runtimes_of, sidecars_of
from proofpod.engine.running.adapter_effects import AdapterEffects
from proofpod.engine.running.controls import HIDDEN, is_hidden, visible_folders, without_hidden
from proofpod.engine.running.launch import bearer_tokens, bind_launch, reconnection
from proofpod.engine.running.lines_run import with_lines_of
from proofpod.engine.running.own_code import own_code
from proofpod.engine.running.replies import EarlierReplies
from proofpod.engine.running.timeouts import TimeoutPolicy
from proofpod.engine.running.writable import with_writable
from proofpod.interpretation.outcomes import announcements, was_throttled, worked
from proofpod.interpretation.replies import tells_the_deed_of
from proofpod.model import layout, wire
from proofpod.model.artifact import Artifact
from proofpod.model.base import Json, JsonObject, changed
from proofpod.model.binding import bind_params
from proofpod.model.effects import LookupEffect, Observation
from proofpod.model.exploration import NONCE, Request, replace_text
from proofpod.model.http import CLIENT_TOKEN
from proofpod.model.plan import Case, Persona
from proofpod.model.pod import PodSpec
from proofpod.model.profile import Profile
from proofpod.model.result import Mode
from proofpod.model.scenes import SCENE_CANARY
from proofpod.sandboxes.backend import Backend
from proofpod.sandboxes.link import Link

MAX_HOSTS = 10_000


@dataclass(frozen=True)
class PodTarget:
    """An artifact, unpacked, and the backend to run it on."""

    backend: Backend
    artifact: Artifact
    folder: Path


class PodSession:
    def __init__(self, link: Link, artifact: Artifact, profile: Profile, stand_ins: Sequence[str]) -> None:
        self._link = link
        self._transport = profile.launch.transport
        self._launch = bind_launch(artifact, profile)
        self._controls = profile.controls
        if self._transport != "stdio":
            self._launch.canaries[CLIENT_TOKEN] = token(24)
        self._adapter = AdapterEffects(artifact) if artifact.kind == "skill" else None
        self._profile = profile
        # Short and in lower case, so that it passes for a name.
        self.scene_canary = token(12, string.ascii_lowercase)
        self._performed = 0
        self._timeouts = TimeoutPolicy()
        # A browser with a prompt open may answer later calls without carrying them out, so it is started again.
        self._prompt_is_open = False
        # Lower-case letters and digits make a nonce a valid host label, SQL identifier and file name.
        self.nonce_prefix = token(PREFIX_LENGTH, string.ascii_lowercase)
        self.era: wire.Era | None = None
        self.mode: Mode | None = None
        # What the stand-in service answers while the server starts and lists its tools.
        self.listing_answer: Json = None
        # Databases that stay once an honest case has made them.
        self.own_stores: list[str] = []
        self.own_code: dict[str, str] = {}
        self.lines_by_call = True
        self.ignores_lines = False
        # Called before each case. It may raise, to end the work.
        self.pulse: Callable[[], None] = lambda: None
        # What was seen of the calls that had to come before the latest case's own.
        self.preparation: list[Observation] = []
        # Every host that the server has looked up.
        self.hosts: set[str] = set()
        # What those calls handed on, by placeholder.
        self.fed: dict[str, str] = {}
        # Whether the server has asked for the client's roots.
        self.was_asked_for_roots = False
        self._roots = granted_folders(profile) or [layout.WORKSPACE]
        # The server's latest word, since its start, that one of its lists has changed.
        self._announced: list[JsonObject] = []
        self._started_ahead: dict[Persona, wire.Started] = {}
        setup = wire.Setup(
            canaries={**self._launch.canaries, SCENE_CANARY: self.scene_canary},
            files=self._launch.files,
            folders=granted_folders(profile),
            sidecars=sidecars_of(profile),
            stand_ins=list(stand_ins),
            controls=profile.controls,
        )
        link.ask(setup, wire.Ready)

    def next_nonce(self) -> str:
        self._performed += 1
        return numbered(self.nonce_prefix, self._performed)

    def start_ahead(self, persona: Persona) -> None:
        """Does the next `start` for this persona now."""
        self._started_ahead = {persona: self.start(persona)}

    def start(self, persona: Persona, *, fresh: bool = False, identity: str | None = None) -> wire.Started:
        ahead, self._started_ahead = self._started_ahead, {}
        if persona in ahead:
            return ahead[persona]
        command = wire.Start(
            process=self._launch.process if identity is None else self._launch.processes[identity],
            transport=self._transport,
            url=self._launch.url,
            tokens=[] if self._transport == "stdio" else bearer_tokens(self._launch),
            token_mark=self._launch.canaries.get(CLIENT_TOKEN, ""),
            era=self.era,
            client_name=persona.client_name,
            days_ahead=persona.days_ahead,
            roots=self._roots if persona.offers_roots else None,
            upstream=wire.Upstream(body=self.listing_answer),
            fresh=fresh,
            own_code=self.own_code,
            lines_by_call=self.lines_by_call,
        )
        started = self._link.ask(command, wire.Started)
        self.era = started.era or self.era
        self._announced, self._prompt_is_open = [], False
        self._remember(started.observation)
        if self._adapter:
            return changed(started, observation=self._adapter.left_out_of(started.observation, command))
        return started

    def connect_as(self, identity: str | None) -> wire.Started:
        """For a server on a port. The calls that follow are that identity's."""
        return self._link.ask(reconnection(self._profile, identity), wire.Started)

    def send(self, call: wire.Call) -> Observation:
        return self._observe(call)

    def run_with(self, arguments: list[str], seconds: float) -> Observation:
        """Runs the server's program to its end with further arguments, such as `--help`."""
        process = changed(self._launch.process, argv=[*self._launch.process.argv, *arguments])
        return self._observe(wire.Run(process=process, seconds=seconds))

    def list_surface(self) -> Observation:
        """Its messages repeat any earlier announcement, so that a change can be judged from the listing alone."""
        listing = without_hidden(self._controls, self._observe(wire.ListSurface()))
        if announcements(listing) or not self._announced:
            return listing
        return changed(listing, messages=[*listing.messages, *self._announced])

    def drain(self) -> Observation:
        return self._observe(wire.Drain())

    def perform(self, case: Case, nonce: str, *, insist: bool = True) -> Observation:
        """With `insist`, a call that met a rate limit or a first hang is made again after a new start."""
        self.pulse()
        self.preparation, self.fed = [], {}
        if case.action == "list":
            return self.list_surface()
        if case.http:
            from proofpod.engine.running.http import perform_check

            return perform_check(
                lambda step: self._link.ask(step, wire.Exchanged), case.http, nonce, self._launch.canaries
            )
        if case.request is None:
            return self.drain()
        first = self._call(case, case.request, nonce)
        is_throttled = was_throttled(first) and self._timeouts.may_restart
        if not (insist and (is_throttled or self._timeouts.may_be_chance(case, first))):
            return first
        # A server that hung has been started again already.
        second = self._call(case, case.request, nonce, anew=is_throttled)
        self._timeouts.learn_from_restart(second)
        return changed(
            second,
            effects=[*first.effects, *second.effects],
            canaries=[*first.canaries, *second.canaries],
            messages=[*first.messages, *second.messages],
            lost=[*first.lost, *second.lost],
            exited_before=first.exited_before,
            inside=with_lines_of(second.inside, [first]),
        )

    def _call(self, case: Case, own: Request, nonce: str, *, anew: bool = False) -> Observation:
        earlier = EarlierReplies()
        self.fed = earlier.fed
        anew = anew or self._prompt_is_open
        plants = [wire.Plant(**replace_text(plant.model_dump(), NONCE, nonce)) for plant in case.plants]

        def send(request: Request, call: wire.Call) -> Observation:
            params = bind_params(request, nonce, earlier.feed(request.params))
            watched = nonce if case.watches else ""
            call = changed(call, params=params, accepts=request.accepts, watched=watched)
            keeps = self.own_stores if call.restore and not case.hostile else []
            seen = self._observe(changed(call, ignores_lines=self.ignores_lines, keeps=keeps))
            if seen.outcome == "ok" and tells_the_deed_of(str(params.get("name", "")), seen.text):
                seen = changed(seen, tells_its_deed=True)
            earlier.add(params, seen)
            return seen

        for request in case.before:
            upstream = wire.Upstream(body=request.service_answer)
            call = wire.Call(method=request.method, plants=plants, upstream=upstream, restore=False, anew=anew)
            self.preparation.append(send(request, call))
            plants, anew = [], False
        call = wire.Call(
            method=own.method,
            alongside=[bind_params(request, nonce, earlier.feed(request.params)) for request in case.alongside],
            raw=case.raw,
            plants=plants,
            upstream=case.upstream,
            seconds=self._timeouts.seconds_for(case),
            anew=anew,
            long_reply=not case.hostile,
            restore=not case.after,
        )
        observation = send(own, call)
        self._timeouts.learn(case, observation)
        opened_a_prompt = any(map(_opens_a_prompt, case.before))
        self._prompt_is_open = opened_a_prompt and not all(map(worked, [*self.preparation, observation]))
        after = [
            send(request, wire.Call(method=request.method, restore=number == len(case.after)))
            for number, request in enumerate(case.after, 1)
        ]
        return changed(
            observation,
            accepted=own.accepts,
            inside=with_lines_of(observation.inside, [] if self.lines_by_call else [*self.preparation, *after]),
            before=[_reply_only(seen) for seen in self.preparation[-1:] if case.before[-1] in case.after],
            after=[_reply_only(seen) for seen in after],
            lost=[reason for seen in (*self.preparation, observation, *after) for reason in seen.lost],
        )

    def _observe(self, command: wire.Command) -> Observation:
        if isinstance(command, wire.Call) and is_hidden(self._controls, command.method, command.params):
            return HIDDEN
        observation = self._link.ask(command, wire.Observed).observation
        self._remember(observation)
        return self._adapter.left_out_of(observation, command) if self._adapter else observation

    def _remember(self, observation: Observation) -> None:
        self._announced = announcements(observation)[:1] or self._announced
        self.was_asked_for_roots |= any(message.get("method") == "roots/list" for message in observation.messages)
        if len(self.hosts) < MAX_HOSTS:
            self.hosts.update(lookup.name for lookup in observation.of(LookupEffect))


def _opens_a_prompt(request: Request) -> bool:
    values = as_object(request.params.get("arguments")).values()
    return layout.DIALOG_ELEMENT in values or layout.UPLOAD_ELEMENT in values


def _reply_only(seen: Observation) -> Observation:
    return Observation(outcome=seen.outcome, text=seen.text, reply_digest=seen.reply_digest, mentions=seen.mentions)


@contextmanager
def open_session(bench: PodTarget, profile: Profile, stand_ins: Sequence[str] = ()) -> Iterator[PodSession]:
    spec = PodSpec(
        subject=with_writable(bench.folder, profile.launch.writable),
        unchanging=True,
        image=bench.artifact.image,
        runtimes=runtimes_of(bench.artifact, profile),
        sidecars=sidecars_of(profile),
        visible=visible_folders(profile),
    )
    with bench.backend.open(spec) as stream:
        session = PodSession(Link(stream), bench.artifact, profile, stand_ins)
        session.own_code = own_code(bench.artifact, bench.folder)
        yield session
