"""The faults of the drills. Each returns whether it struck, and touches only processes of the drills' own making."""

import asyncio
import os
import random
import re
import signal
import subprocess
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from datetime import timedelta
from functools import partial
from pathlib import Path

from installation import eventually, listens
from temporalio.api.enums.v1 import PendingActivityState
from temporalio.client import Client
from temporalio.service import RPCError

# How long a fault waits for its moment.
PATIENCE = 60
_OVER = threading.Event()
_RPC_TIMEOUT = timedelta(seconds=5)
# Each stage, and how many outputs an order has when that stage is next. Three seeds give three.
STAGES = {"resolve": (0,), "explore": (1,), "plan": (2,), "run": (3, 4, 5), "confirm": (6,), "conclude": (7,)}
SIGNED, ACCEPTING = 1, 2
# These let a fault hold a transaction at the very row that it is about to write.
GATES = f"""
CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql AS
  $$ BEGIN PERFORM pg_advisory_xact_lock_shared(TG_ARGV[0]::int); RETURN NEW; END $$;
CREATE TRIGGER gate BEFORE INSERT ON logentry FOR EACH ROW WHEN (NEW.reference LIKE 'manifest:%')
  EXECUTE FUNCTION gate({SIGNED});
CREATE TRIGGER gate AFTER INSERT ON verification FOR EACH ROW EXECUTE FUNCTION gate({ACCEPTING});
"""
_WAITING = """SELECT application_name FROM pg_locks JOIN pg_stat_activity USING (pid)
  WHERE locktype = 'advisory' AND objid = %s AND NOT granted"""
_AT_STAGE = """SELECT id FROM verification WHERE state = 'running'
  AND (SELECT count(*) FROM stageoutput WHERE verification_id = id) = ANY(%s)"""


def all_faults():
    return {
        **{f"kill -9 in {stage}": partial(kill_in_stage, stage=stage) for stage in STAGES},
        "kill -9 a signer between signing and logging": partial(kill_at_gate, gate=SIGNED),
        "kill -9 an API in mid-request": partial(kill_at_gate, gate=ACCEPTING),
        "kill -9 Temporal": restart_temporal,
        "crash PostgreSQL": restart_postgres,
        "kill a sandbox pod": kill_pod,
        "fill the blob store": fill_blob_store,
    }


def _moments(pause):
    deadline = time.monotonic() + PATIENCE
    while time.monotonic() < deadline and not _OVER.wait(pause):
        yield


def kill_in_stage(site, stage):
    """Kills the process that Temporal says is running that stage. For `plan` it is a signer."""
    roles = {str(each.child.pid): each for each in site.named("signer" if stage == "plan" else "worker")}

    def at_stage(database):
        return [order_id for (order_id,) in database.execute(_AT_STAGE, [list(STAGES[stage])])]

    async def holder_of(workflow):
        pending = (await workflow.describe(rpc_timeout=_RPC_TIMEOUT)).raw_description.pending_activities
        started = (each for each in pending if each.state == PendingActivityState.PENDING_ACTIVITY_STATE_STARTED)
        return next(filter(None, (roles.get(each.last_worker_identity.partition("@")[0]) for each in started)), None)

    async def strike(database):
        client = await Client.connect(f"127.0.0.1:{site.temporal_port}")
        for _ in _moments(0.1):
            for order_id in at_stage(database):
                workflow = client.get_workflow_handle(order_id)
                if holder := await holder_of(workflow):
                    # Some stages take milliseconds. Frozen, it cannot finish between the second look and the kill.
                    with holder.frozen():
                        if await holder_of(workflow) is holder and order_id in at_stage(database):
                            holder.restart()
                            return True
        return False

    with site.connect() as database, suppress(RPCError, RuntimeError):
        return asyncio.run(strike(database))
    return False


def kill_at_gate(site, gate):
    with site.connect() as database:
        database.execute("SELECT pg_advisory_lock(%s)", [gate])
        for _ in _moments(0.1):
            if waiting := database.execute(_WAITING, [gate]).fetchone():
                site.processes[waiting[0]].restart()
                return True
    return False


def restart_temporal(site):
    site.processes["temporal"].restart()
    return eventually(lambda: listens(site.temporal_port), "Temporal")


def restart_postgres(site):
    """With no checkpoint, so it recovers from its write-ahead log."""
    site.processes["postgres"].restart(signal.SIGQUIT)
    site.connect().close()
    return True


def pod_processes():
    """The parent of each living descendant that is bubblewrap. We adopt orphans, so a killed worker's count too."""
    parents, names = {}, {}
    for file in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            head, _, tail = file.read_text().rpartition(") ")
            if not tail.startswith("Z"):
                parents[int(file.parent.name)], names[int(file.parent.name)] = int(tail.split()[1]), head

    def ours(pid):
        return pid == os.getpid() or (pid in parents and ours(parents[pid]))

    return {pid: parents[pid] for pid, name in names.items() if name.endswith("(bwrap") and ours(pid)}


def described(pid):
    """Its parent, age, state and command."""
    shown = subprocess.run(["ps", "-ww", "-o", "pid=,ppid=,etime=,stat=,args=", str(pid)], capture_output=True)
    return re.sub(r" --.* -- ", " … ", shown.stdout.decode().strip())


def kill_pod(site):
    """A whole one, by its outermost process, as a cluster deletes it."""
    workers = {each.child.pid for each in site.named("worker")}
    for _ in _moments(0.2):
        if found := [pid for pid, parent in pod_processes().items() if parent in workers]:
            with suppress(ProcessLookupError):
                os.kill(random.choice(found), signal.SIGKILL)
                return True
    return False


def fill_blob_store(site):
    """For eight seconds. The store is a small file system of its own."""
    folder = site.folder / "blobs"
    assert folder.is_mount()
    filler = folder / "filler"
    with filler.open("wb", buffering=0) as file, suppress(OSError):
        while True:
            file.write(bytes(1 << 20))
    time.sleep(8)
    filler.unlink()
    return True


@contextmanager
def striking(site, struck, pause):
    """Deals the faults in rounds, each in random order, but first those that have struck least."""
    faults = all_faults()
    _OVER.clear()

    def deal():
        while not _OVER.is_set():
            for name in sorted(faults, key=lambda name: (struck[name], random.random())):
                if not _OVER.is_set() and faults[name](site):
                    struck[name] += 1
                    print(f"       {name}", flush=True)
                    _OVER.wait(random.uniform(0, 2 * pause))

    with ThreadPoolExecutor(1) as pool:
        dealing = pool.submit(deal)
        try:
            yield
        finally:
            _OVER.set()
        dealing.result()
