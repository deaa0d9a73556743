"""Solves and installs conda-forge packages. It imports nothing of ours, because image builds run it alone.

As a script it installs each component that a folder describes, by its lock for this platform or else by its specs.
"""

import asyncio
import os
import re
import shutil
import sys
import tempfile
from pathlib import Path

import rattler
from rattler.package.build_string import BuildString


def solve(specs: str, cache: Path) -> str:
    """The text of a lock: each package's file and SHA-256."""
    records = asyncio.run(
        rattler.solve(
            [_channel()],
            specs.split(),
            gateway=rattler.Gateway(cache_dir=cache / "index"),
            virtual_packages=rattler.VirtualPackage.detect(),
        )
    )
    lines = (f"{record.subdir}/{record.file_name} {(record.sha256 or b'').hex()}\n" for record in records)
    return "".join(sorted(lines))


def install(lock: str, folder: Path, seen_at: str, cache: Path) -> None:
    asyncio.run(
        rattler.install(
            [_record(line) for line in lock.splitlines()],
            folder,
            cache_dir=cache / "packages",
            alternative_target_prefix=seen_at,
            execute_link_scripts=False,
            show_progress=False,
        )
    )
    (folder / "bin").mkdir(exist_ok=True)
    if (folder / "bin/bash").exists() and not (folder / "bin/sh").exists():
        (folder / "bin/sh").symlink_to("bash")


def drop_copied_packages(cache: Path) -> None:
    """An installed file is a link into the cache, unless a path in it was rewritten. Then its original only takes room.

    No install may be under way.
    """
    for package in (cache / "packages").glob("*/"):
        files = [path.lstat() for path in package.rglob("*") if not path.is_dir()]
        if 2 * sum(file.st_size for file in files if file.st_nlink == 1) > sum(file.st_size for file in files):
            shutil.rmtree(package, ignore_errors=True)


def channel_url() -> str:
    return rattler.Channel(_channel()).base_url.rstrip("/")


def _channel() -> str:
    return os.environ.get("PROOFPOD_CONDA_CHANNEL") or "conda-forge"


def _record(line: str) -> rattler.RepoDataRecord:
    location, sha256 = line.split()
    subdir, file_name = location.split("/")
    name, version, build = re.sub(r"\.(conda|tar\.bz2)$", "", file_name).rsplit("-", 2)
    channel = channel_url()
    package = rattler.PackageRecord(name, version, BuildString(build), 0, subdir, sha256=bytes.fromhex(sha256))
    return rattler.RepoDataRecord(package, file_name, f"{channel}/{location}", channel)


def _install_all(descriptions: Path, toolchain: Path) -> None:
    toolchain.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory() as cache:
        for specs in descriptions.glob("*.specs"):
            pinned = descriptions / f"{specs.stem}.{rattler.Platform.current()}.txt"
            lock = pinned.read_text() if pinned.exists() else solve(specs.read_text(), Path(cache))
            install(lock, toolchain / specs.stem, str(toolchain / specs.stem), Path(cache))
            (toolchain / specs.stem / "proofpod.lock").write_text(lock)


if __name__ == "__main__":
    _install_all(Path(sys.argv[1]), Path(sys.argv[2]))
    # Rattler's threads can crash an interpreter that is shutting down.
    os._exit(0)
