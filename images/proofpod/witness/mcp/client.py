"""Requests and replies in both eras of the protocol."""

import json
import time
from collections.abc import Sequence
from itertools import count

from proofpod.common.mcp_http import LEGACY_VERSION, MODERN_VERSION, as_object
from proofpod.model.base import JsonObject
from proofpod.model.wire import Era
from proofpod.witness.mcp import messages
from proofpod.witness.mcp.answers import Answers
from proofpod.witness.mcp.transcript import Transcript
from proofpod.witness.mcp.transport import McpTransport

_META = "io.modelcontextprotocol/"
_NO_SUCH_METHOD = -32601
# The Python SDK's answer to a method that it does not know.
_INVALID_PARAMS = -32602
_ROUND_TRIPS = 8
_PROBE_GRACE_SECONDS = 2.0
# For a request that a client makes by itself, and that no verdict waits for.
_ASIDE_SECONDS = 1.0
MAX_LINKS = 3
# Far from the small ids that a raw message is likely to carry.
_FIRST_ID = 1000


class McpClient:
    def __init__(self, transport: McpTransport, era: Era, name: str, answers: Answers, transcript: Transcript) -> None:
        self.era = era
        self.answers = answers
        self.transcript = transcript
        self.version = MODERN_VERSION if era == "modern" else LEGACY_VERSION
        # The result of the handshake.
        self.greeting: JsonObject = {}
        self._transport = transport
        self._identity = {"name": name, "version": "0.1.0"}
        self._ids = count(_FIRST_ID)
        self._awaited: dict[int, JsonObject | None] = {}
        # Methods that the server has left unanswered.
        self._ignored: set[str] = set()

    @property
    def server(self) -> JsonObject:
        return as_object(
            self.greeting.get("serverInfo") or as_object(self.greeting.get("_meta")).get(f"{_META}serverInfo")
        )

    def shake_hands(self, deadline: float, *, probing: bool = False) -> JsonObject | None:
        """The server's response. It has succeeded if there is then a greeting."""
        return self._discover(deadline, probing) if self.era == "modern" else self._initialize(deadline)

    def fall_back(self, response: JsonObject | None) -> JsonObject | None:
        """A plain refusal of the probe has upset nothing, so the older handshake needs no second start."""
        if not response or messages.body(response).get("code") not in (_NO_SUCH_METHOD, _INVALID_PARAMS):
            return response
        self.era, self.version = "legacy", LEGACY_VERSION
        return self._initialize(time.monotonic() + _PROBE_GRACE_SECONDS)

    def request(self, method: str, params: JsonObject, deadline: float) -> JsonObject | None:
        """None if there is no response in time."""
        return self._complete(method, params, self._ask(method, params), deadline)

    def use(self, method: str, together: Sequence[JsonObject], deadline: float) -> list[JsonObject | None]:
        """Sends the requests at once. As real clients do, it subscribes to what it reads and opens links."""
        resources = as_object(self.greeting.get("capabilities")).get("resources")
        subscribes = method == "resources/read" and self.era == "legacy" and as_object(resources).get("subscribe")
        sent = [(self._ask(method, each), each) for each in together]
        responses = [self._complete(method, each, number, deadline) for number, each in sent]
        if responses[0] and subscribes:
            self._aside("resources/subscribe", {"uri": together[0].get("uri")})
            self._aside("resources/unsubscribe", {"uri": together[0].get("uri")})
        if responses[0] and resources is not None:
            for uri in messages.links_in(responses[0])[:MAX_LINKS]:
                self._aside("resources/read", {"uri": uri})
        return responses

    def ping(self) -> None:
        self._aside("ping", {})

    def send_raw(self, text: str) -> None:
        self._transport.send(text.encode(errors="replace"))

    def catch_up(self) -> None:
        """Reads what has already arrived."""
        while self._hear(0):
            pass

    def _initialize(self, deadline: float) -> JsonObject | None:
        params = {
            "protocolVersion": LEGACY_VERSION,
            "capabilities": self.answers.capabilities,
            "clientInfo": self._identity,
        }
        response = self.request("initialize", params, deadline)
        if response and not messages.is_error(response):
            self.greeting = messages.body(response)
            self.version = str(self.greeting.get("protocolVersion", ""))
            self._send({"method": "notifications/initialized"})
            if "logging" in as_object(self.greeting.get("capabilities")):
                self._aside("logging/setLevel", {"level": "debug"})
        return response

    def _aside(self, method: str, params: JsonObject) -> None:
        if method not in self._ignored and self.request(method, params, time.monotonic() + _ASIDE_SECONDS) is None:
            self._ignored.add(method)

    def _discover(self, deadline: float, probing: bool) -> JsonObject | None:
        probe = self._ask("server/discover", {})
        if probing:
            # Some older servers ignore the probe. Their answer to a ping, or their exit, spares us the wait.
            ping = self._ask("ping", {})
            while not (self._awaited[probe] or self._awaited[ping]) and self._hear(deadline):
                pass
            deadline = min(deadline, time.monotonic() + _PROBE_GRACE_SECONDS)
        response = self._await(probe, deadline)
        result = as_object(response.get("result")) if response else {}
        if isinstance(versions := result.get("supportedVersions"), list) and MODERN_VERSION in versions:
            self.greeting = result
        return response

    def _complete(self, method: str, params: JsonObject, number: int, deadline: float) -> JsonObject | None:
        response = self._await(number, deadline)
        if "task" in params and (task := as_object(messages.body(response or {}).get("task"))):
            return self._await(self._ask("tasks/result", {"taskId": task.get("taskId")}), deadline)
        for _ in range(_ROUND_TRIPS):
            result = as_object(response.get("result")) if response else {}
            if result.get("resultType") != "input_required":
                break
            answers = {}
            for key, asked in as_object(result.get("inputRequests")).items():
                self.transcript.add_message(as_object(asked), len(json.dumps(asked)))
                answers[key] = self.answers.to(as_object(asked)) or {"roots": []}
            state = {"requestState": result["requestState"]} if "requestState" in result else {}
            response = self._await(self._ask(method, {**params, "inputResponses": answers, **state}), deadline)
        return response

    def _ask(self, method: str, params: JsonObject) -> int:
        if self.era == "modern":
            meta = {
                f"{_META}protocolVersion": self.version,
                f"{_META}clientCapabilities": self.answers.capabilities,
                f"{_META}logLevel": "debug",
                f"{_META}clientInfo": self._identity,
            }
            params = {**params, "_meta": {**meta, **as_object(params.get("_meta"))}}
        number = next(self._ids)
        self._awaited[number] = None
        self._send({"id": number, "method": method, "params": params})
        return number

    def _await(self, number: int, deadline: float) -> JsonObject | None:
        while self._awaited[number] is None and self._hear(deadline):
            pass
        return self._awaited.pop(number)

    def _send(self, message: JsonObject) -> None:
        self._transport.send(json.dumps({"jsonrpc": "2.0", **message}, separators=(",", ":")).encode())

    def _hear(self, deadline: float) -> bool:
        line = self._transport.receive(deadline)
        if line is None:
            return False
        heard = messages.parse(line)
        if heard:
            self.transcript.scan(line, heard)
        else:
            self.transcript.add_noise(line)
        for message in heard:
            self._handle(message, len(line))
        return True

    def _handle(self, message: JsonObject, size: int) -> None:
        number = message.get("id")
        if "method" not in message and isinstance(number, int) and self._awaited.get(number, message) is None:
            self._awaited[number] = message
            return
        self.transcript.add_message(message, size)
        if "method" in message and number is not None:
            answer = self.answers.to(message)
            unknown = {"error": {"code": _NO_SUCH_METHOD, "message": "Method not found"}}
            self._send({"id": number, **(unknown if answer is None else {"result": answer})})
