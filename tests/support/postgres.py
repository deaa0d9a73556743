"""A real PostgreSQL from the toolchain, on a unix socket."""

import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import contextmanager, suppress
from pathlib import Path

import psycopg

from proofpod.sandboxes import toolchain
from tests.support.service import eventually

NOBODY = 65534


def _link_or_copy(source, target):
    try:
        os.link(source, target)
    except OSError:
        shutil.copy2(source, target)


def _relocated(target):
    """A copy that any uid can read, with the pod's path that is compiled into it replaced by one as long."""
    source, compiled = toolchain.ensure("postgres").folder, toolchain.mount_point("postgres").encode()
    assert len(bytes(target)) == len(compiled)
    for part in ("lib", "share"):
        shutil.copytree(source / part, target / part, symlinks=True, copy_function=_link_or_copy)
    (target / "bin").mkdir()
    for program in ("bin/initdb", "bin/postgres"):
        (target / program).write_bytes((source / program).read_bytes().replace(compiled, bytes(target)))
        (target / program).chmod(0o755)
    for path in (target, target / "bin"):
        path.chmod(0o755)
    return target


@contextmanager
def running_postgres():
    """Gives a function that makes an empty database and returns its URL."""
    with tempfile.TemporaryDirectory(prefix="pp-test-", dir="/tmp") as name:
        folder, user = Path(name), {}
        programs = _relocated(folder / "p")
        if os.geteuid() == 0:
            # PostgreSQL refuses to run as root.
            os.chown(folder, NOBODY, NOBODY)
            user = {"user": NOBODY, "group": NOBODY, "extra_groups": []}
        how = {"cwd": folder, "env": {"PATH": os.defpath, "LC_ALL": "C"}, "stdout": subprocess.DEVNULL, **user}
        initdb = [programs / "bin/initdb", "-D", "data", "-U", "postgres", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(initdb, check=True, **how)
        options = ["-c", "listen_addresses=", "-c", "fsync=off", "-c", "log_min_messages=fatal", "-p", "5432"]
        server = subprocess.Popen([programs / "bin/postgres", "-D", "data", "-k", folder, *options], **how)

        def connect():
            assert server.poll() is None, "PostgreSQL ended"
            with suppress(psycopg.OperationalError):
                return psycopg.connect(host=name, port=5432, user="postgres", autocommit=True)

        def new_database():
            database = f"test_{uuid.uuid4().hex}"
            with eventually(connect, "PostgreSQL") as connection:
                connection.execute(f"CREATE DATABASE {database}")
            return f"postgresql://postgres@/{database}?host={name}&port=5432"

        try:
            yield new_database
        finally:
            server.send_signal(signal.SIGQUIT)
            server.wait()
