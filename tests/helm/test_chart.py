"""What the chart renders. benchmarks/cluster_trial.py installs it."""

import base64
import json
import subprocess
from functools import cache
from pathlib import Path

import pytest
import yaml
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from proofpod.manifests.keys import signing_key
from proofpod.sandboxes import toolchain
from proofpod.sandboxes.containers import plan
from proofpod.sandboxes.kubernetes.settings import from_environment
from proofpod.service.settings import load_settings

CHART = Path(__file__).parents[2] / "helm/proofpod"
IMAGES = {name: f"registry.example.com/team/{name}:1" for name in ("service", "witness", "subject", "postgres")}
VALUES = {
    "trial": {},
    "production": {
        "signingKey": {"existingSecret": "own-signing-key"},
        "database": {"existingSecret": "own-database", "caSecret": "own-authority"},
        "temporal": {"address": "temporal.example.com:7233", "tls": True, "apiKeySecret": "own-temporal"},
        "blobs": {"url": "s3://evidence/proofpod", "existingSecret": "own-bucket"},
        "worker": {"slots": 5, "autoscaling": {"enabled": True, "maxReplicas": 20}},
        "sandboxes": {"nodeSelector": {"pool": "sandboxes"}, "tolerations": [{"key": "sandboxes"}]},
        "imagePullSecrets": ["own-registry"],
        "ingress": {"enabled": True, "host": "proofpod.example.com", "tlsSecret": "own-certificate"},
        "oidc": {"issuer": "https://id.example.com", "existingSecret": "own-sign-in"},
        "settings": {"MAX_UPLOAD_BYTES": 1 << 30, "REVIEW_FAILURES": True},
    },
}
both = pytest.mark.parametrize("kind", VALUES)


def helm(*arguments, values):
    program = toolchain.ensure("helm").folder / "bin/helm"
    command = [program, *arguments, CHART, "--namespace=main", "--kube-version=1.34.0", "--values=-"]
    return subprocess.run(command, input=json.dumps({"images": IMAGES, **values}), capture_output=True, text=True)


@cache
def rendered(kind):
    done = helm("template", "pp", values=VALUES[kind])
    assert done.returncode == 0, done.stderr
    return {(each["kind"], each["metadata"]["name"]): each for each in yaml.safe_load_all(done.stdout) if each}


def pods(kind):
    """Each pod's specification, by its component."""
    found = {}
    for each in rendered(kind).values():
        spec = each.get("spec", {})
        spec = spec.get("jobTemplate", each).get("spec", {})
        spec = spec.get("template", each).get("spec", {})
        if "containers" in spec:
            found[each["metadata"]["name"].removeprefix("pp-")] = spec
    return found


def holders(kind, text):
    return {name for name, spec in pods(kind).items() if text in json.dumps(spec)}


@both
def test_it_lints(kind):
    done = helm("lint", "--strict", values=VALUES[kind])
    assert done.returncode == 0, done.stdout


@both
def test_only_the_signer_mounts_the_key(kind):
    assert holders(kind, "signing-key") == {"signer"}


def test_only_the_api_holds_the_sign_ins_secret():
    assert holders("production", "own-sign-in") == holders("production", "id.example.com") == {"api"}


def test_a_worker_has_no_database():
    assert (
        holders("production", "own-database") == holders("production", "own-authority") == {"api", "signer", "migrate"}
    )
    assert holders("trial", "PGPASSWORD") == {"api", "signer", "migrate", "postgres"}


def test_all_that_reach_temporal_have_its_authority():
    done = helm("template", "pp", values={"temporal": {"address": "temporal:7233", "caSecret": "own-authority"}})
    roles = [
        each["spec"]["template"]["spec"] for each in yaml.safe_load_all(done.stdout) if each["kind"] == "Deployment"
    ]
    assert len(roles) == 3
    for spec in roles:
        (volume,) = (each for each in spec["volumes"] if each.get("secret") == {"secretName": "own-authority"})
        (container,) = spec["containers"]
        (mount,) = (each for each in container["volumeMounts"] if each["name"] == volume["name"])
        assert {"name": "PROOFPOD_TEMPORAL_CA_FILE", "value": f"{mount['mountPath']}/ca.crt"} in container["env"]


def test_only_the_worker_reaches_the_cluster_and_only_its_sandboxes():
    objects = rendered("trial")
    with_token = {name: spec for name, spec in pods("trial").items() if spec["automountServiceAccountToken"]}
    assert with_token.keys() == {"worker", "sweep", "test"}
    assert {spec["serviceAccountName"] for spec in with_token.values()} == {"pp-worker"}
    grants = [each for (kind, _), each in objects.items() if "Role" in kind]
    assert [each["metadata"].get("namespace") for each in grants] == ["pp-sandboxes"] * 2
    assert [rule["resources"] for rule in objects["Role", "pp-worker"]["rules"]] == [["pods"], ["pods/exec"]]


