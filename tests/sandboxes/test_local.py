"""A local pod's processes are the host's own, and end with it."""

import os
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest

from proofpod.model import wire
from proofpod.model.pod import Download
from proofpod.sandboxes.local import bubblewrap, download
from tests.support.backends import HOLDER
from tests.support.pods import open_pod

pytestmark = pytest.mark.parametrize("backend", ["local"], indirect=True)


def living_processes():
    """Each process's parent and name."""
    found = {}
    for stat in Path("/proc").glob("[0-9]*/stat"):
        with suppress(OSError):
            head, _, tail = stat.read_text().rpartition(")")
            if tail.split()[0] != "Z":
                found[int(stat.parent.name)] = int(tail.split()[1]), head.partition("(")[2]
    return found


def family_of(root):
    """The name of this process and of each one below it."""
    processes, family = living_processes(), {root}
    while more := {pid for pid, (parent, _) in processes.items() if parent in family} - family:
        family |= more
    return {pid: processes[pid][1] for pid in family}


def test_a_dead_tracer_is_reported_as_lost(backend):
    earlier = family_of(os.getpid())
    with open_pod(backend) as pod:
        pod.start(era="legacy")
        (tracer,) = (pid for pid, name in family_of(os.getpid()).items() if name == "strace" and pid not in earlier)
        os.kill(tracer, signal.SIGKILL)
        assert [*pod.call("").lost, *pod.observe(wire.Drain()).lost] == ["The tracer died."]


def test_killing_the_host_process_leaves_nothing(backend):
    command = [sys.executable, "-c", HOLDER, backend.name]
    with subprocess.Popen(command, stdout=subprocess.PIPE, cwd=Path(__file__).parents[2]) as holder:
        assert holder.stdout.readline().startswith(b"running")
        family = family_of(holder.pid)
        holder.kill()
    assert {"strace", "sleep"} <= set(family.values())
    deadline = time.monotonic() + 60
    while family.keys() & living_processes().keys() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not family.keys() & living_processes().keys()


def test_a_download_ends_with_its_owner_even_if_no_signal_tells_it(backend, tmp_path):
    """As when the owner dies before bubblewrap has asked for that signal."""
    job, scratch = Download(argv=["sh", "-c", "echo began; sleep 60; echo outlived"], folder=tmp_path), tmp_path / "s"
    scratch.mkdir()
    pipe = subprocess.PIPE
    with bubblewrap.running(download._sandbox(job, scratch), pipe, pipe, pipe) as process:
        assert process.stdout.readline() == b"began\n"
        process.stdin.close()
        assert process.stdout.read() == b""
