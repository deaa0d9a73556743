"""Real clients against a private registry on loopback, and against two public releases."""

import json
from datetime import UTC, datetime

import pytest

from proofpod import subjects
from proofpod.common.errors import SubjectUnavailableError
from proofpod.model.base import digest_bytes
from proofpod.model.pod import PodSpec
from tests.support.package_registry import TOKEN, private_registry, publish
from tests.support.pods import open_pod

DECEMBER = datetime(2024, 12, 7, tzinfo=UTC)
RELEASES = ["npm:@modelcontextprotocol/server-postgres@0.6.2", "pypi:mcp-server-sqlite==0.6.2"]


@pytest.fixture
def registry(tmp_path, monkeypatch, new_cache):
    with private_registry(tmp_path, monkeypatch) as server:
        yield server


def test_a_private_release_gets_the_dependencies_of_its_date(registry, resolve, backend, output_of):
    publish(registry, "part", "1.0.0", "2024-01-01", "console.log('old')")
    publish(registry, "part", "1.1.0", "2025-01-01", "console.log('new')")
    publish(registry, "demo", "1.0.0", "2024-06-01", "require('part')", bin="index.js", dependencies={"part": "^1"})
    artifact = resolve("npm:demo", DECEMBER)
    assert output_of(artifact) == "old"
    assert (artifact.subject.source, artifact.released) == ("npm:demo@1.0.0", datetime(2024, 6, 1, tzinfo=UTC))
    assert artifact.subject.archive_digest == digest_bytes(registry.pages["/demo-1.0.0.tgz"])
    assert {authorization for _, authorization in registry.requests} == {f"Bearer {TOKEN}"}
    assert resolve("npm:demo@1.0.0", DECEMBER, backend=None) == artifact
    assert list(subjects.list_versions("npm:part", backend)) == ["1.0.0", "1.1.0"]


def test_unknown_names_and_versions_say_what_to_do(registry, resolve):
    publish(registry, "demo", "1.0.0", "2025-06-01")
    causes = {
        "npm:dmeo": "has no dmeo.\nCheck the spelling",
        "npm:demo@2.0.0": "such as 1.0.0",
        "npm:demo@1.0.0": "after the --as-of date",
        # The public index has this name, and must not be asked.
        "pypi:mcp-server-sqlite": "has no package mcp-server-sqlite",
    }
    for source, cause in causes.items():
        with pytest.raises(SubjectUnavailableError, match=cause):
            resolve(source, DECEMBER)


def test_a_projects_own_settings_do_not_steer_the_download(registry, resolve, folder):
    publish(registry, "part", "1.0.0", "2024-01-01")
    manifest = {"bin": "a.js", "dependencies": {"part": "1"}}
    resolve(folder({"package.json": manifest, "a.js": "", ".npmrc": f"registry={registry.url}/steered/"}))
    steered = f"{registry.url}/steered/"
    files = {"server.py": "", "requirements.txt": f"-i {steered}\nabsent", "uv.toml": f'index-url = "{steered}"'}
    with pytest.raises(SubjectUnavailableError, match="absent"):
        resolve(folder(files, "python"))
    assert {path for path, _ in registry.requests} == {"/part", "/part-1.0.0.tgz", "/simple/absent/"}


def test_a_git_dependency_is_refused_before_git_runs(registry, resolve, folder):
    manifest = {"bin": "a.js", "dependencies": {"part": f"git+{registry.url}/part.git"}}
    with pytest.raises(SubjectUnavailableError, match="must come from a registry"):
        resolve(folder({"package.json": manifest, "a.js": ""}))
    assert registry.requests == []


def test_a_registry_credential_never_enters_an_artifact(registry, resolve, folder):
    publish(registry, "part", "1.0.0", "2024-01-01", f"// {TOKEN}")
    with pytest.raises(SubjectUnavailableError, match="holds one of your registry credentials") as raised:
        resolve(folder({"package.json": {"bin": "a.js", "dependencies": {"part": "1"}}, "a.js": ""}))
    assert TOKEN not in str(raised.value)


@pytest.mark.parametrize("source", RELEASES)
def test_a_real_release_lists_its_sdk(source, resolve, store):
    artifact = resolve(source, DECEMBER)
    assert artifact.released.date().isoformat() == "2024-12-04"
    assert next(iter(artifact.entry_points)).startswith("mcp-server-")
    sbom = json.loads(store.get(artifact.sbom))
    assert sbom["metadata"]["component"]["purl"] == artifact.subject.purl
    assert {"@modelcontextprotocol/sdk", "mcp"} & {component["name"] for component in sbom["components"]}


@pytest.mark.long
@pytest.mark.parametrize("source", RELEASES)
def test_a_real_release_has_one_digest(source, resolve, new_cache):
    first = resolve(source, DECEMBER)
    new_cache()
    assert resolve(source, DECEMBER) == first


@pytest.mark.slow
def test_a_wheel_with_a_native_program_runs(resolve, backend, store):
    artifact = resolve("pypi:ruff==0.17.8")
    with open_pod(backend, PodSpec(subject=subjects.unpacked(artifact, store))) as pod:
        assert pod.run(*artifact.entry_points["ruff"], "--version").text.strip() == "ruff 0.17.8"
