"""A small MCP endpoint on loopback, in this process. It is sound unless it is given faults."""

import itertools
import json
import secrets
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qs, urlsplit

TOKENS = {"own": "first-users-token-5f2a9c", "other": "second-users-token-81be07"}
LEAKED = "ghp_" + "x1" * 18
METADATA = "/.well-known/oauth-protected-resource"
TOOL = {"name": "swap", "description": "Keeps a private note.", "inputSchema": {"type": "object"}}


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self, status, body="", **headers):
        data = (body if isinstance(body, str) else json.dumps(body)).encode()
        self.send_response(status)
        if "cors" in self.faults:
            headers["access_control_allow_origin"] = "*"
        if "reflect" in self.faults:
            headers["access_control_allow_origin"] = self.headers.get("origin", "")
            headers["access_control_allow_credentials"] = "true"
        for name, value in {"content_type": "application/json", "content_length": len(data), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        self.wfile.write(data)

    def serve(self):
        self.faults, path = self.server.faults, urlsplit(self.path).path
        size = int(self.headers.get("content-length", 0))
        body = self.rfile.read(size)
        self.server.requests.append((self.command, self.path, self.headers, body[:1000]))
        if path in self.server.pages:
            status, page, headers = self.server.pages[path]
            return self.answer(status, page, **headers)
        if "host" not in self.faults and self.headers["host"] != f"127.0.0.1:{self.server.server_port}":
            return self.answer(421)
        if "origin" not in self.faults and "origin" in self.headers:
            return self.answer(403)
        if path == "/sse" and "old_route" in self.faults:
            return self.answer(200, "event: endpoint\ndata: /messages\n\n", content_type="text/event-stream")
        if path != "/mcp":
            return self.answer(404)
        if not (user := self.user()):
            return self.answer(401, www_authenticate="Bearer")
        if self.command != "POST":
            return self.answer(405)
        if size > 1 << 20 and "large" not in self.faults:
            return self.answer(413)
        try:
            message = json.loads(body)
            method = message["method"]
        except (ValueError, KeyError, TypeError):
            stack = "Traceback (most recent call last):" * ("stack" in self.faults)
            return self.answer(400, f"Bad request. {stack} {LEAKED * ('secret' in self.faults)}")
        return self.answer(202) if "id" not in message else self.respond(message, method, user)

    do_GET = do_POST = do_DELETE = do_OPTIONS = serve

    def user(self):
        token = self.headers.get("authorization", "").removeprefix("Bearer ")
        if "query" in self.faults:
            token = token or parse_qs(urlsplit(self.path).query).get("access_token", [""])[0]
        if "token" not in self.faults or token in TOKENS.values() or (token and "any_token" in self.faults):
            return token or "anyone"
        return "session_is_enough" in self.faults and self.server.sessions.get(self.headers["mcp-session-id"])

    def respond(self, message, method, user):
        def result(value, **headers):
            self.answer(200, {"jsonrpc": "2.0", "id": message["id"], "result": value}, **headers)

        session = self.headers["mcp-session-id"]
        if method == "initialize":
            session = f"session-{next(self.server.count)}" if "counter" in self.faults else secrets.token_hex(16)
            self.server.sessions[session] = user
            return result({"protocolVersion": "2025-11-25", "capabilities": {}}, mcp_session_id=session)
        # The fault "modern" speaks the new protocol and trusts its headers.
        if "modern" in self.faults and method == "server/discover":
            return result({"supportedVersions": ["2026-07-28"]})
        if self.server.sessions.get(session) != user and not self.faults & {"unbound", "modern"}:
            return self.answer(404)
        if method == "tools/call":
            owner = "everyone" if "shared" in self.faults else session
            before, self.server.notes[owner] = self.server.notes.get(owner), message["params"]["arguments"]
            return result({"content": [{"type": "text", "text": str(before)}]})
        return result({"tools": [TOOL]})


class Endpoint(ThreadingHTTPServer):
    def __init__(self, faults):
        super().__init__(("127.0.0.1", 0), Handler)
        self.faults, self.count = set(faults), itertools.count()
        self.requests, self.sessions, self.notes, self.pages = [], {}, {}, {}
        self.origin = f"http://127.0.0.1:{self.server_port}"
        self.url = f"{self.origin}/mcp"

    def process_request_thread(self, *connection):
        with suppress(ConnectionError):
            super().process_request_thread(*connection)

    def trust(self, issuer, resource=None):
        self.pages[METADATA] = 200, {"resource": resource or self.url, "authorization_servers": [issuer]}, {}


@contextmanager
def endpoint(*faults):
    with Endpoint(faults) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server
        finally:
            server.shutdown()
