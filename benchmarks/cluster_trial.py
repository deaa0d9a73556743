"""Installs the chart on a real cluster and follows orders through it, an upgrade, a deleted pod and a killed worker.

    python benchmarks/cluster_trial.py --images "$(proofpod images --json service witness subject postgres)"

It needs KUBECONFIG, kubectl, and those images in the cluster. It makes the namespaces proofpod-trial and
proofpod-trial-sandboxes, and removes them at the end. The subject needs no registry.
"""

import argparse
import base64
import json
import signal
import subprocess
import sys
import tempfile
import time
from pathlib import Path

from installation import Process, api_client, ask, checks, ended, eventually, free_port, fresh_server, place, report

from proofpod.sandboxes import toolchain

NAME = "proofpod-trial"
SANDBOXES = f"{NAME}-sandboxes"
CHART = Path(__file__).parents[1] / "helm/proofpod"
VOLUMES = ("postgres", "temporal", "blobs")


def output(*command, text=None):
    done = subprocess.run(command, input=text, capture_output=True, text=True)
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))}\n{done.stdout}{done.stderr}")
    return done.stdout


def kubectl(*arguments, namespace=NAME, text=None):
    return output("kubectl", f"--namespace={namespace}", *arguments, text=text)


def helm(*arguments, values=None):
    program = toolchain.ensure("helm").folder / "bin/helm"
    return output(program, f"--namespace={NAME}", *arguments, text=values and json.dumps(values))


def deploy(values):
    helm("upgrade", "--install", NAME, CHART, "--values=-", "--wait", "--timeout=10m", values=values)


def sandboxes():
    return kubectl("get", "pods", "--output=name", namespace=SANDBOXES).split()


def running_sandbox():
    """A pod with a witness, which a download or a trial of the images lacks."""
    query = "jsonpath={.items[?(@.spec.containers[0].name=='witness')].metadata.name}"
    options = ("get", "pods", "--field-selector=status.phase=Running", f"--output={query}")
    return eventually(lambda: kubectl(*options, namespace=SANDBOXES).split(), "a sandbox pod", 300)[0]


def emptied():
    deadline = time.monotonic() + 60
    while sandboxes() and time.monotonic() < deadline:
        time.sleep(1)
    return not sandboxes()


def provide_volumes(folder):
    """For a cluster with no storage class, whose one node is this machine."""
    for name in VOLUMES:
        (folder / name).mkdir()
        (folder / name).chmod(0o777)
        spec = {
            "capacity": {"storage": "20Gi"},
            "accessModes": ["ReadWriteOnce"],
            "hostPath": {"path": str(folder / name)},
            "claimRef": {"namespace": NAME, "name": f"{NAME}-{name}"},
        }
        volume = {"apiVersion": "v1", "kind": "PersistentVolume", "metadata": {"name": f"{NAME}-{name}"}, "spec": spec}
        kubectl("create", "--filename=-", text=json.dumps(volume))


class Trial:
    def __init__(self, folder, values):
        self.folder, self.values, self.forward = folder, values, None

    def connect(self):
        """A forward ends with the pod that it leads to."""
        self.disconnect()
        port = free_port()
        self.forward = Process(
            "forward", ["kubectl", "-n", NAME, "port-forward", f"service/{NAME}-api", f"{port}:8400"], self.folder
        )
        key = kubectl("get", "secret", f"{NAME}-admin-key", "--output=jsonpath={.data.admin-key}")
        self.api = api_client(f"http://127.0.0.1:{port}", base64.b64decode(key).decode())

    def disconnect(self):
        if self.forward:
            self.forward.stop()

    def finishes(self, what, order_id):
        order = ended(self.api, order_id)
        right = order["state"] == "completed" and order["verdict"] != "fail"
        accepted, said = checks(self.api, order_id, self.folder) if right else (False, str(order))
        if not accepted:
            print(said)
        return report(f"{what}: {order['verdict']}, the manifest checks, no pod is left", accepted and emptied())

    def first_order(self):
        began = time.monotonic()
        deploy(self.values)
        print(f"       installed in {time.monotonic() - began:.0f} s", flush=True)
        self.connect()
        (self.folder / "issuer.pem").write_text(ask(self.api, "GET", "/v1/log/key").text)
        order_id = place(self.api, fresh_server())
        return self.finishes(f"an upload ran in {running_sandbox()}", order_id)

    def upgrade(self):
        order_id = place(self.api, fresh_server())
        running_sandbox()
        # No order ends without a signer, so this one is in flight however long the upgrade takes.
        deploy({**self.values, "settings": {"POLL_SECONDS": 901}, "signer": {**self.values["signer"], "replicas": 0}})
        self.connect()
        state = ask(self.api, "GET", f"/v1/verifications/{order_id}").json()["state"]
        deploy({**self.values, "settings": {"POLL_SECONDS": 901}})
        return report(
            f"the order was {state} after its worker and API were replaced", state == "running"
        ) & self.finishes("upgraded, with the key from before", order_id)

    def lost_pod(self):
        order_id = place(self.api, fresh_server())
        kubectl("delete", "pod", running_sandbox(), "--wait=false", namespace=SANDBOXES)
        return self.finishes("its sandbox pod was deleted", order_id)

    def lost_worker(self):
        order_id = place(self.api, fresh_server())
        running_sandbox()
        # A container's first process ignores a SIGKILL from inside, but not the kernel's for a spent limit.
        kill = "import resource; resource.prlimit(1, resource.RLIMIT_CPU, (1, 1))"
        subprocess.run(["kubectl", "-n", NAME, "exec", f"deployment/{NAME}-worker", "--", "python", "-c", kill])
        restarts = ("get", "pods", "-l", "app.kubernetes.io/component=worker", "-o", "jsonpath={..restartCount}")
        eventually(lambda: "1" in kubectl(*restarts).split(), "the worker's death", 60)
        return self.finishes("its worker got SIGKILL", order_id)

    def self_test(self):
        helm("test", NAME, "--timeout=5m")
        return report("helm test", emptied())


def remove():
    helm("uninstall", NAME, "--ignore-not-found")
    kubectl("delete", "namespace", NAME, SANDBOXES, "--ignore-not-found")
    kubectl("delete", "persistentvolume", *(f"{NAME}-{name}" for name in VOLUMES), "--ignore-not-found")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--images", type=json.loads, required=True)
    parser.add_argument("--host-volumes", action="store_true", help=provide_volumes.__doc__)
    arguments = parser.parse_args()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    # Small enough for one node with two cores.
    small = {"replicas": 1, "resources": {"requests": {"cpu": "50m"}}}
    values = {
        "images": arguments.images,
        "api": small,
        "worker": small,
        "signer": small,
        "sandboxes": {"cpuRequest": "20m"},
    }
    kubectl("create", "namespace", NAME)
    with tempfile.TemporaryDirectory(prefix=f"{NAME}-", ignore_cleanup_errors=True) as folder:
        trial = Trial(Path(folder), values)
        try:
            kubectl("label", "namespace", NAME, "pod-security.kubernetes.io/enforce=restricted")
            if arguments.host_volumes:
                provide_volumes(trial.folder)
            met = [
                step()
                for step in (trial.first_order, trial.upgrade, trial.self_test, trial.lost_pod, trial.lost_worker)
            ]
        finally:
            trial.disconnect()
            remove()
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
