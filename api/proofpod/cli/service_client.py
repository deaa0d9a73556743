"""Talks to a Proofpod service for `proofpod submit`."""

import json
import tarfile
import tempfile
import time
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

import httpx

from proofpod.manifests.claims import MANIFEST_FILE, RECEIPT_FILE
from proofpod.model.base import JsonObject
from proofpod.model.errors import NotASubjectError, ProofpodError, SubjectUnavailableError, UsageError
from proofpod.model.progress import Progress
from proofpod.model.result import Result
from proofpod.model.text import shorten
from proofpod.reports.folder import write_results
from proofpod.store import FolderStore
from proofpod.subjects import trees

RETRIES = 3
RECONNECTS = 60


class ServiceUnreachableError(SubjectUnavailableError):
    code = "service_unreachable"


class ServiceClient:
    def __init__(self, url: str, key: str) -> None:
        self._url = url
        if not url.startswith(("http://", "https://")) or not (key.isascii() and key.strip().isprintable()):
            raise UsageError("The service's URL starts with https:// or http://, and a key is one line of ASCII.")
        try:
            self._http = httpx.Client(base_url=url, headers={"authorization": f"Bearer {key.strip()}"}, timeout=120)
        except httpx.InvalidURL as error:
            raise UsageError(f"The service's URL cannot be read: {error}.") from error

    def upload(self, path: Path) -> str:
        """The subject to name in an order."""
        with _as_archive(path) as archive, archive.open("rb") as file:
            return str(self._json("POST", "/v1/uploads", params={"filename": archive.name}, content=file)["subject"])

    def place(self, order: JsonObject) -> JsonObject:
        """Tries again with the same Idempotency-Key, so a lost answer never buys two orders."""
        request = {"json": order, "headers": {"idempotency-key": str(uuid.uuid4())}}
        for _ in range(RETRIES - 1):
            with suppress(ServiceUnreachableError):
                return self._json("POST", "/v1/verifications", **request)
            time.sleep(1)
        return self._json("POST", "/v1/verifications", **request)

    def follow(self, order_id: str, progress: Progress) -> JsonObject:
        """The order as it ended. A stream that breaks is taken up where it stopped."""
        last, failures = "0", 0
        while failures < RECONNECTS:
            try:
                with self._open(
                    "GET", f"/v1/verifications/{order_id}/events", headers={"last-event-id": last}
                ) as reply:
                    for event in _events(reply):
                        if event["event"] == "end":
                            return dict(json.loads(event["data"]))
                        last, failures = event["id"], 0
                        progress(json.loads(event["data"])["message"])
            except ServiceUnreachableError:
                failures += 1
            time.sleep(2)
        raise ServiceUnreachableError(f"{self._url} stopped answering.", f"The order {order_id} goes on there.")

    def download(self, order: JsonObject, folder: Path) -> Result:
        """Writes a result folder. Each file must match the digest that the result names."""
        base, signed = f"/v1/verifications/{order['id']}", order["state"] == "completed"
        result = Result.model_validate(self._json("GET", f"{base}/result"), extra="ignore")
        with tempfile.TemporaryDirectory() as scratch:
            store = FolderStore(Path(scratch))
            for name in result.evidence:
                store.put(self._bytes(f"{base}/files/{name}"))
            write_results(result, self._bytes(f"{base}/manifest") if signed else None, store, folder)
        if (folder / MANIFEST_FILE).exists():
            (folder / RECEIPT_FILE).write_bytes(self._bytes(f"{base}/receipt"))
        return result

    def _bytes(self, path: str) -> bytes:
        with self._open("GET", path) as reply:
            return reply.read()

    def _json(self, method: str, path: str, **request: Any) -> JsonObject:
        with self._open(method, path, **request) as reply:
            try:
                return dict(json.loads(reply.read()))
            except (ValueError, TypeError) as error:
                raise UsageError(f"{self._url} does not answer like a Proofpod service.", "Check --service.") from error

    @contextmanager
    def _open(self, method: str, path: str, **request: Any) -> Iterator[httpx.Response]:
        try:
            with self._http.stream(method, path, **request) as reply:
                if not reply.is_success:
                    kind = ServiceUnreachableError if reply.is_server_error else UsageError
                    raise kind(f"The service answered {reply.status_code}: {_complaint(reply)}")
                yield reply
        except httpx.HTTPError as error:
            raise ServiceUnreachableError(f"{self._url} cannot be reached: {error}.", "Check --service.") from error


def failure_of(order: JsonObject) -> ProofpodError:
    """The error that `proofpod verify` would have ended with."""
    kinds = {kind.code: kind for kind in (SubjectUnavailableError, NotASubjectError, UsageError)} | {
        "invalid": UsageError
    }
    return kinds.get(order["error_code"], ProofpodError)(order["error"] or f"The order is {order['state']}.")


def _complaint(reply: httpx.Response) -> str:
    try:
        return str(json.loads(reply.read())["error"]["message"])
    except (ValueError, KeyError, TypeError):
        return shorten(reply.text)


def _events(reply: httpx.Response) -> Iterator[dict[str, str]]:
    event: dict[str, str] = {}
    for line in reply.iter_lines():
        name, _, value = line.partition(": ")
        event[name] = value
        if not line:
            if "data" in event:
                yield event
            event = {}


@contextmanager
def _as_archive(path: Path) -> Iterator[Path]:
    """Of a folder, the same files that `verify` would take."""
    if path.is_file():
        yield path
        return
    with tempfile.TemporaryDirectory() as scratch:
        trees.copy_own_files(path, Path(scratch, "package"))
        archive = Path(scratch, f"{path.name}.tgz")
        with tarfile.open(archive, "w:gz") as tar:
            tar.add(Path(scratch, "package"), "package")
        yield archive
