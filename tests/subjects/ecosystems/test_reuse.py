"""An edited folder reuses what was installed for it, and is still what a cold build gives."""

import json
import shutil

import pytest

from proofpod import subjects
from proofpod.common.errors import SubjectUnavailableError
from proofpod.subjects.ecosystems.npm import inputs
from tests.support.package_registry import TOKEN, private_registry, publish, publish_wheel
from tests.support.verifying import ROOT

PROJECT = {"package.json": {"bin": "a.js", "dependencies": {"part": "^1"}}, "a.js": "one", "b.js": "one"}
# A build backend with no dependencies, whose wheel holds the project's .py files and needs what needs.txt lists.
BACKEND = """
import glob, zipfile
def build_wheel(folder, *_):
    info, name = "demo-1.dist-info", "demo-1-py3-none-any.whl"
    files = {path: open(path).read() for path in glob.glob("*.py")}
    needs = open("needs.txt").read()
    files[f"{info}/METADATA"] = f"Metadata-Version: 2.1\\nName: demo\\nVersion: 1\\nRequires-Dist: {needs}\\n"
    files[f"{info}/WHEEL"] = "Wheel-Version: 1.0\\nRoot-Is-Purelib: true\\nTag: py3-none-any\\n"
    files[f"{info}/entry_points.txt"] = "[console_scripts]\\ndemo = demo:main\\n"
    files[f"{info}/RECORD"] = "".join(f"{path},,\\n" for path in [*files, f"{info}/RECORD"])
    with zipfile.ZipFile(f"{folder}/{name}", "w") as wheel:
        for path, text in files.items():
            wheel.writestr(path, text)
    return name
"""


@pytest.fixture
def registry(tmp_path, monkeypatch, new_cache):
    with private_registry(tmp_path, monkeypatch) as server:
        yield server


def same_bytes(one, other):
    return (one.subject.digest, one.sbom, one.notes) == (other.subject.digest, other.sbom, other.notes)


@pytest.mark.slow
def test_a_node_project_is_built_again_on_a_copy_of_its_dependencies(registry, resolve, folder, store, new_cache):
    publish(registry, "part", "1.0.0", "2024-01-01", "part ", bin="index.js")
    manifest = {**PROJECT["package.json"], "scripts": {"build": "cat b.js >> node_modules/part/index.js"}}
    first = resolve(folder({**PROJECT, "package.json": manifest}))
    registry.requests.clear()
    edited = resolve(path := folder({"b.js": "two"}))
    built = [
        (subjects.unpacked(each, store) / "source/node_modules/part/index.js").read_text() for each in (first, edited)
    ]
    assert (built, registry.requests) == (["part one", "part two"], [])
    assert edited.subject.dependencies_as_of == first.subject.dependencies_as_of
    with pytest.raises(SubjectUnavailableError, match="holds one of your registry credentials"):
        resolve(folder({"b.js": TOKEN}))
    folder({"b.js": "two"})
    new_cache()
    assert same_bytes(resolve(path), edited)


@pytest.mark.slow
def test_a_python_project_reuses_its_dependencies_while_its_wheel_needs_the_same(
    registry, resolve, folder, store, new_cache
):
    for name, code in {"backend": BACKEND, "part": "", "other": ""}.items():
        publish_wheel(registry, name, code)
    system = '[build-system]\nrequires = ["backend"]\nbuild-backend = "backend"'
    resolve(folder({"pyproject.toml": system, "needs.txt": "part", "demo.py": "one = 1", "gone.py": ""}))
    registry.requests.clear()
    (path := folder({"demo.py": "two = 2"})).joinpath("gone.py").unlink()
    edited = resolve(path)
    assert (registry.requests, len(edited.build_steps)) == ([], 1)
    listed = json.loads(store.get(resolve(folder({"needs.txt": "other"})).sbom))["components"]
    assert {"part", "other"} & {each["name"] for each in listed} == {"other"}
    folder({"needs.txt": "part"})
    new_cache()
    assert same_bytes(resolve(path), edited)


@pytest.mark.long
def test_a_pnpm_workspace_that_reused_its_install_has_the_digest_of_a_cold_build(resolve, tmp_path, new_cache):
    member = shutil.copytree(ROOT / "tests/fixtures/monorepo", tmp_path / "copy") / "packages/server"
    first = resolve(member)
    (member / "NOTES.md").write_text("new")
    edited = resolve(member)
    assert edited.subject.dependencies_as_of == first.subject.dependencies_as_of
    new_cache()
    assert same_bytes(resolve(member), edited)


@pytest.mark.parametrize(
    ("edit", "is_same"),
    [
        ({"a.js": "two", "new/c.js": ""}, True),
        ({"a.js": "#!/usr/bin/env tsx\n"}, False),
        ({"package-lock.json": "{}"}, False),
        ({"member/package.json": {}}, False),
        ({"package.json": {"bin": "a.js", "dependencies": {"part": "^2"}}}, False),
    ],
)
def test_what_decides_a_node_install(folder, edit, is_same):
    before = inputs.of_install(folder(PROJECT))
    after = inputs.of_install(folder(edit))
    assert (None in (before, after), before == after) == (False, is_same)


@pytest.mark.parametrize(
    "files",
    [
        *({"package.json": {"dependencies": {"part": spec}}} for spec in ("file:part", "../part", "part.tgz", ".")),
        {"package.json": {"overrides": {"a": {"b": "vendor/b/c"}}}},
        {"package.json": {"pnpm": {"patchedDependencies": {"part": "fix"}}}},
        {"package.json": {"dependenciesMeta": {"part": {"injected": True}}}},
        {"pnpm-workspace.yaml": "catalog:\n  part: file:part"},
        {"package-lock.json": {"packages": {"node_modules/part": {"resolved": "file:part.tgz"}}}},
        {"yarn.lock": '"part@patch:part@npm%3A1#./fix":'},
    ],
)
def test_nothing_is_reused_where_the_manager_reads_other_files(folder, files):
    assert inputs.of_install(folder(files)) is None
