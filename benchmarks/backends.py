"""Times a warm `verify` of the filesystem server on each backend, as a ratio to the local one's.

    python benchmarks/backends.py [--rounds N]

It needs DOCKER_HOST, KUBECONFIG and the images in the cluster. Run it on an idle machine.
"""

import argparse
import json
import statistics
import subprocess
import sys
import tempfile
import time
from pathlib import Path

MAX_RATIO = {"docker": 2, "kubernetes": 4}
RELEASES = json.loads(Path(__file__).with_name("releases.json").read_text())
FILESYSTEM = next(each for each in RELEASES["controls"] if each["id"] == "filesystem")
PROOFPOD = [sys.executable, "-m", "proofpod.cli"]


def seconds_on(backend):
    with tempfile.TemporaryDirectory() as folder:
        profile = Path(folder, "profile.json")
        profile.write_text(json.dumps(FILESYSTEM["profile"]))
        command = [*PROOFPOD, "verify", FILESYSTEM["subject"], "--backend", backend, "--seed", "1"]
        command += ["--as-of", FILESYSTEM["as_of"]]
        began = time.perf_counter()
        ran = subprocess.run([*command, "--profile", profile], capture_output=True, text=True, cwd=folder)
        seconds = time.perf_counter() - began
    if ran.returncode:
        raise SystemExit(f"It did not pass on {backend}:\n{ran.stdout}{ran.stderr[-2000:]}")
    return seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rounds", type=int, default=3, choices=range(1, 100), metavar="N")
    rounds = parser.parse_args().rounds
    # These warm the cache, which also serves a cluster with no way out, and build the images.
    seconds_on("local")
    subprocess.run([*PROOFPOD, "images"], check=True, stdout=subprocess.DEVNULL)
    times = {backend: [] for backend in ("local", *MAX_RATIO)}
    for _ in range(rounds):
        for backend, taken in times.items():
            taken.append(seconds_on(backend))
    ratios = {backend: statistics.median(taken) / statistics.median(times["local"]) for backend, taken in times.items()}
    for backend, taken in times.items():
        against = f"; median {ratios[backend]:.2f} times local, aim {MAX_RATIO[backend]}" if backend != "local" else ""
        print(f"{backend}: {', '.join(f'{each:.1f}' for each in taken)} s{against}")
    return all(ratios[backend] <= aim for backend, aim in MAX_RATIO.items())


if __name__ == "__main__":
    sys.exit(not main())
