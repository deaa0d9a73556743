"""What surrounds a configured server, and is not in the pod: its mounts, its interpreter and its installed packages."""

import json
import secrets
import sys

import pytest

from proofpod.engine.pipeline.direct import local_store
from proofpod.launches.configs import read_config
from proofpod.model.artifact import Artifact, Subject
from proofpod.model.profile import Launch, Profile, Runtime
from proofpod.review import mounts
from proofpod.review.decision import decide
from proofpod.review.hygiene import config_issues
from proofpod.review.policy import Policy
from proofpod.review.targets import target_of
from proofpod.sandboxes.containers import recipes
from proofpod.sandboxes.docker import images
from proofpod.subjects import resolve
from tests.support.backends import named_backend
from tests.support.cli import proofpod
from tests.support.gates import converse, gated, node, sign, surface_of
from tests.support.releases import notes_server
from tests.support.trees import write_tree

DIGEST = "sha256:" + "0" * 64
IMAGE = {"app/dist/index.js": "", "srv/tool/main.js": "", "usr/bin/node": "", "etc/passwd": "", "root/.profile": ""}


@pytest.fixture
def target(config):
    def read(command, name="claude_desktop_config.json", **server):
        [entry] = read_config(config({"notes": {"command": command, **server}}, name))
        return target_of(entry)

    return read


def decision(target):
    return "hold" if target.obstacle else decide(config_issues(target, Policy()))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("-v /srv/notes:/notes", "approve"),
        ("-itv C:\\notes:/notes/a:ro --mount type=bind,src=/srv/b,dst=/notes/b", "approve"),
        ("--rm -eA=b --name=n --tmpfs /tmp -v /cache --oom-kill-disable -P", "approve"),
        ("-v ~/.aws:/root/.aws:ro", "approve_with_conditions"),
        ("--mount source=state,target=/state", "approve_with_conditions"),
        ("--env-file ./settings", "approve_with_conditions"),
        ("-v /var/run:/notes", "reject"),
        ("-v /run/user/1000:/notes", "reject"),
        ("-v/:/host", "reject"),
        ("-v //:/host", "reject"),
        ("-v /srv/..:/host", "reject"),
        ("-v C:\\:/host", "reject"),
        ("-v /etc:/notes", "reject"),
        ("--mount type=bind,Source=/proc/sys,target=/host", "reject"),
        ("--privileged=1", "reject"),
        ("--volumes-from other", "hold"),
        ("--mount type=volume,dst=/notes,volume-opt=o=bind,volume-opt=device=/", "hold"),
        ("-w /notes", "hold"),
        ("--network none -m 1g --user 1000 --cap-drop ALL --security-opt no-new-privileges:true", "approve"),
        ("--network inner", "hold"),
        ("--runtime runsc", "hold"),
        ("--security-opt seccomp=strict.json", "hold"),
        ("-eNODE_OPTIONS=--require=/notes/a.js", "hold"),
        ("-e PATH=/notes", "hold"),
        ("--platform linux/s390x", "hold"),
        ("--some-new-switch other", "hold"),
    ],
)
def test_each_option_of_a_container_is_accounted_for(target, options, expected):
    found = target(f"docker run -i {options} notes:1 /notes")
    assert (found.identity, decision(found)) == ("oci:notes", expected)


def test_a_link_to_the_whole_disk_is_the_whole_disk(target, tmp_path):
    (tmp_path / "data").symlink_to("/")
    assert decision(target("docker run -v ./data:/notes notes:1 /notes")) == "reject"


def test_a_compose_service_is_not_taken_for_an_image(target):
    assert target("docker compose run notes").source is None
    assert target("docker container run notes").identity == "oci:notes"


@pytest.mark.parametrize(
    ("place", "changes_code"),
    [
        *((place, False) for place in ("/notes", "/mnt", "/app/data", "/root/.aws")),
        *((place, True) for place in ("/app/dist", "/app/dist/index.js", "/app/node_modules/a", "/app/dist/extra.js")),
        *((place, True) for place in ("/work", "/tools", "/etc/ld.so.preload", "/srv/tool", "/link/new", "${PLACE}")),
    ],
)
def test_a_mount_where_the_image_keeps_or_seeks_code_is_held(target, tmp_path, place, changes_code):
    tree = write_tree(tmp_path / "image", IMAGE)
    (tree / "mnt").mkdir()
    (tree / "work").mkdir()
    (tree / "link").symlink_to("/usr/bin")
    subject = Subject(source="oci:notes", purl="pkg:oci/notes", name="notes", version="1", digest=DIGEST)
    program = {"image": ["node", "/app/dist/index.js"]}
    image = Artifact(subject=subject, sbom=DIGEST, entry_points=program, path=["/tools/bin"], working_folder="/work")
    found = target(f"docker run -v /srv/mine:{place} notes:1 {place}")
    assert decide(mounts.over_code(found.mounts, image, tree)) == ("hold" if changes_code else "approve")


