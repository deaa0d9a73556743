"""Keeps downloads away from private addresses, for a process that fetches what strangers name."""

import re
from urllib.parse import urlsplit

from proofpod.model.errors import SandboxError
from proofpod.model.progress import silent
from proofpod.sandboxes.backend import Backend
from proofpod.sandboxes.gateway.proxy import DEFAULT_PORTS, authority
from proofpod.subjects import settings
from proofpod.subjects.workbench import Workbench, work_folder

# A network may send the clients' default names to a mirror of its own.
_CLIENT_DEFAULTS = """
import ensurepip, os, pathlib, sys
sys.path.insert(0, str(next(pathlib.Path(ensurepip.__file__).parent.glob("_bundled/pip-*.whl"))))
from pip._internal.models.index import PyPI
print(PyPI.simple_url, "https://" + PyPI.file_storage_domain, flush=True)
os.execvp("npm", ["npm", "config", "get", "registry"])
"""


def guard_downloads(backend: Backend, allowed_hosts: list[str]) -> Backend:
    """From now on its downloads reach only public addresses, those hosts, and the registries that the clients use."""
    backend.allowed_hosts = backend.allowed_hosts or []
    with work_folder() as root:
        answer = Workbench(root, backend, silent).download(["python3", "-Ic", _CLIENT_DEFAULTS], settings.Settings())
    if answer.exit_code:
        raise SandboxError(f"A guarded download cannot run: {answer.stderr[-1000:].strip()}", "Run `proofpod doctor`.")
    registries = re.findall(r"https?://\S+", " ".join([answer.stdout, *settings.registries()]))
    backend.allowed_hosts = [*allowed_hosts, *map(_host_and_port, registries)]
    return backend


def _host_and_port(url: str) -> str:
    parts = urlsplit(url)
    return authority(parts.hostname or "", parts.port or DEFAULT_PORTS[parts.scheme])
