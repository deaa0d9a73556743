#!/usr/bin/env python3
"""Sets up .venv and runs Proofpod from a checkout. It needs only Python 3.11: no root, pip, git or Node.

python3 scripts/run.py demo                verify two real servers, one sound and one broken
python3 scripts/run.py test [ARGUMENTS]    run the tests; the arguments go to pytest
python3 scripts/run.py setup               only install
python3 scripts/run.py lock                write scripts/requirements.txt again from pyproject.toml
"""

from __future__ import annotations

import hashlib
import json
import os
import re
import shutil
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
VENV = ROOT / ".venv"
PYTHON = VENV / "bin" / "python"
LOCK = ROOT / "scripts" / "requirements.txt"
STAMP = VENV / "installed-lock"
DEMO = {
    "server-filesystem": ["npm:@modelcontextprotocol/server-filesystem@2026.8.31", "--", "{workspace}"],
    "server-postgres": ["npm:@modelcontextprotocol/server-postgres@0.6.2", "--", "{postgres_url}"],
}
USAGE, OUR_FAULT, INTERRUPTED = 6, 7, 130


class SetupError(Exception):
    """States its cause and the next step."""


def say(message: str) -> None:
    print(message, file=sys.stderr, flush=True)


def succeeds(*command: str | Path, cwd: Path = ROOT) -> bool:
    return subprocess.run(command, cwd=cwd, capture_output=True).returncode == 0


def pip_install(*arguments: str | Path) -> None:
    command = [PYTHON, "-m", "pip", "install", "--quiet", "--disable-pip-version-check", *arguments]
    if subprocess.run(command, cwd=ROOT, stdout=sys.stderr).returncode:
        raise SetupError("pip failed, as it says above. Check the network and pip's index settings, then run again.")


def ensure_pip() -> None:
    if not (PYTHON.exists() and succeeds(PYTHON, "-c", "")):
        say("Creating .venv")
        venv.create(VENV, symlinks=True, clear=True)
    if succeeds(PYTHON, "-m", "pip", "--version") or succeeds(PYTHON, "-m", "ensurepip"):
        return
    say("This Python has no pip. Fetching Debian's, which needs no root.")
    with tempfile.TemporaryDirectory() as folder:
        wheel = next(unpack_debian_package("python3-pip-whl", Path(folder)).rglob("pip-*.whl"))
        if not succeeds(PYTHON, wheel / "pip", "install", "--no-index", wheel):
            raise SetupError("Debian's pip could not be installed. Install the package python3-venv and run again.")


def unpack_debian_package(name: str, folder: Path) -> Path:
    advice = "Install your system's venv package for Python (python3-venv on Debian) and run again."
    if not (shutil.which("apt-get") and shutil.which("dpkg-deb")):
        raise SetupError(f"There is no apt-get to fetch {name} with. {advice}")
    if not succeeds("apt-get", "download", name, cwd=folder):
        # A fresh image has no package lists, and only root may write the system's.
        (folder / "lists" / "partial").mkdir(parents=True)
        private = ["apt-get", "-o", f"Dir::State::Lists={folder / 'lists'}", "-o", f"Dir::Cache={folder}"]
        # One unreachable source need not matter, so only the download decides.
        update = subprocess.run([*private, "update"], capture_output=True, text=True)
        download = subprocess.run([*private, "download", name], cwd=folder, capture_output=True, text=True)
        if download.returncode:
            raise SetupError(f"apt-get could not fetch {name}:\n{update.stderr}{download.stderr}{advice}")
    if not succeeds("dpkg-deb", "--extract", next(folder.glob("*.deb")), folder / "files"):
        raise SetupError(f"{name} could not be unpacked. {advice}")
    return folder / "files"


def setup() -> int:
    # The checkout's place counts too, since a virtual environment cannot be moved.
    wanted = hashlib.sha256(LOCK.read_bytes() + bytes(ROOT)).hexdigest()
    if PYTHON.exists() and STAMP.exists() and STAMP.read_text() == wanted:
        return 0
    ensure_pip()
    say("Installing Proofpod and its dependencies into .venv (once)")
    pip_install("--requirement", LOCK)
    pip_install("--no-build-isolation", "--editable", ".[dev]")
    STAMP.write_text(wanted)
    return 0


def lock() -> int:
    import tomllib

    settings = tomllib.loads((ROOT / "pyproject.toml").read_text())
    project = settings["project"]
    # Hatchling asks for `editables` only once it builds, so pyproject.toml does not name it.
    build = [*settings["build-system"]["requires"], "editables"]
    wanted = [*project["dependencies"], *project["optional-dependencies"]["dev"], *build]
    ensure_pip()
    with tempfile.TemporaryDirectory() as folder:
        report = Path(folder, "report.json")
        pip_install("--dry-run", "--ignore-installed", "--report", report, *wanted)
        packages = [entry["metadata"] for entry in json.loads(report.read_bytes())["install"]]
    pins = sorted(f"{re.sub(r'[-_.]+', '-', entry['name']).lower()}=={entry['version']}\n" for entry in packages)
    LOCK.write_text("# Written by `python3 scripts/run.py lock`.\n" + "".join(pins))
    return 0


def demo() -> int:
    """A verdict of `fail` is a verification that worked, so what counts is the signed manifest."""
    setup()
    unsigned = []
    for name, arguments in DEMO.items():
        out = Path("proofpod-results", name)
        manifest = ROOT / out / "manifest.json"
        manifest.unlink(missing_ok=True)
        say(f"\n$ proofpod verify --out {out} {' '.join(arguments)}")
        code = subprocess.run([PYTHON, "-m", "proofpod.cli", "verify", "--out", out, *arguments], cwd=ROOT).returncode
        if code not in (0, 1) or not manifest.exists():
            unsigned.append(name)
    if unsigned:
        say(f"\nNo manifest was signed for {' or '.join(unsigned)}. Run .venv/bin/proofpod doctor.")
        return 1
    say("\nBoth servers were verified. To check a signed manifest as its reader would:")
    say("  .venv/bin/proofpod key > proofpod-results/issuer.pem")
    say(f"  .venv/bin/proofpod check proofpod-results/{next(iter(DEMO))} --key proofpod-results/issuer.pem")
    return 0


def test(arguments: list[str]) -> int:
    setup()
    os.chdir(ROOT)
    os.execv(PYTHON, [str(PYTHON), "-m", "pytest", "-n", "2", "--dist", "loadgroup", *arguments])


def main(arguments: list[str]) -> int:
    commands = {"demo": demo, "setup": setup, "lock": lock}
    try:
        if sys.version_info < (3, 11):  # noqa: UP036 (this file is what an older Python meets first)
            raise SetupError(f"Proofpod needs Python 3.11 or later, and this is {sys.version.split()[0]}.")
        if arguments[:1] == ["test"]:
            return test(arguments[1:])
        if len(arguments) == 1 and arguments[0] in commands:
            return commands[arguments[0]]()
    except (SetupError, OSError) as error:
        say(f"Error: {error}")
        return OUR_FAULT
    except KeyboardInterrupt:
        return INTERRUPTED
    say(__doc__)
    return 0 if arguments in (["-h"], ["--help"]) else USAGE


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