@pytest.fixture(scope="module")
def notes_image(tmp_path_factory):
    docker, name = named_backend("docker"), f"localhost/proofpod-test/notes:{secrets.token_hex(4)}"
    images.ensure(docker.api, recipes.subject([]))
    dockerfile = f"""
FROM {recipes.subject([]).parents["BASE"].reference} AS base
RUN mkdir -p /tree/runtime/bin /tree/runtime/lib /tree/app/dist && cd /opt/toolchain/base \\
 && cp bin/node /tree/runtime/bin && cp -a lib/*.so* /tree/runtime/lib && cp -a /lib /lib64 /tree
FROM scratch
COPY --from=base /tree /
COPY index.js /app/dist/
ENTRYPOINT ["/runtime/bin/node", "/app/dist/index.js"]
"""
    context = write_tree(tmp_path_factory.mktemp("context"), {**notes_server(), "Dockerfile": dockerfile})
    list(docker.api.build(path=str(context), tag=name, rm=True, network_mode="none"))
    yield name
    docker.api.remove_image(name, noprune=True)


@pytest.mark.long
def test_an_image_is_approved_unless_a_mount_covers_its_code(config, notes_image, tmp_path, monkeypatch):
    servers = {
        name: {"command": f"docker run -i -m 1g --network none -v /srv/notes:/notes:ro {more} {notes_image} /notes"}
        for name, more in {"plain": "", "patched": "-v /srv/patch:/app/dist"}.items()
    }
    policy = config('tier = "sprint"', "policy.toml")
    written = ["--out", tmp_path / "out", "--emit-config", tmp_path / "gated.json"]
    ran = proofpod("review", config(servers), "--policy", policy, "--backend", "docker", "--json", *written)
    plain, patched = ran.json()["servers"]
    assert (plain["decision"], patched["decision"]) == ("approve_with_conditions", "hold"), plain["reasons"]
    assert "The mount at /app/dist" in patched["reasons"][0]
    exported = json.loads((tmp_path / "out" / plain["folder"] / "permissions/docker.json").read_text())["run_options"]
    assert {"--memory=1g", "--volume=/srv/notes:/notes:ro", "--network=none"} <= set(exported)
    start = " ".join(json.loads((tmp_path / "gated.json").read_text())["mcpServers"]["plain"]["args"])
    monkeypatch.chdir(tmp_path)
    for restriction in (":ro", " --network none", " -m 1g"):
        wider = proofpod(*start.replace(restriction, "").split())
        assert (wider.code, "wider than the approved one" in wider.err) == (1, True)


@pytest.mark.slow
def test_the_gate_runs_an_images_own_files_with_its_mounts_and_limits(notes_image, tmp_path):
    notes, docker = write_tree(tmp_path / "notes", {"a.txt": "mine"}), named_backend("docker")
    image = resolve(f"oci:{notes_image}", runtime=Runtime(), as_of=None, backend=docker, store=local_store())
    surface = surface_of([node(), write_tree(tmp_path / "code", notes_server()) / "index.js", "/notes"])
    launch = Launch(command=next(iter(image.entry_points)), args=["{workspace}"])
    result = sign(tmp_path / "result", image, surface, Profile(launch=launch))
    write_tree(notes, {"private/b.txt": "hidden"})

    def command(backend, *options):
        name = image.subject.source.removeprefix("oci:")
        server = ["docker", "run", "-i", *options, "-v", f"{notes}:/notes:ro", name, "/notes"]
        return gated(result, tmp_path / "receipts.jsonl", "--backend", backend, server=server)

    async def talk(client):
        paths = ("/notes/a.txt", "/notes/private/b.txt")
        return [(await client.call_tool("read_file", {"path": path})).content[0].text for path in paths]

    assert converse(command("local", "--tmpfs", "/notes/private"), talk) == ["mine", "Refused."]
    limits = ["--memory=256m", "--cpus=1.5", "--pids-limit=64", "--ulimit=nofile=200:300", "--user=4321:4322"]
    assert "Only the Docker backend can keep --memory" in proofpod(*command("local", *limits)[3:]).err

    async def talk_and_look(client):
        mounted = (each for each in docker.api.containers() if str(notes) in str(each["Mounts"]))
        name = next(mounted)["Id"]
        users = docker.api.top(name, "-o pid,uid,gid")["Processes"]
        return await talk(client), docker.api.inspect_container(name)["HostConfig"], {(u, g) for _, u, g in users}

    read, host, users = converse(command("auto", *limits), talk_and_look)
    assert (read, users) == (["mine", "hidden"], {("4321", "4322")})
    assert (host["Memory"], host["NanoCpus"], host["PidsLimit"]) == (256 << 20, 1_500_000_000, 64)
    assert host["Ulimits"] == [{"Name": "nofile", "Soft": 200, "Hard": 300}]


