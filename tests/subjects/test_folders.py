import os
import shutil
import subprocess
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from proofpod import subjects
from proofpod.common.canaries import world_canaries
from proofpod.common.errors import NotASubjectError, SubjectUnavailableError
from proofpod.model import layout, wire
from proofpod.model.pod import PodSpec
from proofpod.sandboxes.environment import base_environment
from proofpod.sandboxes.link import Link
from proofpod.store import FolderStore
from tests.support.cli import proofpod

pytestmark = pytest.mark.usefixtures("new_cache")
SERVER = {"package.json": {"name": "demo", "version": "1.0.0", "bin": "a.js"}, "a.js": "console.log('one')"}
MONOREPO = Path(__file__).parents[1] / "fixtures/monorepo"


def names(tree):
    return sorted(str(path.relative_to(tree)) for path in tree.rglob("*"))


def test_secrets_dependencies_and_links_out_stay_behind(folder, resolve, store, tmp_path):
    path = folder({**SERVER, ".env": "A=1", ".env.local": "A=1", "node_modules/a/b": "", ".npmrc": "", ".git/HEAD": ""})
    (tmp_path / "private").write_text("private")
    (path / "out").symlink_to(tmp_path / "private")
    (path / "in").symlink_to(path / "a.js")
    artifact = resolve(path)
    tree = subjects.unpacked(artifact, store) / artifact.package_folder
    assert names(tree) == ["a.js", "in", "package.json"]
    assert os.readlink(tree / "in") == "a.js"
    assert artifact.notes == ["Links that lead out of the folder were left behind: out"]
    assert artifact.subject.purl == "pkg:generic/demo@1.0.0"
    assert artifact.build_steps == []


def test_the_digest_follows_content_alone(folder, resolve):
    first = resolve(folder(SERVER))
    copy = folder(SERVER, "copy")
    os.utime(copy / "a.js", (1, 1))
    assert resolve(copy).subject.digest == first.subject.digest
    assert resolve(folder({"a.js": "console.log('two')"})).subject.digest != first.subject.digest


def test_a_cached_subject_needs_no_backend_and_fills_a_new_store(folder, resolve, tmp_path):
    first = resolve(folder(SERVER))
    other = FolderStore(tmp_path / "other")
    assert resolve(folder(SERVER), first.subject.dependencies_as_of, backend=None, store=other) == first
    assert other.has(first.subject.digest)
    assert other.has(first.sbom)


def test_the_tree_comes_back_from_its_blob_for_several_at_once(folder, resolve, store, new_cache):
    artifact = resolve(folder(SERVER))
    new_cache()
    with ThreadPoolExecutor(4) as pool:
        (tree,) = set(pool.map(lambda _: subjects.unpacked(artifact, store), range(4)))
    assert (tree / "source/a.js").read_text() == SERVER["a.js"]
    assert all(path.stat().st_mode & 0o004 for path in (tree, *tree.rglob("*")))


def test_a_skill_is_told_from_a_server_and_from_nothing(folder, resolve):
    skill = resolve(folder({"SKILL.md": "---\nname: tidy\n---\nTidy up.", "main.py": ""}))
    assert (skill.kind, skill.subject.name, skill.entry_points) == ("skill", "tidy", {})
    with pytest.raises(NotASubjectError):
        resolve(folder({"notes.txt": ""}, "nothing"))
    with pytest.raises(NotASubjectError, match="root of a workspace"):
        resolve(MONOREPO)


def test_scripts_run_in_the_pod_and_only_a_failed_build_is_an_error(folder, resolve, output_of):
    scripts = {"postinstall": "exit 1", "build": "echo \"console.log('built in $HOME')\" > a.js"}
    artifact = resolve(folder({"package.json": {"name": "demo", "bin": "a.js", "scripts": scripts}}))
    assert [step.observation.outcome for step in artifact.build_steps] == ["refused", "ok"]
    assert "postinstall script of demo failed" in artifact.notes[0]
    assert output_of(artifact) == f"built in {layout.HOME}"
    with pytest.raises(SubjectUnavailableError, match="missing semicolon"):
        resolve(folder({"package.json": {"scripts": {"build": "echo missing semicolon; exit 2"}}}, "broken"))


