"""Breaks a running service, and checks that nothing is lost, doubled or blamed on a subject.

    python benchmarks/drills.py [faults] [record] [--orders N]

Both parts run two APIs and two signers on PostgreSQL and Temporal, with local pods. `faults` needs root, to mount the
blob store that it fills. `record` keeps its blobs in seaweedfs, rotates the key and restores a backup.
"""

import argparse
import ctypes
import json
import math
import os
import random
import subprocess
import time
from collections import Counter
from contextlib import contextmanager, suppress
from itertools import cycle

import httpx
import psycopg
import seaweedfs
from faults import GATES, all_faults, described, pod_processes, striking
from installation import ask, checks, ended, eventually, free_port, fresh_server, installation, place, report, run_parts
from obstore.store import S3Store

from proofpod.manifests import merkle
from proofpod.manifests.checkpoints import verify_checkpoint

OPEN_AT_ONCE = 16
STUCK_SECONDS = 600
BROKEN_SHARE = 0.25
_PR_SET_CHILD_SUBREAPER = 36
_ENDINGS = """SELECT id, state, verdict, error,
  (SELECT count(*) FROM manifest WHERE manifest.id = v.id),
  (SELECT count(*) FROM logentry WHERE reference = 'manifest:' || v.id),
  (SELECT count(*) FROM usageline WHERE reference = v.id),
  (SELECT count(*) FROM event WHERE verification_id = v.id AND message LIKE 'Ended%') FROM verification v"""


def checkpoint(api):
    return ask(api, "GET", "/v1/log/checkpoint").text


def entries(api):
    found = []
    while page := ask(api, "GET", "/v1/log/entries", params={"start": len(found), "limit": 1000}).json()["entries"]:
        found += page
    return found


def one_log(site, api, notes):
    """Whether each checkpoint is signed, and is a beginning of the tree that the served entries make."""
    tree, log = {}, entries(api)
    for position, entry in enumerate(log):
        for level, index, digest in merkle.completed_subtrees(position, entry.encode(), lambda *key: tree[key]):
            tree[level, index] = digest
    seen = [verify_checkpoint(note, site.public_keys) for note in notes]
    return all(each.size <= len(log) and each.root == merkle.root(each.size, lambda *key: tree[key]) for each in seen)


def open_orders(site):
    with suppress(psycopg.OperationalError), site.connect() as database:  # PostgreSQL may be down
        return database.execute("SELECT count(*) FROM verification WHERE state IN ('queued', 'running')").fetchone()[0]
    return OPEN_AT_ONCE


def await_room(site, room, notes):
    """Meanwhile it collects what each API says the log is. It gives up on stuck orders, which the judging names."""
    deadline = time.monotonic() + STUCK_SECONDS
    while open_orders(site) >= room and time.monotonic() < deadline:
        for api in site.apis.values():
            with suppress(httpx.HTTPError):
                notes.add(api.get("/v1/log/checkpoint").raise_for_status().text)
        time.sleep(1)


@contextmanager
def small_disk(folder):
    folder.mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=1g", "blobs", folder], check=True)
    try:
        yield
    finally:
        subprocess.run(["umount", "--lazy", folder], check=True)


