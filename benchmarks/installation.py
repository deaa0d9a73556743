"""The service as separate processes on loopback, each of which the drills and the load test can kill and start."""

import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import httpx
import psycopg
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from proofpod.manifests.keys import public_pem
from proofpod.sandboxes import toolchain
from proofpod.workflows.temporal import _DYNAMIC_SETTINGS

# The scripts share the tests' tiny server.
sys.path.append(str(Path(__file__).parents[1]))

from tests.support.postgres import NOBODY, _relocated
from tests.support.releases import PROFILE, notes_server, packed
from tests.support.service import ADMIN_KEY, OPEN, eventually

PROOFPOD = [sys.executable, "-m", "proofpod.cli"]


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def listens(port):
    with suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True
    return False


def report(what, holds):
    print(f"{'ok    ' if holds else 'FAILED'} {what}", flush=True)
    return bool(holds)


def run_parts(parts, arguments):
    known = {part.__name__: part for part in parts}
    if unknown := set(arguments.parts) - known.keys():
        raise SystemExit(f"There is no part {unknown.pop()!r}. Choose from: {', '.join(known)}.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    met = [known[name](arguments) for name in arguments.parts or known]
    sys.exit(not all(met))


class Process:
    def __init__(self, name, argv, folder, **how):
        self.name, self.argv, self.log, self.how = name, argv, folder / f"{name}.log", how
        self.own_ends = set()
        self.start()

    def start(self):
        with self.log.open("ab") as log:
            self.child = subprocess.Popen(self.argv, stdin=subprocess.DEVNULL, stdout=log, stderr=log, **self.how)

    def note_own_end(self):
        """A restart would otherwise hide that it was already gone."""
        if (status := self.child.poll()) is not None and self.child.pid not in self.own_ends:
            self.own_ends.add(self.child.pid)
            last_lines = self.log.read_text(errors="replace").splitlines()[-20:]
            print(f"       {self.name} ended by itself with status {status}:", *last_lines, sep="\n         ")

    def stop(self, number=signal.SIGKILL):
        self.child.send_signal(number)
        self.child.wait()

    def restart(self, number=signal.SIGKILL):
        self.note_own_end()
        self.stop(number)
        self.start()

    @contextmanager
    def frozen(self):
        self.child.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.child.send_signal(signal.SIGCONT)

    def core_seconds(self):
        """Its own, without its children's."""
        fields = Path(f"/proc/{self.child.pid}/stat").read_text().rpartition(") ")[2].split()
        return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


class Installation:
    def __init__(self, folder):
        self.folder, self.processes, self.apis, self.public_keys = folder, {}, {}, []
        self.database_port, self.temporal_port, self.database = free_port(), free_port(), "postgres"
        self.settings = {
            "PROOFPOD_ADMIN_KEY": ADMIN_KEY,
            "PROOFPOD_BLOB_URL": (folder / "blobs").as_uri(),
            "PROOFPOD_TEMPORAL_ADDRESS": f"127.0.0.1:{self.temporal_port}",
            "PROOFPOD_REQUESTS_PER_MINUTE": "1000000",
        }

    def run(self, name, argv, **how):
        self.processes[name] = Process(name, argv, self.folder, **how)

    def named(self, prefix):
        return [process for name, process in self.processes.items() if name.startswith(prefix)]

    def ended_by_themselves(self):
        for process in self.named(""):
            process.note_own_end()
        return [process.name for process in self.named("") if process.own_ends]

    def start_postgres(self):
        programs, home, user = _relocated(self.folder / "p"), self.folder / "postgres", {}
        home.mkdir()
        if os.geteuid() == 0:
            os.chown(home, NOBODY, NOBODY)
            user = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        self.postgres_programs = toolchain.ensure("postgres").folder / "bin"
        how = {"cwd": home, "env": {"PATH": os.defpath, "LC_ALL": "C"}, **user}
        initdb = [programs / "bin/initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(initdb, check=True, stdout=subprocess.DEVNULL, **how)
        options = ["-k", home, "-p", str(self.database_port), "-c", "listen_addresses="]
        self.run("postgres", [programs / "bin/postgres", "-D", "data", *options], **how)
        self.connect().close()

    @property
    def database_url(self):
        return f"postgresql://postgres@/{self.database}?host={self.folder / 'postgres'}&port={self.database_port}"

    def connect(self):
        def attempt():
            with suppress(psycopg.OperationalError):
                return psycopg.connect(self.database_url, autocommit=True)

        return eventually(attempt, "PostgreSQL", 120)

    def use_new_database(self, name):
        with self.connect() as database:
            database.execute(f"CREATE DATABASE {name}")
        self.database = name

    def start_temporal(self):
        argv = [toolchain.ensure("temporal").folder / "bin/temporal", "server", "start-dev", "--headless"]
        argv += ["--ip=127.0.0.1", f"--port={self.temporal_port}", "--log-level=error"]
        argv += [f"--db-filename={self.folder / 'temporal.db'}", "--sqlite-pragma=journal_mode=WAL"]
        self.run("temporal", [*argv, *(f"--dynamic-config-value={each}" for each in _DYNAMIC_SETTINGS)])

    def new_signing_key(self):
        key, number = Ed25519PrivateKey.generate(), len(self.public_keys)
        self.signing_key = key.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption()).decode()
        (self.folder / f"issuer-{number}.pem").write_text(public_pem(key.public_key()))
        self.public_keys.append(key.public_key())

    def start_roles(self, apis=1, signers=1, workers=1):
        trusted = {"PROOFPOD_DATABASE_URL": self.database_url}
        for number in range(signers):
            self._role(
                f"signer-{number}", ["worker", "--role=signer"], PROOFPOD_SIGNING_KEY=self.signing_key, **trusted
            )
        for number in range(workers):
            self._role(f"worker-{number}", ["worker", "--backend=local"])
        return [self.start_api(f"api-{number}") for number in range(apis)]

    def start_api(self, name):
        port = free_port()
        self._role(name, ["serve", f"--port={port}"], PROOFPOD_DATABASE_URL=self.database_url)
        self.apis[name] = api_client(f"http://127.0.0.1:{port}", ADMIN_KEY)
        return self.apis[name]

    def _role(self, name, arguments, **own):
        own |= {"PROOFPOD_HOME": str(self.folder / name), "PGAPPNAME": name}
        self.run(name, [*PROOFPOD, *arguments], env={**os.environ, **self.settings, **own})

    def stop(self, *prefixes):
        for process in [each for prefix in prefixes for each in self.named(prefix)][::-1]:
            # SIGQUIT makes PostgreSQL end its children first.
            process.stop(signal.SIGQUIT if process.name == "postgres" else signal.SIGKILL)


@contextmanager
def installation(temporal=True):
    """With PostgreSQL running. Its folder, with every log, stays if PROOFPOD_DEBUG is set."""
    site = Installation(Path(tempfile.mkdtemp(prefix="pp-load-", dir="/tmp")))
    site.folder.chmod(0o711)
    try:
        if temporal:
            site.start_temporal()
        site.start_postgres()
        site.new_signing_key()
        yield site
    finally:
        site.stop("")
        if os.environ.get("PROOFPOD_DEBUG"):
            print(f"The logs are in {site.folder}")
        else:
            shutil.rmtree(site.folder, ignore_errors=True)


def api_client(url, key):
    return httpx.Client(base_url=url, headers={"authorization": f"Bearer {key}"}, timeout=60, trust_env=False)


def ask(api, method, path, **request):
    """Repeats the request while the service is away, as a client should."""

    def attempt():
        with suppress(httpx.TransportError):
            reply = api.request(method, path, **request)
            return reply.status_code < 500 and reply
        return None

    return eventually(attempt, f"an answer to {path}", 300).raise_for_status()


def fresh_server(broken=False, milliseconds=0):
    """A version that no cache has seen. It rests for that long before each reply."""
    files = notes_server(f"1.0.{time.time_ns() // 1000 % 10**12}", broken=broken)
    if milliseconds:
        files["index.js"] += f"const say = console.log; console.log = (line) => setTimeout(say, {milliseconds}, line);"
    return packed(files)


def place(api, archive):
    subject = ask(api, "POST", "/v1/uploads", params={"filename": "notes.tgz"}, content=archive).json()["subject"]
    body = {"subject": subject, "tier": "sprint", "profile": PROFILE}
    return ask(api, "POST", "/v1/verifications", json=body, headers={"idempotency-key": subject}).json()["id"]


def state_of(api, order_id):
    return ask(api, "GET", f"/v1/verifications/{order_id}").json()


def ended(api, order_id):
    while (order := state_of(api, order_id))["state"] in OPEN:
        time.sleep(1)
    return order


def checks(api, order_id, folder):
    """Whether `proofpod check` accepts the order's bundle and the live log, with the keys in `folder`."""
    bundle = folder / f"{order_id}.zip"
    bundle.write_bytes(ask(api, "GET", f"/v1/verifications/{order_id}/bundle").content)
    keys = [f"--key={path}" for path in folder.glob("issuer*.pem")]
    command = [*PROOFPOD, "check", bundle, *keys, f"--service={str(api.base_url).rstrip('/')}"]
    done = subprocess.run(command, env={**os.environ, "PROOFPOD_HOME": str(folder / "auditor")}, capture_output=True)
    return done.returncode == 0, (done.stdout + done.stderr).decode()
