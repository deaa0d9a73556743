"""A real S3-compatible server, with one bucket and one pair of keys."""

import json
import secrets

from proofpod.sandboxes import toolchain

ACCESS = {"AWS_ACCESS_KEY_ID": "proofpod", "AWS_SECRET_ACCESS_KEY": secrets.token_hex(16)}
BUCKET, REGION = "evidence", "us-east-1"
BLOB_URL = f"s3://{BUCKET}/proofpod"
# Its working folder holds `identities()` as s3.json.
ARGUMENTS = [
    *("server", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3", "-s3.config=s3.json", "-s3.port.iceberg=0"),
    *("-s3.localSocket=s3.sock", "-filer.localSocket=filer.sock"),
    *("-master.telemetry=false", "-master.volumeSizeLimitMB=64"),
]


def program():
    return toolchain.ensure("seaweedfs").folder / "bin/weed"


def identities():
    keys = dict(zip(("accessKey", "secretKey"), ACCESS.values(), strict=True))
    return json.dumps({"identities": [{"name": "proofpod", "credentials": [keys], "actions": ["Admin"]}]})


def bucket_maker(endpoint):
    """A command, which fails until the server is ready."""
    signed = ["--aws-sigv4", f"aws:amz:{REGION}:s3", "--user", ":".join(ACCESS.values())]
    return ["curl", "-fs", "--noproxy", "*", "-X", "PUT", *signed, f"{endpoint}/{BUCKET}"]