def faults(arguments):
    if os.geteuid():
        raise SystemExit("The faults need root, to mount a blob store that can be filled.")
    ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1)
    struck, broken, notes = Counter(), {}, set()
    last_call = time.monotonic() + 60 * arguments.minutes
    with installation() as site, small_disk(site.folder / "blobs"):
        apis = site.start_roles(apis=2, signers=2, workers=2)
        for api in apis:
            ask(api, "GET", "/readyz")
        with site.connect() as database:
            database.execute(GATES)
        with striking(site, struck, arguments.pause):
            for number, api in zip(range(arguments.orders), cycle(apis), strict=False):
                await_room(site, OPEN_AT_ONCE, notes)
                if time.monotonic() > last_call:
                    break
                is_broken = random.random() < BROKEN_SHARE
                broken[place(api, fresh_server(is_broken))] = is_broken
                if (number + 1) % 10 == 0:
                    print(f"       {number + 1} orders placed", flush=True)
            await_room(site, OPEN_AT_ONCE // 4, notes)
        await_room(site, 1, notes)
        return judge_faults(site, struck, broken, notes | {checkpoint(api) for api in apis})


def judge_faults(site, struck, broken, notes):
    with site.connect() as database:
        rows = database.execute(_ENDINGS).fetchall()
    odd = [row for row in rows if row[1] != "completed" or row[4:] != (1, 1, 1, 1)]
    wrong = [row for row in rows if row[1] == "completed" and (row[2] == "fail") != broken.get(row[0])]
    for row in [*odd, *wrong]:
        print(f"       {row}")
    api = site.apis["api-0"]
    logged = sum(json.loads(entry)["kind"] == "manifest" for entry in entries(api))
    missed = [name for name in all_faults() if not struck[name]]
    left = pod_processes()
    for pid in left:
        print(f"       {described(pid)}")
    print("".join(f"       {count:3} x {name}\n" for name, count in sorted(struck.items())), end="")
    return all(
        [
            report(f"{struck.total()} faults struck; kinds that never did: {missed or 'none'}", not missed),
            report(f"{len(broken)} orders accepted, and no other made", {row[0] for row in rows} == broken.keys()),
            report("each ended once, with one manifest, log entry and usage line", not odd and logged == len(rows)),
            report(f"the {sum(broken.values())} broken servers failed, and no other", not wrong),
            report(f"{len(notes)} checkpoints from two APIs and two signers fit one log", one_log(site, api, notes)),
            report("no pod is left", not left),
            report("no process ended by itself", not site.ended_by_themselves()),
        ]
    )


def start_seaweedfs(site):
    """Returns the store, as a client of our own sees it."""
    home, port = site.folder / "seaweedfs", free_port()
    home.mkdir()
    (home / "s3.json").write_text(seaweedfs.identities())
    others = ("master.port", "master.port.grpc", "volume.port", "volume.port.grpc", "filer.port", "filer.port.grpc")
    ports = [f"-s3.port={port}", *(f"-{name}={free_port()}" for name in (*others, "s3.port.grpc"))]
    site.run("seaweedfs", [seaweedfs.program(), *seaweedfs.ARGUMENTS, *ports], cwd=home)
    endpoint = f"http://127.0.0.1:{port}"
    maker = seaweedfs.bucket_maker(endpoint)
    eventually(lambda: subprocess.run(maker, capture_output=True).returncode == 0, "a bucket", 120)
    access = {**seaweedfs.ACCESS, "AWS_ENDPOINT_URL": endpoint, "AWS_REGION": seaweedfs.REGION}
    site.settings |= {**access, "AWS_ALLOW_HTTP": "true", "PROOFPOD_BLOB_URL": seaweedfs.BLOB_URL}
    return S3Store(seaweedfs.BUCKET, config=access, client_options={"allow_http": True})


def verified(apis):
    """One order through each API, at once. The ids of those that passed."""
    placed = [place(api, fresh_server()) for api in apis]
    orders = [ended(apis[0], each) for each in placed]
    for order in orders:
        if order["state"] != "completed":
            raise SystemExit(f"An order did not complete: {order}")
    return placed


def record(_):
    with installation() as site:
        bucket = start_seaweedfs(site)
        apis = site.start_roles(apis=2, signers=2)
        first, _ = verified(apis)
        stored = len(bucket.list().collect())
        met = [
            report(
                f"a manifest checks, from {stored} blobs in seaweedfs",
                stored and checks(apis[1], first, site.folder)[0],
            )
        ]
        saved = {checkpoint(api) for api in apis}
        backup = site.folder / "backup.dump"
        subprocess.run([site.postgres_programs / "pg_dump", "-Fc", "-f", backup, site.database_url], check=True)

        site.stop("signer")
        site.new_signing_key()
        site.start_roles(apis=0, signers=2, workers=0)
        (later,) = verified(apis[:1])
        after = {checkpoint(api) for api in apis}
        met.append(
            report("two APIs and two signers kept one log through a rotation", one_log(site, apis[0], saved | after))
        )
        met.append(report("the manifest from before it checks", checks(apis[0], first, site.folder)[0]))

        site.stop("api", "signer")
        site.use_new_database("restored")
        subprocess.run([site.postgres_programs / "pg_restore", "-d", site.database_url, backup], check=True)
        (api,) = site.start_roles(workers=0)
        (newest,) = verified([api])
        met.append(report("the restored log extends the checkpoint saved before the backup", one_log(site, api, saved)))
        met.append(report(f"it does not extend the one made after, for {later}", not one_log(site, api, after)))
        met.append(report("an auditor who saw that one is warned", not checks(api, first, site.folder)[0]))
        (site.folder / "auditor").rename(site.folder / "former-auditor")
        met.append(
            report(
                "for others, old and new manifests check",
                all(checks(api, each, site.folder)[0] for each in (first, newest)),
            )
        )
        return all(met)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("parts", nargs="*")
    parser.add_argument("--orders", type=int, default=100)
    parser.add_argument("--minutes", type=float, default=math.inf, help="Place no order after this long.")
    parser.add_argument("--pause", type=float, default=10, help="Mean seconds between faults.")
    run_parts((faults, record), parser.parse_args())
