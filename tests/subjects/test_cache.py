"""Whatever happens to the cache, what is handed out has the digest that it is named by."""

import json
import os
import shutil
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from proofpod import subjects
from proofpod.common.errors import SandboxError
from proofpod.engine.pipeline import direct
from proofpod.engine.running.writable import with_writable
from proofpod.store.blobs import BlobError
from proofpod.subjects.files import packing, unpacking
from tests.support.verifying import ROOT, fixture_order

pytestmark = pytest.mark.usefixtures("new_cache")
SERVER = {"package.json": {"name": "demo", "version": "1.0.0", "bin": "a.js"}, "a.js": "flawed"}


def overwrite(path):
    """With the same size and date."""
    before = path.stat()
    path.write_text("mended")
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


def replace(path):
    path.unlink()
    path.write_text("mended")


DAMAGE = {
    "overwritten": overwrite,
    "replaced": replace,
    "deleted": os.unlink,
    "executable": lambda path: path.chmod(0o755),
    "added": lambda path: path.with_name("b.js").touch(),
    "pipe": lambda path: os.mkfifo(path.with_name("b.js")),
}


def blob_of(digest, store):
    return store.folder / digest.removeprefix("sha256:")


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_tree_and_its_twin_are_mended_for_several_at_once(damage, folder, resolve, store):
    artifact = resolve(folder(SERVER))
    tree = subjects.unpacked(artifact, store)
    with_writable(tree, ["source/a.log"])
    DAMAGE[damage](tree / "source/a.js")
    with ThreadPoolExecutor(4) as pool:
        (twin,) = set(pool.map(lambda _: with_writable(subjects.unpacked(artifact, store), ["source/a.log"]), range(4)))
    assert packing.digest_of(tree) == artifact.subject.digest
    assert sorted(os.listdir(tree / "source")) == ["a.js", "package.json"]
    assert (twin / "source/a.js").read_text() == "flawed"


@pytest.mark.parametrize("name", ["a.js", "a.log", "b.js"])
def test_a_damaged_twin_is_mended(name, folder, resolve, store):
    tree = subjects.unpacked(resolve(folder(SERVER)), store)
    twin = with_writable(tree, ["source/a.log"])
    (twin / "source" / name).unlink(missing_ok=True)
    (twin / "source" / name).write_text("mended")
    assert with_writable(tree, ["source/a.log"]) == twin
    assert sorted(os.listdir(twin / "source")) == ["a.js", "a.log", "package.json"]
    assert ((twin / "source/a.js").read_text(), os.readlink(twin / "source/a.log")) == ("flawed", "/tmp/a.log")


def test_a_tree_is_packed_to_be_checked_only_if_its_inventory_is_not_its_own(folder, resolve, store, monkeypatch):
    artifact, other = resolve(folder(SERVER)), resolve(folder({**SERVER, "a.js": "mended"}, "twin"))
    hashed, digest_of = [], packing.digest_of
    monkeypatch.setattr(packing, "digest_of", lambda tree: hashed.append(tree) or digest_of(tree))
    tree = subjects.unpacked(artifact, store)
    assert hashed == []
    shutil.copyfile(subjects.unpacked(other, store).with_suffix(".inventory"), tree.with_suffix(".inventory"))
    assert [*{subjects.unpacked(artifact, store) for _ in range(3)}] == hashed


def test_the_cache_holds_no_file_twice_and_mends_a_shared_one(folder, resolve):
    store = direct.local_store()
    paths = [folder(SERVER), folder({**SERVER, "b.js": "flawed"}, "twin")]
    artifacts = [resolve(path, store=store) for path in paths]
    first, second = (subjects.unpacked(artifact, store) / "source" for artifact in artifacts)
    assert len({path.stat().st_ino for path in (first / "a.js", second / "a.js", second / "b.js")}) == 1
    assert not any(store.has(artifact.subject.digest) for artifact in artifacts)
    started = time.time() - 60
    overwrite(second / "b.js")
    with pytest.raises(SandboxError, match="changed during the run"):
        unpacking.require_intact_since(started, artifacts[0].subject.digest, store)
    for path, artifact in zip(paths, artifacts, strict=True):
        assert resolve(path, store=store).subject.digest == artifact.subject.digest
    assert {path.read_text() for path in (first / "a.js", second / "a.js", second / "b.js")} == {"flawed"}


@pytest.mark.parametrize("has_tree", [False, True])
def test_an_archive_in_the_cache_is_read_and_then_dropped(has_tree, folder, resolve, store, new_cache):
    artifact = resolve(folder(SERVER))
    new_cache()
    own, digest = direct.local_store(), artifact.subject.digest
    own.put(store.get(digest))
    if has_tree:
        with own.open(digest) as archive:
            packing.extract(archive, unpacking.tree_folder(digest))
    assert (subjects.unpacked(artifact, own) / "source/a.js").read_text() == "flawed"
    assert not own.has(digest)


@pytest.mark.parametrize("tree_too", [False, True])
def test_a_damaged_blob_is_never_read_and_is_made_again(tree_too, folder, resolve, store):
    artifact = resolve(folder(SERVER))
    blob = blob_of(digest := artifact.subject.digest, store)
    blob.write_bytes(blob.read_bytes().replace(b"flawed", b"mended"))
    if tree_too:
        overwrite(subjects.unpacked(artifact, store) / "source/a.js")
    with pytest.raises(BlobError, match="damaged"):
        store.open(digest)
    assert resolve(folder(SERVER)).subject.digest == digest
    assert b"flawed" in store.get(digest)
    assert (subjects.unpacked(artifact, store) / "source/a.js").read_text() == "flawed"


def test_a_changed_or_misplaced_resolution_is_made_again(folder, resolve):
    index = packing.cache_folder("index")
    artifact = resolve(folder(SERVER))
    entries = set(index.glob("*.json"))
    for path in entries:
        entry = json.loads(path.read_text())
        entry["artifact"]["entry_points"] = {"demo": ["node", "other.js"]}
        path.write_text(json.dumps(entry))
    assert resolve(folder(SERVER)).entry_points == artifact.entry_points
    entries = set(index.glob("*.json"))
    resolve(folder({**SERVER, "a.js": "mended"}, "twin"))
    other = (set(index.glob("*.json")) - entries).pop()
    for path in entries:
        shutil.copyfile(other, path)
    assert resolve(folder(SERVER)).subject.digest == artifact.subject.digest


def test_a_change_during_a_run_ends_it_even_if_another_run_mended_it(folder, resolve, store):
    artifact, started = resolve(folder(SERVER)), time.time() - 60
    unpacking.require_intact_since(started, artifact.subject.digest, store)
    overwrite(subjects.unpacked(artifact, store) / "source/a.js")
    subjects.unpacked(artifact, store)
    with pytest.raises(SandboxError, match="changed during the run"):
        unpacking.require_intact_since(started, artifact.subject.digest, store)


@pytest.mark.long
def test_no_result_comes_of_a_run_whose_files_were_changed(backend, store):
    order = fixture_order("", str(ROOT / "tests/fixtures/bundle"), tier="sprint")

    def meddle(message):
        if message.startswith("Planned"):
            next(packing.cache_folder("trees").glob("*/source")).joinpath("added").touch()

    with pytest.raises(SandboxError, match="changed during the run"):
        direct.verify(order, backend, store, meddle)
