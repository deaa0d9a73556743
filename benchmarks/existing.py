"""What the production values point at, in one pod that is no part of the release.

PostgreSQL speaks TLS under a private authority, and the blob store is seaweedfs. Temporal's development server has
neither TLS nor sign-in, so a front gives it both.
"""

import secrets
import subprocess

import seaweedfs
from cluster import CHART, NAME, create, kubectl, output
from installation import eventually

HOST = "existing"
_PORTS = {"postgres": 5432, "temporal": 7443, "blobs": 8333}
_FRONT = """
const http2 = require("http2"), fs = require("fs");
const tls = { key: fs.readFileSync("/tls/tls.key"), cert: fs.readFileSync("/tls/tls.crt") };
let temporal;
http2.createSecureServer(tls).on("stream", (call, headers) => {
  call.on("error", () => {});
  if (headers.authorization !== `Bearer ${process.env.API_KEY}`)
    return call.respond({ "content-type": "application/grpc", "grpc-status": "16" }, { endStream: true });
  if (!temporal || temporal.closed || temporal.destroyed)
    temporal = http2.connect("http://127.0.0.1:7233").on("error", () => {});
  const onward = temporal.request({ ...headers, ":scheme": "http" }).on("error", () => call.destroy());
  let trailers = {};
  onward.on("trailers", (given) => (trailers = given)).on("response", (answer) => {
    if (call.destroyed) return;
    const endStream = "grpc-status" in answer;
    call.respond(answer, { endStream, waitForTrailers: !endStream });
    if (!endStream) onward.pipe(call);
  });
  call.on("wantTrailers", () => call.sendTrailers(trailers)).on("close", () => onward.close(8)).pipe(onward);
}).listen(7443);
"""


def start_existing(folder, images):
    """Returns the values that point at it."""
    password, api_key = secrets.token_hex(16), secrets.token_hex(16)
    certificates = _certificates(folder)
    entries = {
        "existing-tls": certificates,
        "authority": {"ca.crt": certificates["ca.crt"]},
        "database": {"url": f"postgresql://proofpod:{password}@{HOST}/postgres?sslmode=verify-full"},
        "temporal": {"api-key": api_key},
        "bucket": seaweedfs.ACCESS,
    }
    for name, data in entries.items():
        create("Secret", name, stringData=data)
    create("Pod", HOST, spec=_pod(images, {"PGPASSWORD": password, "API_KEY": api_key}))
    ports = [{"name": name, "port": port} for name, port in _PORTS.items()]
    create("Service", HOST, spec={"selector": {"name": HOST}, "ports": ports})
    kubectl("wait", "--for=condition=Ready", f"pod/{HOST}", "--timeout=5m")
    _start_seaweedfs()
    return {
        "database": {"existingSecret": "database", "caSecret": "authority"},
        "temporal": {"address": f"{HOST}:7443", "tls": True, "caSecret": "authority", "apiKeySecret": "temporal"},
        "blobs": {
            "url": seaweedfs.BLOB_URL,
            "endpoint": f"http://{HOST}:8333",
            "region": seaweedfs.REGION,
            "existingSecret": "bucket",
        },
    }


def _certificates(folder):
    new = ["openssl", "req", "-x509", "-newkey", "rsa:2048", "-nodes", "-days", "1"]
    output(*new, "-subj", "/CN=authority", "-keyout", "ca.key", "-out", "ca.crt", cwd=folder)
    signed = ["-CA", "ca.crt", "-CAkey", "ca.key", "-subj", f"/CN={HOST}", "-keyout", "tls.key", "-out", "tls.crt"]
    output(*new, *signed, "-addext", f"subjectAltName=DNS:{HOST}", "-addext", "basicConstraints=CA:FALSE", cwd=folder)
    return {name: (folder / name).read_text() for name in ("ca.crt", "tls.crt", "tls.key")}


def _pod(images, variables):
    def container(name, image, *command):
        return {
            "name": name,
            "image": images[image],
            "command": command,
            "workingDir": "/data",
            "env": [{"name": name, "value": value} for name, value in variables.items()],
            "securityContext": {"allowPrivilegeEscalation": False, "capabilities": {"drop": ["ALL"]}},
            "volumeMounts": [{"name": "data", "mountPath": "/data"}, {"name": "tls", "mountPath": "/tls"}],
        }

    scripts = {
        name: ["bash", "-c", (CHART / f"files/{name}.sh").read_text(), name] for name in ("postgres", "temporal")
    }
    tls = ["--ssl=on", "--ssl_cert_file=/tls/tls.crt", "--ssl_key_file=/tls/tls.key"]
    when_copied = ["bash", "-c", 'until [ -x weed ]; do sleep 1; done; exec ./weed "$@"', "weed"]
    user = {"runAsNonRoot": True, "runAsUser": 10001, "fsGroup": 10001}
    return {
        "securityContext": {**user, "seccompProfile": {"type": "RuntimeDefault"}},
        "enableServiceLinks": False,
        "terminationGracePeriodSeconds": 1,
        "containers": [
            container("postgres", "postgres", *scripts["postgres"], *tls),
            container("temporal", "service", *scripts["temporal"]),
            container("front", "service", "node", "-e", _FRONT),
            container("blobs", "service", *when_copied, *seaweedfs.ARGUMENTS, "-s3.ip.bind=0.0.0.0"),
        ],
        "volumes": [
            {"name": "data", "emptyDir": {}},
            {"name": "tls", "secret": {"secretName": "existing-tls", "defaultMode": 0o440}},
        ],
    }


def _start_seaweedfs():
    inside = ["exec", "--stdin", HOST, "--container=blobs", "--"]
    kubectl(*inside, "bash", "-c", "cat >s3.json", input=seaweedfs.identities())
    with seaweedfs.program().open("rb") as program:
        kubectl(*inside, "bash", "-c", "cat >weed && chmod +x weed", stdin=program)
    maker = ["kubectl", f"--namespace={NAME}", *inside, *seaweedfs.bucket_maker("http://127.0.0.1:8333")]
    eventually(lambda: subprocess.run(maker, input=b"", capture_output=True).returncode == 0, "a bucket", 120)
