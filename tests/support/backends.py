"""The three backends. Docker needs DOCKER_HOST, and Kubernetes needs KUBECONFIG and the images (docs/backends.md)."""

import os
import time
from functools import cache

import pytest

from proofpod.sandboxes.choice import choose_backend

NEEDS = {"docker": "DOCKER_HOST", "kubernetes": "KUBECONFIG"}
HOLDER = """
import sys
from proofpod.sandboxes.choice import choose_backend
from tests.support.pods import open_pod
backend = choose_backend(sys.argv[1])
with open_pod(backend) as pod:
    pod.start(era="legacy")
    pod.call("import subprocess; subprocess.Popen(['sleep', '120'], start_new_session=True)")
    print("running", getattr(backend, "run", ""), flush=True)
    pod.call("import time; time.sleep(120)")
"""


def require(name):
    if name in NEEDS and not os.environ.get(NEEDS[name]):
        stop = pytest.fail if os.environ.get("PROOFPOD_REQUIRE_BACKENDS") == "1" else pytest.skip
        stop(f"The {name} backend needs {NEEDS[name]}.")


@cache
def named_backend(name):
    require(name)
    return choose_backend(name)


def eventually(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition() and time.monotonic() < deadline:
        time.sleep(0.2)
    return condition()
