"""The programs that pods are made of, from conda-forge and Debian, pinned by the files in `locks/`.

A component with no lock for this platform is solved on first use. Either way its digest covers every package.
Run this module with component names to write their locks again.
"""

import os
import platform
import re
import shutil
import stat
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from proofpod.common import databases, places
from proofpod.common.cache_holds import hold
from proofpod.common.errors import SandboxError, UsageError
from proofpod.common.progress import Progress, silent
from proofpod.model import layout
from proofpod.model.base import digest_bytes

BASE = "base"
BASE_NODE = "22"
BASE_PYTHON = "3.12"
BROWSER = "chromium"
# Where Playwright and Puppeteer look for an installed Chrome, and what a pod with the browser has there.
CHROME_LINK = (f"{layout.TOOLCHAIN}/{BROWSER}/start", "/opt/google/chrome/chrome")
LOCKS = Path(__file__).parent / "locks"
_SHELL_TOOLS = "bash coreutils curl diffutils findutils gawk git grep gzip sed tar which"
_SPECS: dict[str, str] = {
    BASE: f"{_SHELL_TOOLS} bubblewrap strace libfaketime uv nodejs={BASE_NODE} python={BASE_PYTHON}",
    **{server.name: server.toolchain_specs for server in databases.SIDECARS},
    # The node-gyp that many packages pin needs a Python that still has distutils.
    "compilers": "c-compiler cxx-compiler binutils make python=3.11",
    BROWSER: "chromium-headless-shell fonts-dejavu-core",
    "ffmpeg": "ffmpeg=8[build=lgpl*]",
    "jq": "jq=1",
    "pandoc": "pandoc=3",
    "ripgrep": "ripgrep=15",
    "java": "openjdk=25",
    "crane": "crane=0.21",
    "go": "go-nocgo=1",
    "temporal": "temporalio-cli=1.7",
    "actionlint": "actionlint=1",
    "cosign": "cosign=3",
    "helm": "kubernetes-helm=4",
    "seaweedfs": "seaweedfs=4",
}
ANSWER_SECONDS = 10
_INSTALLED_LOCK = "proofpod.lock"


@dataclass(frozen=True)
class Component:
    name: str
    folder: Path
    digest: str


def mount_point(name: str) -> str:
    """Where a pod sees the component. Paths compiled into its programs point here."""
    return f"{layout.TOOLCHAIN}/{name}"


def search_path(runtimes: list[str]) -> list[str]:
    """PATH for a pod with these components."""
    return [*(f"{mount_point(name)}/bin" for name in runtimes), f"{mount_point(BASE)}/bin", "/usr/bin", "/bin"]


def ensure(name: str, progress: Progress = silent) -> Component:
    """Installs a component unless it is cached: one named above, `node-NN` or `python-3.N`."""
    folder = places.cache() / "toolchain" / f"{name}-{pinned_digest(name)[7:19]}"
    hold(folder)
    if not (folder / _INSTALLED_LOCK).exists():
        _install_once(name, folder, _pinned_lock(name), progress)
        hold(folder)
    return Component(name, folder, digest_bytes((folder / _INSTALLED_LOCK).read_bytes()))


def pinned_digest(name: str) -> str:
    """Changes with the component's pins, and needs nothing installed."""
    specs = specs_of(name)
    return digest_bytes((_pinned_lock(name) or specs).encode())


def specs_of(name: str) -> str:
    if match := re.fullmatch(r"(node|python)-([\d.]+)", name):
        return f"{'nodejs' if match[1] == 'node' else 'python'}={match[2]}"
    if name not in _SPECS:
        raise UsageError(f"There is no toolchain component {name!r}.")
    return _SPECS[name]


def _subdir() -> str:
    arm = platform.machine().lower() in ("aarch64", "arm64")
    if platform.system() == "Darwin":
        return "osx-arm64" if arm else "osx-64"
    return "linux-aarch64" if arm else "linux-64"


def _lock_file(name: str) -> Path:
    return LOCKS / f"{name}.{_subdir()}.txt"


def _pinned_lock(name: str) -> str | None:
    return _lock_file(name).read_text() if _lock_file(name).exists() else None


def _install_once(name: str, folder: Path, lock: str | None, progress: Progress) -> None:
    from filelock import FileLock

    from proofpod.sandboxes import chromium, conda, debian

    folder.parent.mkdir(parents=True, exist_ok=True)
    with FileLock(f"{folder}.lock"):
        if (folder / _INSTALLED_LOCK).exists():
            return
        progress(f"Installing the toolchain component {name} (once)")
        shutil.rmtree(folder, ignore_errors=True)
        for own in (folder, folder.parent / "packages", folder.parent / "index"):
            own.mkdir(exist_ok=True)
            hold(own)
        try:
            _require_answer(debian.mirror() if name == BROWSER else conda.channel_url())
            lock = lock or _solve(name)
            if name == BROWSER:
                chromium.install(lock, folder, debian.mirror())
            else:
                with FileLock(folder.parent / "packages.lock"):
                    conda.install(lock, folder, mount_point(name), folder.parent)
                    conda.drop_copied_packages(folder.parent)
        except Exception as error:  # rattler's errors share no base class
            raise SandboxError(
                f"The toolchain component {name} could not be installed: {error}",
                "Check the network, or set PROOFPOD_DEBIAN_MIRROR to a mirror of Debian that has those files."
                if name == BROWSER
                else "Check the network, or set PROOFPOD_CONDA_CHANNEL to a mirror of conda-forge.",
            ) from error
        _compile_standard_library(folder)
        make_readable(folder)
        (folder / _INSTALLED_LOCK).write_text(lock)


def _require_answer(url: str) -> None:
    """The clients wait minutes for a host that is silent. Any other fault they report themselves."""
    import httpx

    try:
        httpx.head(url, timeout=ANSWER_SECONDS)
    except httpx.TimeoutException as error:
        raise TimeoutError(f"{error.request.url.host} did not answer in {ANSWER_SECONDS} seconds.") from error
    except (httpx.HTTPError, httpx.InvalidURL):
        return


def _compile_standard_library(folder: Path) -> None:
    """The packaged bytecode is stale once unpacked, and a pod cannot save any: each start would compile it again."""
    for library in folder.glob("lib/python3.[0-9]*/os.py"):
        options = ["-q", "-f", "-j0", "--invalidation-mode", "unchecked-hash", "-x", "/(tests?|idlelib|site-packages)/"]
        if not library.parent.is_symlink():
            command = [str(folder / "bin/python3"), "-I", "-m", "compileall", *options, str(library.parent)]
            subprocess.run(command, capture_output=True, check=False)


def make_readable(folder: Path) -> None:
    """Opens a tree to the pod's uid, which is not its owner when we run as root. Links are not followed."""
    for parent, folders, files in os.walk(folder):
        for path in (parent, *(os.path.join(parent, name) for name in (*folders, *files))):
            mode = os.lstat(path).st_mode
            wanted = 0o555 if stat.S_ISDIR(mode) or mode & 0o100 else 0o444
            if not stat.S_ISLNK(mode) and mode & wanted != wanted:
                os.chmod(path, stat.S_IMODE(mode) | wanted)


def _solve(name: str) -> str:
    from proofpod.sandboxes import conda, debian

    if name == BROWSER:
        if _subdir() != "linux-64":
            raise SandboxError("The browser is pinned for x86-64 Linux only.")
        return debian.solve(specs_of(name))
    return conda.solve(specs_of(name), places.cache() / "toolchain")


if __name__ == "__main__":
    for component in sys.argv[1:]:
        _lock_file(component).write_text(_solve(component))
