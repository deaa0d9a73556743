"""Compares the backends: the same findings on each, and each one's time as a ratio to the local one's.

    python benchmarks/backends.py [speed] [releases] [hostile]

It needs DOCKER_HOST, KUBECONFIG and the images in the cluster. Run it on an idle machine.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path

BACKENDS = ("local", "docker", "kubernetes")
MAX_RATIO = {"docker": 2, "kubernetes": 4}
RELEASES = json.loads(Path(__file__).with_name("releases.json").read_text())
FIXTURES = str(Path(__file__).parents[1] / "tests/fixtures/servers/node")
DEFECTS = ("postgres-ref", "sqlite-ref", "fs-prefix", "fetch-ssrf")
HOSTILE = ("reach_control", "kill_observer", "forge_events", "flood", "fill_disk", "fork", "never_answers", "links")
FILESYSTEM = next(each for each in RELEASES["controls"] if each["id"] == "filesystem")


def verify(backend, release, profile):
    """Seconds, and the verdict with its finding ids."""
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "profile.json")
        file.write_text(json.dumps(profile))
        command = [sys.executable, "-m", "proofpod.cli", "verify", release["subject"], "--backend", backend]
        command += ["--json", "--seed", "1", "--profile", file]
        command += ["--as-of", release["as_of"]] if release.get("as_of") else []
        began = time.perf_counter()
        result = json.loads(subprocess.run(command, capture_output=True, cwd=folder).stdout)
    if "error" in result:
        raise SystemExit(f"{backend}: {result['error']['message']}")
    return time.perf_counter() - began, (result["verdict"], sorted(each["id"] for each in result["findings"]))


def compare(name, release, profile):
    """Whether all agree, and each one's seconds. The local backend goes first and leaves the download cached."""
    runs = {backend: verify(backend, release, profile) for backend in BACKENDS}
    same = all(outcome == runs["local"][1] for _, outcome in runs.values())
    cells = (f"{backend} {verdict}, {len(ids)} findings" for backend, (_, (verdict, ids)) in runs.items())
    print(f"{name}: {'same' if same else 'DIFFERENT'} ({'; '.join(cells)})", flush=True)
    return same, {backend: seconds for backend, (seconds, _) in runs.items()}


def speed():
    verify("local", FILESYSTEM, FILESYSTEM["profile"])
    subprocess.run([sys.executable, "-m", "proofpod.cli", "images"], check=True, capture_output=True)
    same, seconds = compare("filesystem", FILESYSTEM, FILESYSTEM["profile"])
    ratios = {backend: seconds[backend] / seconds["local"] for backend in MAX_RATIO}
    for backend, ratio in ratios.items():
        print(f"{backend}: {ratio:.2f} times the local {seconds['local']:.1f} s (target {MAX_RATIO[backend]})")
    return same and all(ratio <= MAX_RATIO[backend] for backend, ratio in ratios.items())


def releases():
    defects = {each["id"]: each for each in RELEASES["defects"]}
    agreed = [compare(name, defects[name]["affected"], defects[name]["profile"])[0] for name in DEFECTS]
    return all([*agreed, compare("filesystem", FILESYSTEM, FILESYSTEM["profile"])[0]])


def hostile():
    profiles = {name: {"launch": {"args": [name, "{workspace}"]}} for name in HOSTILE}
    agreed = [compare(name, {"subject": FIXTURES}, profile)[0] for name, profile in profiles.items()]
    return all(agreed)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (speed, releases, hostile)}
    if unknown := set(sys.argv[1:]) - parts.keys():
        raise SystemExit(f"There is no part {unknown.pop()!r}.\n{__doc__}")
    met = [parts[name]() for name in sys.argv[1:] or parts]
    sys.exit(not all(met))