def test_a_repository_is_pinned_to_its_commit(folder, resolve, backend, store, output_of):
    path = folder({f"servers/demo/{name}": content for name, content in SERVER.items()})

    def git(*arguments):
        command = ["git", "-C", path, "-c", "user.name=Test", "-c", "user.email=test@example.com", *arguments]
        return subprocess.run(command, check=True, capture_output=True, text=True).stdout.strip()

    for command in ("init", "add .", "commit -m one", "tag v1"):
        git(*command.split())
    commit = git("rev-parse", "HEAD")
    (path / "servers/demo/a.js").write_text("console.log('two')")
    git("commit", "-am", "two")
    artifact = resolve(f"git+file://{path}@v1#subdirectory=servers/demo")
    assert artifact.subject.source == f"git+file://{path}@{commit}#subdirectory=servers/demo"
    assert output_of(artifact) == "one"
    assert resolve(artifact.subject.source, backend=None) == artifact
    assert subjects.list_versions(f"file://{path}", backend) == {"v1": None}
    tree, _ = subjects.source_tree(f"file://{path}#{commit[:8]}:servers/demo", backend=backend, store=store)
    assert names(tree) == ["a.js", "package.json"]
    with pytest.raises(SubjectUnavailableError, match="no revision v9"):
        resolve(f"git+file://{path}@v9")


@pytest.mark.long
def test_a_python_project_and_a_dependency_without_wheels_are_built(folder, resolve, output_of, new_cache):
    project = '[project]\nname = "demo"\nversion = "1"\ndependencies = ["docopt==0.6.2"]\nscripts.demo = "demo:main"'
    path = folder({"pyproject.toml": project, "demo.py": "import docopt\ndef main(): print(docopt.__version__)"})
    artifact = resolve(path)
    assert len(artifact.build_steps) == 2
    assert output_of(artifact) == "0.6.2"
    new_cache()
    assert resolve(path).subject.digest == artifact.subject.digest


@pytest.mark.long
def test_a_pnpm_workspace_member_is_built_and_answers(resolve, backend, store):
    artifact = resolve(MONOREPO / "packages/server")
    assert [step.argv for step in artifact.build_steps] == [["npm", "run", "build"]] * 2
    canaries = world_canaries()
    env = base_environment(canaries, artifact.runtimes, artifact.path)
    process = wire.Process(argv=artifact.entry_points["greeter-mcp"], env=env, cwd=layout.WORKSPACE)
    with backend.open(PodSpec(subject=subjects.unpacked(artifact, store))) as stream:
        link = Link(stream)
        link.ask(wire.Setup(canaries=canaries), wire.Ready)
        link.ask(wire.Start(process=process, era="legacy"), wire.Started)
        call = wire.Call(method="tools/call", params={"name": "greet", "arguments": {"name": "world"}})
        assert "Hello, world." in link.ask(call, wire.Observed).observation.text


@pytest.mark.long
def test_a_pnpm_workspace_has_one_digest(resolve, new_cache):
    first = resolve(MONOREPO / "packages/server")
    new_cache()
    assert resolve(MONOREPO / "packages/server").subject.digest == first.subject.digest


@pytest.mark.parametrize("command", ["verify", "audit"])
@pytest.mark.parametrize("packed", [False, True])
def test_one_level_too_many_is_a_usage_error_however_it_comes(folder, tmp_path, monkeypatch, command, packed):
    monkeypatch.setenv("PROOFPOD_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PROOFPOD_BACKEND", "local")
    path = folder({**SERVER, "a/" * 100 + "deep": ""})
    ran = proofpod(command, shutil.make_archive(tmp_path / "demo", "zip", path) if packed else path)
    assert (ran.code, "limit of 100" in ran.err) == (6, True), ran.err


def test_a_folder_at_the_limit_of_levels_is_taken(folder, resolve, store):
    (path := folder(SERVER)).joinpath(*"a" * 100).mkdir(parents=True)
    artifact = resolve(path)
    assert (subjects.unpacked(artifact, store) / artifact.package_folder).joinpath(*"a" * 100).is_dir()