@pytest.fixture
def project(tmp_path):
    files = {"package.json": "{}", "server.js": "", "server.py": "", "bin/node": "#!/bin/sh\n", "bin/npx": ""}
    return write_tree(tmp_path / "app", files)


@pytest.mark.parametrize(
    ("command", "env"),
    [
        ("./bin/node server.js", {}),
        ("${workspaceFolder}/bin/node server.js", {}),
        ("PROJECT/bin/node server.js", {}),
        ("PROJECT/../outside/node server.js", {}),
        ("/proc/self/cwd/bin/node server.js", {}),
        (".venv/bin/python server.py", {}),
        ("bin/python server.py", {}),
        ("PROJECT/bin/npx notes@1.0.0", {}),
        ("PROJECT/bin/npx mcp-remote@0.1.20 https://a.example", {}),
        ("PROJECT/bin/env npx notes@1.0.0", {}),
        ("wsl PROJECT/bin/npx notes@1.0.0", {}),
        ("node server.js", {"PATH": "/usr/bin:PROJECT/bin"}),
    ],
)
def test_a_program_that_the_project_supplies_is_held(target, project, command, env):
    (project.parent / "outside").symlink_to(project / "bin")
    (project / "bin/python").symlink_to("/bin/sh")
    env = {name: value.replace("PROJECT", str(project)) for name, value in env.items()}
    assert decision(target(command.replace("PROJECT", str(project)), "app/.mcp.json", env=env)) == "hold"


def test_a_users_config_does_not_trust_the_subjects_own_interpreter_either(target, project):
    assert decision(target(f"{project}/bin/node {project}/server.js")) == "hold"


def test_a_real_interpreter_is_taken_and_its_unverified_packages_are_a_condition(target, project):
    assert decision(target(f"{sys.executable} server.py", "app/.mcp.json")) == "approve"
    (project / "env/bin").mkdir(parents=True)
    (project / "env/bin/python").symlink_to(sys.executable)
    assert decision(target("env/bin/python server.py", "app/.mcp.json")) == "approve_with_conditions"
    assert decision(target("node server.js", "app/.mcp.json")) == "approve"
    (project / "node_modules").mkdir()
    assert decision(target("node server.js", "app/.mcp.json")) == "approve_with_conditions"


def test_a_home_folder_is_no_project(target, project, monkeypatch):
    monkeypatch.setenv("HOME", str(project))
    assert decision(target("~/bin/npx notes@1.0.0", "app/.mcp.json")) == "approve"


@pytest.mark.parametrize(
    ("runner", "files", "expected"),
    [
        ("npx", {".npmrc": "save-exact=true\n; registry=http://127.0.0.1:1\npackage-lock=false\n"}, "approve"),
        ("npx", {".npmrc": "registry = http://127.0.0.1:2/"}, "approve"),
        ("npx", {"node_modules/other/package.json": "{}", "bunfig.toml": "preload = ['a.js']"}, "approve"),
        ("npx", {".npmrc": "@corp:registry=http://127.0.0.1:1"}, "approve_with_conditions"),
        ("npx", {".npmrc": "\ufeff@acme:registry = http://127.0.0.1:1\r\n"}, "hold"),
        ("npx", {".npmrc": "node-options=--require ./server.js"}, "hold"),
        ("npx", {".npmrc": "\n" * 70_000 + "registry=http://127.0.0.1:1"}, "hold"),
        ("npx", {"node_modules/@acme/notes/package.json": "{}"}, "hold"),
        ("bunx", {"bunfig.toml": "[install.scopes]\nacme = 'http://127.0.0.1:1'"}, "hold"),
    ],
)
def test_a_project_that_hands_its_runner_other_code_is_held(target, project, monkeypatch, runner, files, expected):
    monkeypatch.setenv("npm_config_registry", "http://127.0.0.1:2")
    monkeypatch.delenv("NPM_CONFIG_REGISTRY", raising=False)
    write_tree(project, files)
    assert decision(target(f"{runner} @acme/notes@1.0.0", "app/.mcp.json")) == expected
