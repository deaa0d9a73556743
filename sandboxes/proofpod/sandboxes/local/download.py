"""Runs a package client with the network, one folder, and no other file of the host's."""

import subprocess
from pathlib import Path

from proofpod.model import layout
from proofpod.model.pod import Download, Downloaded
from proofpod.sandboxes import system
from proofpod.sandboxes.local import bubblewrap, mounts
from proofpod.sandboxes.local.mounts import Bind


def download(job: Download) -> Downloaded:
    with bubblewrap.scratch_folder() as scratch:
        stdout, stderr = scratch / "stdout", scratch / "stderr"
        with (
            stdout.open("wb") as out,
            stderr.open("wb") as err,
            bubblewrap.running(_sandbox(job, scratch), subprocess.DEVNULL, out, err) as process,
        ):
            try:
                exit_code, note = process.wait(job.seconds), ""
            except subprocess.TimeoutExpired:
                exit_code, note = system.OVERDUE, system.overdue_note(job)
        # The sandbox itself, or the client within it. Neither says anything about the subject.
        if exit_code < 0 or exit_code == system.KILLED:
            raise system.killed("The download")
        return Downloaded(exit_code=exit_code, stdout=_text(stdout), stderr=_text(stderr) + note)


def _sandbox(job: Download, scratch: Path) -> bubblewrap.Sandbox:
    for name in ("home", "tmp"):
        (scratch / name).mkdir()
    binds = [
        *mounts.glibc(),
        *mounts.components(job.runtimes),
        *mounts.in_place(["/etc/resolv.conf", "/etc/hosts"]),
        Bind(scratch / "home", system.DOWNLOAD_HOME, writable=True),
        Bind(scratch / "tmp", "/tmp", writable=True),
        Bind(job.folder.absolute(), layout.SUBJECT, writable=True),
        *mounts.written(scratch, system.download_files(job)),
    ]
    options = [*bubblewrap.UNPRIVILEGED, *mounts.minimal_root(), "--chdir", layout.SUBJECT]
    return bubblewrap.Sandbox(options, binds, job.argv, system.download_environment(job))


def _text(path: Path) -> str:
    with path.open("rb") as file:
        return file.read(system.DOWNLOAD_OUTPUT_BYTES).decode(errors="replace")
