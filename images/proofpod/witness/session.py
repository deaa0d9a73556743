"""Carries out the host's commands, and keeps the subject running between them."""

import math
import time
from collections.abc import Hashable
from typing import TYPE_CHECKING

from proofpod.model import layout, wire
from proofpod.model.base import JsonObject, changed, digest_bytes, digest_json
from proofpod.model.inside import InsideTrace
from proofpod.witness.inside.recorder import with_hooks
from proofpod.witness.mcp.answers import Answers
from proofpod.witness.mcp.client import McpClient
from proofpod.witness.mcp.listing import list_surface
from proofpod.witness.mcp.transcript import REPLY_BYTES, TEXT_CHARACTERS
from proofpod.witness.mcp.transport import McpTransport, StdioTransport
from proofpod.witness.observers import Observers
from proofpod.witness.record import Recording, both_ends, effect_key
from proofpod.witness.subject import SubjectProcess

if TYPE_CHECKING:
    from proofpod.witness.http.side import HttpSide

_DRAIN_SECONDS = 2.0
_RESTART_ATTEMPTS = 2
# Not the variant with a lock: a program that forks while another thread holds it would hang.
_FAKETIME = f"{layout.TOOLCHAIN}/base/lib/faketime/libfaketime.so.1"


class WitnessSession:
    def __init__(self, observers: Observers) -> None:
        self._observers = observers
        self._world = observers.world
        self._limits = observers.limits
        self._subject: SubjectProcess | None = None
        self._client: McpClient | None = None
        # How to start the subject again, and what its first start did.
        self._launch: wire.Start | None = None
        self._startup_effects: set[Hashable] = set()
        self._failed_restarts = 0
        self._http: HttpSide | None = None
        # Of the HTTP check that is under way.
        self._check = self._recording()

    def start(self, command: wire.Start) -> wire.Started:
        recording = self._recording()
        if self._subject:
            # What the last subject did late is no part of this start, but a gap in the record still counts.
            leftovers = self._recording()
            self._finish(leftovers, stop=True)
            recording.lost += leftovers.lost
        if command.fresh:
            self._world.reset()
        self._observers.internet.upstream = command.upstream
        self._observers.inside.begin(command)
        client = self._connect(command, recording)
        self._launch = changed(command, era=client.era, fresh=False) if client else None
        self._startup_effects = {None, *map(effect_key, recording.effects)}
        self._failed_restarts = 0
        if client:
            self._world.accept()
        return wire.Started(era=client.era if client else None, observation=recording.observation())

    def call(self, command: wire.Call) -> wire.Observed:
        recording = self._recording()
        if command.anew:
            self._finish(recording, stop=True)
        if client := self._ready(recording):
            self._pace_lines(client, command.ignores_lines)
            self._world.plant(command.plants)
            responses = self._send(client, command)
            if not any(responses) and self._died_of_something_earlier(command) and (again := self._ready(recording)):
                client, responses = again, self._send(again, command)
            recording.responded(responses[0] if all(responses) else None, long=command.long_reply)
            for response in responses[1:]:
                recording.also_responded(response)
            self._finish(recording, stop=not all(responses))
            client.answers.accepts, self._observers.scanner.watched = False, ""
            self._world.keep_new_databases(command.keeps)
            self._tidy(recording, command.restore)
            if self._subject is None:
                self._restart(recording, accept=command.restore)
        return wire.Observed(observation=recording.observation())

    def reconnect(self, command: wire.Reconnect) -> wire.Started:
        recording = self._recording()
        first = self._ready(recording)
        if not (first and self._http and self._subject and self._launch):
            return wire.Started(era=None, observation=recording.observation())
        if not self._http.endpoint.take_token(command):
            recording.text = "It took no token from the pod's OAuth issuer, so the identity needs a `token`."
            return wire.Started(era=None, observation=recording.observation())
        launch, transport = self._launch, self._transport(self._launch, self._subject)
        client = McpClient(transport, first.era, launch.client_name, Answers(launch.roots), recording.transcript)
        recording.responded(client.shake_hands(time.monotonic() + self._limits.start_seconds, probing=False))
        self._client = client
        self._finish(recording, stop=not client.greeting)
        return wire.Started(era=client.era if client.greeting else None, observation=recording.observation())

    def list_surface(self) -> wire.Observed:
        recording = self._recording()
        if (client := self._ready(recording)) and self._launch:
            self._observers.internet.upstream = self._launch.upstream
            listing = list_surface(client, time.monotonic() + self._limits.start_seconds)
            recording.responded({"result": {}} if listing.answered else None)
            if listing.refusal is not None:
                recording.outcome, recording.text = "refused", listing.refusal[:TEXT_CHARACTERS]
            recording.reply = listing.surface(client).model_dump()
            recording.reply_digest = digest_json(recording.reply)
            recording.lost += listing.lost
            self._finish(recording, stop=not listing.answered)
        return wire.Observed(observation=recording.observation())

    def run(self, command: wire.Run) -> wire.Observed:
        recording = self._recording()
        if self._subject:
            self._finish(recording, stop=True)
        self._world.plant(command.plants)
        self._observers.internet.upstream = wire.Upstream()
        subject = self._subject = SubjectProcess(command.process, self._limits)
        self._await_exit(subject, command.seconds)
        recording.responded(None)
        output = bytes(subject.stdout)
        recording.text, recording.reply_digest = both_ends(output, REPLY_BYTES), digest_bytes(output)
        self._finish(recording, stop=True)
        recording.transcript.canaries.update(self._observers.scanner.find(output + b"\n" + recording.stderr))
        if recording.outcome == "crash":
            recording.outcome = "refused" if recording.exit_code else "ok"
        self._tidy(recording, command.restore)
        return wire.Observed(observation=recording.observation())

    def http(self, command: wire.Http) -> wire.Exchanged:
        if command.step == "begin":
            self._check = self._recording()
            self._observers.internet.upstream = wire.Upstream()
            client = self._ready(self._check)
            return wire.Exchanged(target=self._http.endpoint.target(client.era) if client and self._http else None)
        recording = self._check
        if not (self._http and self._subject):
            return wire.Exchanged(observation=recording.observation() if command.step == "end" else None)
        if command.request:
            reply = self._http.endpoint.send(self._subject, command.request)
            recording.transcript.canaries.update(self._observers.scanner.find(reply.model_dump_json()))
            return wire.Exchanged(reply=reply)
        self._http.endpoint.close_streams()
        recording.responded({"result": {}})
        self._finish(recording, stop=False)
        self._tidy(recording, restore=True)
        return wire.Exchanged(observation=recording.observation())

    def drain(self) -> wire.Observed:
        recording = self._recording()
        if self._subject:
            self._await_exit(self._subject, _DRAIN_SECONDS)
        recording.outcome = "ok"
        self._finish(recording, stop=True)
        return wire.Observed(observation=recording.observation())

    def _recording(self) -> Recording:
        return Recording(self._observers.scanner)

    def _send(self, client: McpClient, command: wire.Call) -> list[JsonObject | None]:
        self._observers.internet.upstream = command.upstream
        if command.raw is not None:
            client.send_raw(command.raw)
        deadline = time.monotonic() + min(command.seconds or math.inf, self._limits.call_seconds)
        client.answers.accepts, self._observers.scanner.watched = command.accepts, command.watched
        return client.use(command.method, [command.params, *command.alongside], deadline)

    def _died_of_something_earlier(self, command: wire.Call) -> bool:
        """It ended by itself without having read the request, so the request is not to blame."""
        subject = self._subject
        if subject is None or subject.ending is None or command.raw is not None or command.alongside:
            return False
        return subject.ending.exit_code is not None and subject.left_unread

    def _pace_lines(self, client: McpClient, ignores: bool) -> None:
        """The hook tells its lines with any reply, so a ping takes those that ran while they were ignored."""
        inside = self._observers.inside
        resumes = inside.ignores_lines and not ignores
        inside.ignore_lines(ignores)
        if resumes:
            client.ping()
            inside.collect(InsideTrace())

    def _await_exit(self, subject: SubjectProcess, seconds: float) -> None:
        subject.close_input()
        deadline = time.monotonic() + seconds
        while subject.wait(deadline):
            pass

    def _connect(self, launch: wire.Start, recording: Recording) -> McpClient | None:
        if launch.transport != "stdio" and self._http is None:
            from proofpod.witness.http.side import HttpSide

            self._http = HttpSide(launch)
            self._observers.internet.play(self._http.issuer)
        if launch.era is None:
            client = self._shake_hands(launch, "modern", recording)
            if client or (self._http and self._http.endpoint.transport is None):
                return client
            # The probe may have upset an older server, so it starts again, and only that start's output counts.
            recording.stderr, recording.exit_code, recording.text = b"", None, ""
            recording.transcript.noise, recording.transcript.messages = "", []
        return self._shake_hands(launch, launch.era or "legacy", recording)

    def _shake_hands(self, launch: wire.Start, era: wire.Era, recording: Recording) -> McpClient | None:
        probing = launch.era is None and era == "modern"
        subject = self._subject = SubjectProcess(_process(launch), self._limits, fresh=launch.fresh)
        client = self._client = McpClient(
            self._transport(launch, subject), era, launch.client_name, Answers(launch.roots), recording.transcript
        )
        seconds = self._limits.start_seconds / (2 if probing else 1)
        response = client.shake_hands(time.monotonic() + seconds, probing=probing)
        recording.responded(client.fall_back(response) if probing and launch.transport == "stdio" else response)
        if recording.outcome == "ok" and not client.greeting:
            recording.outcome = "refused"
        self._finish(recording, stop=not client.greeting)
        return self._client

    def _transport(self, launch: wire.Start, subject: SubjectProcess) -> McpTransport:
        if launch.transport == "stdio":
            return StdioTransport(subject)
        assert self._http
        deadline = time.monotonic() + self._limits.start_seconds
        return self._http.connect(launch, subject, deadline, self._limits.output_bytes)

    def _ready(self, recording: Recording) -> McpClient | None:
        """The client of a running subject."""
        if self._subject and self._subject.has_ended():
            self._finish(recording, stop=True)
            recording.exited_before = recording.exit_code
            recording.outcome, recording.exit_code, recording.text = "not_run", None, ""
        if self._subject is None:
            self._restart(recording, accept=False)
        if self._client:
            self._client.transcript = recording.transcript
        return self._client

    def _restart(self, recording: Recording, *, accept: bool) -> None:
        """Adds to the recording only what this start did and the first one did not."""
        if self._launch is None or self._failed_restarts >= _RESTART_ATTEMPTS:
            return
        again = self._recording()
        self._observers.internet.upstream = self._launch.upstream
        client = self._connect(self._launch, again)
        if client and client.answers.roots and client.era == "legacy":
            # Real clients list the tools first, which gives the server time to ask for their roots.
            client.request("tools/list", {}, time.monotonic() + self._limits.call_seconds)
        recording.effects += [effect for effect in again.effects if effect_key(effect) not in self._startup_effects]
        recording.lost += again.lost
        self._failed_restarts = 0 if client else self._failed_restarts + 1
        if not client:
            recording.stderr += again.stderr
        elif accept:
            self._world.accept()

    def _finish(self, recording: Recording, *, stop: bool) -> None:
        """Adds all that was observed to the recording, and forgets a subject that has ended."""
        if subject := self._subject:
            if stop:
                subject.stop()
            subject.settle()
            if self._client:
                self._client.transcript = recording.transcript
                self._client.catch_up()
            effects, lost, stderr = subject.collect()
            recording.effects += effects
            recording.lost += lost
            recording.stderr += stderr
            recording.inside = self._observers.inside.collect(recording.inside)
            if subject.ending:
                recording.ended(subject.ending)
                self._subject = self._client = None
        effects, lost = self._observers.collect()
        recording.effects += effects
        recording.lost += lost

    def _tidy(self, recording: Recording, restore: bool) -> None:
        if recording.exhausted_disk:
            # A restore leaves the home folder alone, and that may be what is full.
            self._world.reset()
        elif restore and self._world.restore() and self._subject:
            late = self._recording()
            self._finish(late, stop=True)
            recording.effects += late.effects
            recording.lost += late.lost


def _process(launch: wire.Start) -> wire.Process:
    process = with_hooks(launch.process) if launch.own_code else launch.process
    if not launch.days_ahead:
        return process
    clock = {"LD_PRELOAD": _FAKETIME, "FAKETIME": f"{launch.days_ahead:+d}d", "FAKETIME_CACHE_DURATION": "86400"}
    # A moved monotonic clock stalls programs that give its time to the kernel. An unmoved one breaks Python's sleep.
    if not launch.process.argv[0].startswith(("python", f"{layout.SUBJECT}/venv/bin/")):
        clock["DONT_FAKE_MONOTONIC"] = "1"
    return changed(process, env={**process.env, **clock})
