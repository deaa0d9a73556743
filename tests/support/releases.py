"""A small MCP server with no dependencies, and a host on loopback that publishes it and takes webhooks."""

import io
import json
import subprocess
import tarfile
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

PROFILE = {"launch": {"args": ["{workspace}"]}}
_SERVER = """#!/usr/bin/env node
const fs = require("fs"), path = require("path"), root = process.argv[2];
const inputSchema = { type: "object", properties: { path: { type: "string" } }, required: ["path"] };
function read(name) {
  const file = fs.realpathSync(path.resolve(root, name));
  if (!file.startsWith(root + SEPARATOR)) throw new Error("outside");
  return fs.readFileSync(file, "utf8");
}
const methods = {
  initialize: (params) => ({
    protocolVersion: params.protocolVersion, capabilities: { tools: {} }, serverInfo: { name: "notes", version: "1" },
  }),
  ping: () => ({}),
  "tools/list": () => ({ tools: [{ name: "read_file", description: "Reads a file in the folder.", inputSchema }] }),
  "tools/call": (params) => {
    try { return { content: [{ type: "text", text: read(params.arguments.path) }] }; }
    catch { return { content: [{ type: "text", text: "Refused." }], isError: true }; }
  },
};
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  try {
    const { id, method, params } = JSON.parse(line);
    if (id === undefined) return;
    const answer = methods[method] ? { result: methods[method](params) } : { error: { code: -32601, message: "No." } };
    console.log(JSON.stringify({ jsonrpc: "2.0", id, ...answer }));
  } catch {}
});
"""


def notes_server(version="1.0.0", *, broken=False):
    """Its files. When broken, it reads from a folder whose name begins like the granted one's."""
    manifest = {"name": "notes", "version": version, "bin": {"notes": "index.js"}}
    return {"package.json": json.dumps(manifest), "index.js": _SERVER.replace("SEPARATOR", '""' if broken else '"/"')}


def packed(files):
    archive = io.BytesIO()
    with tarfile.open(fileobj=archive, mode="w:gz") as tar:
        for name, text in files.items():
            info = tarfile.TarInfo(f"package/{name}")
            info.size = len(text)
            tar.addfile(info, io.BytesIO(text.encode()))
    return archive.getvalue()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        self.server.open.wait(600)
        body = self.server.pages.get(self.path)
        if self.path.startswith("/notes.git/") and (file := self.server.git_file(self.path)):
            body = file.read_bytes()
        self.send_response(302 if self.path in self.server.moved else 200 if body else 404)
        self.send_header("location", self.server.moved.get(self.path, ""))
        self.send_header("content-type", "text/html" if self.path.startswith("/simple/") else "application/json")
        self.end_headers()
        self.wfile.write(body or b"{}")

    def do_POST(self):
        """Refuses each message once, to make the sender try again."""
        body, message = self.rfile.read(int(self.headers["content-length"])), self.headers["webhook-id"]
        if message in self.server.refused:
            self.server.taken.append((body, dict(self.headers)))
        self.send_response(204 if message in self.server.refused else 500)
        self.server.refused.add(message)
        self.end_headers()

    def log_message(self, *arguments):
        pass


class Host(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.pages, self.asked, self.refused, self.taken = {}, [], set(), []
        self.moved, self.repository = {}, None
        # Cleared, it keeps every request waiting.
        self.open = threading.Event()
        self.open.set()

    def publish(self, version, *, broken=False):
        files = notes_server(version, broken=broken)
        self.pages[f"/notes-{version}.tgz"] = packed(files)
        page = json.loads(self.pages.get("/notes", '{"name": "notes", "versions": {}, "time": {}}'))
        dist = {"tarball": f"{self.url}/notes-{version}.tgz"}
        page["versions"][version] = {**json.loads(files["package.json"]), "dist": dist}
        page["time"][version] = "2025-01-01T00:00:00.000Z"
        self.pages["/notes"] = json.dumps({**page, "dist-tags": {"latest": version}}).encode()

    def serve_repository(self, folder, tag, *, broken=False):
        """Commits a release there, and serves the repository at /notes.git as plain files."""
        folder.mkdir(exist_ok=True)
        for name, text in notes_server(tag.removeprefix("v"), broken=broken).items():
            (folder / name).write_text(text)
        git = ["git", "-C", folder, "-c", "user.name=Tests", "-c", "user.email=tests@example.com"]
        for command in ("init -q", "add .", "commit -qm Release", f"tag {tag}", "update-server-info"):
            subprocess.run([*git, *command.split()], check=True, capture_output=True)
        self.repository = folder / ".git"

    def git_file(self, path):
        file = self.repository and self.repository / path.removeprefix("/notes.git/").partition("?")[0]
        return file if file and file.is_file() else None


@contextmanager
def running_host():
    with Host() as host:
        threading.Thread(target=host.serve_forever, args=(0.05,), daemon=True).start()
        yield host
        host.shutdown()
