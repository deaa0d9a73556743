"""A release of the chart on a real cluster, in namespaces of its own."""

import base64
import json
import subprocess
import tempfile
import time
from contextlib import contextmanager
from pathlib import Path

from installation import Process, api_client, eventually, free_port

from proofpod.sandboxes import toolchain
from proofpod.sandboxes.containers import labels

NAME = "proofpod-trial"
SANDBOXES = f"{NAME}-sandboxes"
CHART = Path(__file__).parents[1] / "helm/proofpod"
VOLUMES = ("postgres", "temporal", "blobs")
SEEDS = 3


def output(*command, **streams):
    done = subprocess.run(command, capture_output=True, text=True, **streams)
    if done.returncode:
        raise SystemExit(f"{' '.join(map(str, command))}\n{done.stdout}{done.stderr}")
    return done.stdout


def kubectl(*arguments, namespace=NAME, **streams):
    return output("kubectl", f"--namespace={namespace}", *arguments, **streams)


def helm(*arguments, **streams):
    return output(toolchain.ensure("helm").folder / "bin/helm", f"--namespace={NAME}", *arguments, **streams)


def create(kind, name, **fields):
    made = {"apiVersion": "v1", "kind": kind, "metadata": {"name": name, "labels": {"name": name}}, **fields}
    kubectl("create", "--filename=-", input=json.dumps(made))


def pods(*options, namespace=NAME):
    return json.loads(kubectl("get", "pods", "--output=json", *options, namespace=namespace))["items"]


def pods_of(component):
    return pods(f"--selector=app.kubernetes.io/component={component}")


def steps_of(sandboxes):
    """By each pod's name, the label that all attempts at its step share."""
    return {each["metadata"]["name"]: each["metadata"]["labels"][labels.RUN] for each in sandboxes}


def running_seeds():
    """Waits until the pods of one order's seeds all run."""

    def look():
        running = pods("--field-selector=status.phase=Running", namespace=SANDBOXES)
        found = steps_of(each for each in running if "deletionTimestamp" not in each["metadata"])
        time.sleep(0.5)
        return len(set(found.values())) == SEEDS and found

    return eventually(look, "the seeds' pods", 400)


def emptied():
    deadline = time.monotonic() + 60
    while (left := pods(namespace=SANDBOXES)) and time.monotonic() < deadline:
        time.sleep(1)
    return not left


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
        create("PersistentVolume", f"{NAME}-{name}", spec=spec)


class Release:
    def __init__(self, folder):
        self.folder, self._helpers = folder, {}

    def install(self, values):
        helm("install", NAME, CHART, "--values=-", "--wait", "--timeout=5m", input=json.dumps(values))
        self._keep("sandboxes", f"--namespace={SANDBOXES}", "get", "pods", "--watch", '--output=jsonpath={@}{"\\n"}')
        self._connect()

    def upgrade(self, setting):
        """Returns once every pod that it replaces is gone."""
        helm("upgrade", NAME, CHART, "--reuse-values", f"--set={setting}", "--wait", "--timeout=5m")
        eventually(lambda: not any("deletionTimestamp" in each["metadata"] for each in pods()), "old pods to end")
        self._connect()

    def sandboxes_seen(self):
        lines = self._helpers["sandboxes"].log.read_text().split("\n")[:-1]
        return list({each["metadata"]["name"]: each for each in map(json.loads, lines)}.values())

    def close(self):
        for helper in self._helpers.values():
            helper.stop()

    def _connect(self):
        """A forward ends with the pod that it leads to."""
        port = free_port()
        self._keep("forward", f"--namespace={NAME}", "port-forward", f"service/{NAME}-api", f"{port}:8400")
        key = kubectl("get", "secret", f"{NAME}-admin-key", "--output=jsonpath={.data.admin-key}")
        self.key = base64.b64decode(key).decode()
        self.api = api_client(f"http://127.0.0.1:{port}", self.key)

    def _keep(self, name, *arguments):
        if name in self._helpers:
            self._helpers[name].stop()
        self._helpers[name] = Process(name, ["kubectl", *arguments], self.folder)


@contextmanager
def release():
    """Not yet installed. Its namespace is held at the Pod Security level `restricted`."""
    kubectl("create", "namespace", NAME)
    with tempfile.TemporaryDirectory(prefix=f"{NAME}-", ignore_cleanup_errors=True) as folder:
        made = Release(Path(folder))
        try:
            kubectl("label", "namespace", NAME, "pod-security.kubernetes.io/enforce=restricted")
            yield made
        except BaseException:
            print(kubectl("get", "pods"))
            subprocess.run(
                ["kubectl", f"--namespace={NAME}", "logs", "--selector=!none", "--all-containers", "--prefix"]
            )
            raise
        finally:
            made.close()
            helm("uninstall", NAME, "--ignore-not-found")
            kubectl("delete", "namespace", NAME, SANDBOXES, "--ignore-not-found")
            kubectl("delete", "persistentvolume", *(f"{NAME}-{name}" for name in VOLUMES), "--ignore-not-found")
