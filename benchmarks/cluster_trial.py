"""Installs the chart on a real cluster, and follows orders through it.

    python benchmarks/cluster_trial.py [trial] [production] \\
        --images "$(proofpod images --json service witness subject postgres)"

`trial` uses the chart's own PostgreSQL and Temporal, through an upgrade, a deleted pod and a killed worker.
`production` uses existing ones and a bucket, through a key rotation. Both need KUBECONFIG, kubectl, openssl, and those
images in the cluster. They make the namespaces proofpod-trial and proofpod-trial-sandboxes, and remove them. The
subject needs no registry.
"""

import argparse
import json
import os
import subprocess
import time

import cluster
from cluster import NAME, SANDBOXES, create, emptied, helm, kubectl, output, pods_of, running_seeds, steps_of
from existing import start_existing
from installation import PROOFPOD, ask, checks, ended, eventually, fresh_server, place, report, run_parts

from proofpod.sandboxes.containers import labels

# Small enough for one node with two cores.
_FEW = {"replicas": 1, "resources": {"requests": {"cpu": "50m"}}}
SMALL = {"api": _FEW, "worker": _FEW, "signer": _FEW, "sandboxes": {"cpuRequest": "20m"}}


def trial(arguments):
    with cluster.release() as release:
        if arguments.host_volumes:
            cluster.provide_volumes(release.folder)
        install(release, {**SMALL, "images": arguments.images})
        steps = (first_order, keyless_pods, self_test, upgrade, lost_pod, lost_worker)
        met = [step(release) for step in steps]
    return all(met)


def production(arguments):
    with cluster.release() as release:
        values = {
            **SMALL,
            **start_existing(release.folder, arguments.images),
            "images": arguments.images,
            "signingKey": {"existingSecret": new_signing_key(1)},
            "api": {**_FEW, "replicas": 2},
            "signer": {**_FEW, "replicas": 2},
            "worker": {**_FEW, "replicas": 2, "autoscaling": {"enabled": True, "maxReplicas": 2}},
            "ingress": {"enabled": True, "host": "proofpod.example.com"},
        }
        install(release, values)
        met = [step(release) for step in (first_order, self_test, rotation)]
    return all(met)


def install(release, values):
    began = time.monotonic()
    release.install(values)
    print(f"       installed in {time.monotonic() - began:.0f} s", flush=True)
    (release.folder / "issuer.pem").write_text(ask(release.api, "GET", "/v1/log/key").text)


def new_signing_key(number):
    create(
        "Secret", f"signing-key-{number}", stringData={"key.pem": output("openssl", "genpkey", "-algorithm=ed25519")}
    )
    return f"signing-key-{number}"


def finishes(release, what, order_id):
    order = ended(release.api, order_id)
    right = order["state"] == "completed" and order["verdict"] != "fail"
    accepted, said = checks(release.api, order_id, release.folder) if right else (False, str(order))
    if not accepted:
        print(said)
    return report(f"{what}: {order['verdict']}, the manifest checks, no pod is left", accepted and emptied())


def started_again(release, what, running):
    later = {step for name, step in steps_of(release.sandboxes_seen()).items() if name not in running}
    count = len(later & set(running.values()))
    return report(f"{what} cut {count} of the seeds short, and they ran again in new pods", count)


def first_order(release):
    """As the chart's notes say to."""
    archive, began = release.folder / "notes.tgz", time.monotonic()
    archive.write_bytes(fresh_server())
    service = {"PROOFPOD_SERVICE": str(release.api.base_url), "PROOFPOD_API_KEY": release.key}
    order = ["submit", archive, "--tier=sprint", "--json", f"--out={release.folder / 'result'}", "--", "{workspace}"]
    release.first_order = json.loads(output(*PROOFPOD, *order, env={**os.environ, **service}))["id"]
    what = f"an upload took {time.monotonic() - began:.0f} s and {len(release.sandboxes_seen())} pods"
    return finishes(release, what, release.first_order)


def keyless_pods(release):
    seen = release.sandboxes_seen()
    downloads = [each for each in seen if each["metadata"]["labels"][labels.ROLE] == "download"]
    bare = all(
        not spec["automountServiceAccountToken"]
        and all("emptyDir" in volume for volume in spec.get("volumes", []))
        and not any({"env", "envFrom"} & container.keys() for container in spec["containers"])
        for spec in (each["spec"] for each in seen)
    )
    held = kubectl("get", "secrets", "--output=name", namespace=SANDBOXES)
    said = f"{len(downloads)} download ran in a pod; no pod there has a token, a variable or a Secret"
    return report(said, downloads and bare and not held)


def self_test(release):
    said = helm("test", NAME, "--logs", "--timeout=5m")
    return report("helm test", "A pod was sealed" in said and emptied())


def upgrade(release):
    order_id = place(release.api, fresh_server(milliseconds=1000))
    running = running_seeds()
    release.upgrade("settings.POLL_SECONDS=901")
    finished = finishes(release, "upgraded, with the key from before", order_id)
    return started_again(release, "the upgrade", running) and finished


def lost_pod(release):
    order_id = place(release.api, fresh_server(milliseconds=200))
    running = running_seeds()
    kubectl("delete", "pod", next(iter(running)), "--wait=false", namespace=SANDBOXES)
    finished = finishes(release, "a sandbox pod was deleted", order_id)
    return started_again(release, "the deletion", running) and finished


def lost_worker(release):
    order_id = place(release.api, fresh_server(milliseconds=200))
    running = running_seeds()
    # A container's first process ignores a SIGKILL from inside, but not the kernel's for a spent limit.
    kill = "import resource; resource.prlimit(1, resource.RLIMIT_CPU, (1, 1))"
    subprocess.run(["kubectl", "-n", NAME, "exec", f"deployment/{NAME}-worker", "--", "python", "-c", kill])
    eventually(lambda: pods_of("worker")[0]["status"]["containerStatuses"][0]["restartCount"], "the worker's death", 60)
    finished = finishes(release, "its worker got SIGKILL", order_id)
    return started_again(release, "the kill", running) and finished


def rotation(release):
    """As the operations page says to."""
    release.upgrade(f"signingKey.existingSecret={new_signing_key(2)}")
    key = ask(release.api, "GET", "/v1/log/key").text
    (release.folder / "issuer-2.pem").write_text(key)
    met = [
        report("the key was rotated", key != (release.folder / "issuer.pem").read_text()),
        finishes(release, "an order under the new key", place(release.api, fresh_server())),
        finishes(release, "the order from before", release.first_order),
    ]
    return all(met)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--images", type=json.loads, required=True)
    parser.add_argument("--host-volumes", action="store_true", help=cluster.provide_volumes.__doc__)
    run_parts((trial, production), parser.parse_args())
