"""A signed result for the SDK server, and the command line that runs that server behind the gate."""

import json
import subprocess
import sys
from pathlib import Path

from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from proofpod.manifests.keys import public_pem
from proofpod.model.surface import Surface
from tests.support.results import write_sample

SERVER = [sys.executable, str(Path(__file__).parents[1] / "gating" / "sdk_server.py")]
GREETING = {"protocolVersion": "2025-11-25", "capabilities": {}, "clientInfo": {"name": "test", "version": "1"}}


class BareClient:
    """Speaks JSON-RPC to a process, with nothing in between."""

    def __init__(self, command):
        self.process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def __enter__(self):
        self.greeting = self.ask("initialize", GREETING)["result"]
        self.process.stdin.write(b'{"jsonrpc": "2.0", "method": "notifications/initialized"}\n')
        return self

    def __exit__(self, *error):
        self.process.__exit__(*error)

    def ask(self, method, params):
        request = {"jsonrpc": "2.0", "id": 1, "method": method, "params": params}
        self.process.stdin.write(json.dumps(request).encode() + b"\n")
        self.process.stdin.flush()
        return json.loads(self.process.stdout.readline())


def sign_sdk_server(folder):
    with BareClient(SERVER) as client:
        tools = client.ask("tools/list", {})["result"]["tools"]
    key = Ed25519PrivateKey.generate()
    write_sample(folder, key, surface=Surface(instructions=client.greeting["instructions"], tools=tools))
    (folder / "key.pub").write_text(public_pem(key.public_key()))
    return folder


def gated(folder, receipts, *options, server=SERVER):
    trust = ["--manifest", str(folder), "--key", str(folder / "key.pub"), "--receipts", str(receipts)]
    return [sys.executable, "-m", "proofpod.cli", "gate", "run", *trust, *options, "--", *server]
