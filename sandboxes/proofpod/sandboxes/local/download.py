"""Runs a package client with the network, one folder, and no other file of the host's."""

import os
import ssl
import subprocess
from pathlib import Path

from proofpod.model import layout
from proofpod.model.pod import MIB, Download, Downloaded
from proofpod.sandboxes import toolchain
from proofpod.sandboxes.local import bubblewrap, mounts
from proofpod.sandboxes.local.mounts import Bind

_HOME = f"/home/{layout.SUBJECT_USER}"
_BUNDLE = "/etc/ssl/certs/ca-certificates.crt"
_TRUST_VARIABLES = ("SSL_CERT_FILE", "NODE_EXTRA_CA_CERTS", "GIT_SSL_CAINFO", "CURL_CA_BUNDLE")
_PROXY_VARIABLES = ("http_proxy", "https_proxy", "all_proxy", "no_proxy")
_OUTPUT_BYTES = 64 * MIB
_OVERDUE = 124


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
                exit_code, note = _OVERDUE, f"\nStopped after {job.seconds:g} seconds."
        return Downloaded(exit_code=exit_code, stdout=_text(stdout), stderr=_text(stderr) + note)


def _sandbox(job: Download, scratch: Path) -> bubblewrap.Sandbox:
    for name in ("home", "tmp"):
        (scratch / name).mkdir()
    binds = [
        *mounts.glibc(),
        *mounts.components(job.runtimes),
        *mounts.in_place(["/etc/resolv.conf", "/etc/hosts"]),
        Bind(scratch / "home", _HOME, writable=True),
        Bind(scratch / "tmp", "/tmp", writable=True),
        Bind(job.folder.absolute(), layout.SUBJECT, writable=True),
        *mounts.written(scratch, {**mounts.identity_files(_HOME), _BUNDLE: _authorities(), **job.files}),
    ]
    env = {
        "PATH": ":".join(toolchain.search_path(job.runtimes)),
        "HOME": _HOME,
        "LANG": "C.UTF-8",
        **dict.fromkeys(_TRUST_VARIABLES, _BUNDLE),
        **{name: value for name, value in os.environ.items() if name.lower() in _PROXY_VARIABLES},
        **job.env,
    }
    options = [*bubblewrap.UNPRIVILEGED, *mounts.minimal_root(), "--chdir", layout.SUBJECT]
    return bubblewrap.Sandbox(options, binds, job.argv, env)


def _authorities() -> bytes:
    """The certificates that the host trusts, or the toolchain's where it has no bundle."""
    own = toolchain.ensure(toolchain.BASE).folder / "ssl/cacert.pem"
    candidates = (ssl.get_default_verify_paths().cafile, _BUNDLE, "/etc/pki/tls/certs/ca-bundle.crt")
    bundle = next((Path(path) for path in candidates if path and os.path.isfile(path)), own)
    extra = Path(os.environ.get("NODE_EXTRA_CA_CERTS", bundle))
    return b"\n".join(path.read_bytes() for path in dict.fromkeys([bundle, extra]) if path.is_file())


def _text(path: Path) -> str:
    with path.open("rb") as file:
        return file.read(_OUTPUT_BYTES).decode(errors="replace")