@both
def test_every_pod_of_the_service_is_restricted(kind):
    for spec in pods(kind).values():
        assert spec["securityContext"]["runAsNonRoot"]
        for container in [*spec["containers"], *spec.get("initContainers", [])]:
            assert container["securityContext"] == {
                "allowPrivilegeEscalation": False,
                "readOnlyRootFilesystem": True,
                "capabilities": {"drop": ["ALL"]},
            }


def test_a_key_that_the_chart_makes_is_usable_and_kept(monkeypatch):
    secret = rendered("trial")["Secret", "pp-signing-key"]
    monkeypatch.setenv("PROOFPOD_SIGNING_KEY", base64.b64decode(secret["data"]["key.pem"]).decode())
    assert isinstance(signing_key(), Ed25519PrivateKey)
    assert secret["immutable"] and secret["metadata"]["annotations"]["helm.sh/resource-policy"] == "keep"


def test_production_brings_no_state_and_migrates_first():
    objects = rendered("production")
    assert not {kind for kind, _ in objects} & {"StatefulSet", "PersistentVolumeClaim"}
    assert objects["Job", "pp-migrate"]["metadata"]["annotations"]["helm.sh/hook"] == "pre-install,pre-upgrade"


def test_the_quota_grows_with_the_workers():
    objects = rendered("production")
    assert "replicas" not in objects["Deployment", "pp-worker"]["spec"]
    assert int(objects["ResourceQuota", "pp-sandboxes"]["spec"]["hard"]["pods"]) >= 2 * 20 * 5


def test_the_worker_reads_the_values_as_they_were_meant(monkeypatch):
    for variable in pods("production")["worker"]["containers"][0]["env"]:
        monkeypatch.setenv(variable["name"], variable.get("value", "from a secret"))
    service, sandboxes = load_settings(), from_environment()
    assert (service.max_upload_bytes, service.review_failures, service.worker_slots) == (1 << 30, True, 5)
    assert service.temporal_tls and service.temporal_api_key
    assert service.public_url == "https://proofpod.example.com"
    assert (sandboxes.namespace, sandboxes.node_selector) == ("pp-sandboxes", {"pool": "sandboxes"})
    assert (sandboxes.tolerations, sandboxes.image_pull_secrets) == ([{"key": "sandboxes"}], ["own-registry"])


def test_the_admission_policy_names_every_capability_that_pods_need():
    policy = json.dumps(rendered("trial")["ValidatingAdmissionPolicy", "pp-sandboxes"])
    needed = {*plan._WITNESS_CAPABILITIES, *plan._LAUNCHER_CAPABILITIES, *plan._DOWNLOAD_CAPABILITIES}
    assert [name for name in needed if f"'{name}'" not in policy] == []


@pytest.mark.parametrize(
    ("values", "said"),
    [
        ({"images": {}}, "images.service is missing|images.postgres is missing"),
        ({"workers": {"replicas": 2}}, "workers"),
        ({"worker": {"slots": 0}}, "slots"),
        ({"blobs": {"url": "gs://bucket"}}, "gs://bucket"),
        ({"settings": {"SIGNING_KEY": "for every role"}}, "SIGNING_KEY"),
        ({"sandboxes": {"namespace": "main"}}, "must not be the release's"),
        ({"ingress": {"enabled": True}}, "ingress.host is missing"),
    ],
)
def test_bad_values_are_refused_by_name(values, said):
    done = helm("template", "pp", values=values)
    assert done.returncode != 0
    assert any(words in done.stderr for words in said.split("|")), done.stderr


def test_compose_keeps_the_key_and_the_engine_apart():
    services = yaml.safe_load((CHART.parent / "compose.yaml").read_text())["services"]
    assert {name for name, each in services.items() if "key:/key" in each["volumes"]} == {"volumes", "signer"}
    assert {name for name, each in services.items() if "docker.sock" in str(each)} == {"worker"}
    assert "PGPASSWORD" not in services["worker"]["environment"]


def test_a_workers_cache_is_trimmed_well_before_its_volume_is_full():
    worker = pods("trial")["worker"]
    assert {"name": "PROOFPOD_CACHE_GIB", "value": "10"} in worker["containers"][0]["env"]
    assert {"name": "cache", "emptyDir": {"sizeLimit": "20Gi"}} in worker["volumes"]
