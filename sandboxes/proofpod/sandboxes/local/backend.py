"""The local backend."""

import sys
from contextlib import AbstractContextManager

from proofpod.model.errors import SandboxError
from proofpod.model.pod import Download, Downloaded, PodSpec
from proofpod.model.progress import Progress, silent
from proofpod.sandboxes import toolchain
from proofpod.sandboxes.backend import Backend, Stream
from proofpod.sandboxes.local import bubblewrap
from proofpod.sandboxes.local.download import download


class LocalBackend(Backend):
    name = "local"

    def check(self, progress: Progress = silent) -> None:
        if sys.platform != "linux":
            raise SandboxError("The local backend needs Linux.", "Use --backend docker.")
        toolchain.ensure(toolchain.BASE, progress)
        with bubblewrap.scratch_folder() as folder:
            trial = download(Download(argv=["true"], folder=folder, seconds=60))
        if trial.exit_code != 0:
            raise SandboxError(
                f"A sandbox cannot be started on this machine: {trial.stderr.strip()}",
                "Allow unprivileged user namespaces (on Ubuntu: sysctl kernel.apparmor_restrict_unprivileged_userns=0),"
                " or use --backend docker.",
            )

    def prepare(self, components: list[str], progress: Progress = silent) -> dict[str, str]:
        return {name: toolchain.ensure(name, progress).digest for name in (toolchain.BASE, *components)}

    def download(self, job: Download) -> Downloaded:
        return download(job)

    def open(self, spec: PodSpec) -> AbstractContextManager[Stream]:
        from proofpod.sandboxes.local.pod import open_pod

        return open_pod(spec)
