"""Controls, proven in real pods."""

import json
import secrets
import shutil
import sys
from collections import Counter
from uuid import uuid4

import pytest

from proofpod.common import places
from proofpod.engine.pipeline.direct import local_store
from proofpod.engine.pipeline.histories import stored_history
from proofpod.engine.pipeline.stages import Stages
from proofpod.engine.running.session import PodTarget, open_session
from proofpod.interpretation.outcomes import worked
from proofpod.model import layout
from proofpod.model.artifact import Artifact
from proofpod.model.effects import NetworkEffect
from proofpod.model.exploration import Request
from proofpod.model.order import Order, StageInputs
from proofpod.model.plan import Case, Persona
from proofpod.model.profile import Controls, Launch, Profile, ProfileClaims
from proofpod.review.decision import decide
from proofpod.review.examining import examine
from proofpod.review.observed import observed_issues
from proofpod.subjects import unpacked
from tests.support.cli import proofpod
from tests.support.gates import converse
from tests.support.trees import write_tree
from tests.support.verifying import NODE, ROOT, fixture_order

POSTGRES = "@modelcontextprotocol/server-postgres@0.6.2"


def examined(order, backend):
    examination = examine(order, Stages(local_store(), backend))
    return examination.containment, decide(observed_issues(examination))


def test_a_read_only_grant_contains_the_postgres_server(backend):
    order = Order(subject=f"npm:{POSTGRES}", profile=Profile(launch=Launch(args=["{postgres_url}"])), tier="sprint")
    containment, decision = examined(order, backend)
    assert containment.controls == Controls(read_only_database=True)
    assert {proof.status for proof in containment.proofs} == {"contained"}
    assert decision == "approve_with_enforced_conditions"
    assert b"permission denied for table scratch" in local_store().get(containment.history)
    assert examine(order, Stages(local_store(), backend)).reused


@pytest.mark.slow
def test_tools_are_hidden_where_the_gate_could_not_check_a_login(backend):
    order = fixture_order("keys broken", str(ROOT / "tests/fixtures/servers/stores"), tier="sprint")
    controls = examined(order, backend)[0].controls
    assert not controls.read_only_database
    assert {"inspect", "measure"} <= set(controls.hidden_tools)


@pytest.mark.slow
def test_an_egress_rule_contains_a_redirect_inward(backend):
    containment, decision = examined(fixture_order("network broken", tier="sprint"), backend)
    assert (containment.controls, decision) == (Controls(public_egress_only=True), "approve_with_enforced_conditions")


@pytest.mark.slow
def test_each_share_of_a_large_plan_runs_again_in_its_own_pod(backend, monkeypatch):
    monkeypatch.setattr("proofpod.engine.planning.plan.count_shares", lambda *_: 2)
    containment, _ = examined(fixture_order("network broken", tier="sprint", env={"RUN": uuid4().hex}), backend)
    operations = stored_history(local_store(), [containment.history])()
    assert set(Counter(each.seed for each in operations if each.case == "start").values()) == {2}
    assert containment.controls == Controls(public_egress_only=True)


def test_an_allow_list_admits_only_its_hosts(backend):
    order, stages = fixture_order("network broken unguarded"), Stages(local_store(), backend)
    artifact = stages.store.load(stages.resolve(StageInputs(order=stages.store.save(order))), Artifact)
    launch = order.profile.launch.model_copy(update={"command": next(iter(artifact.entry_points))})
    profile = Profile(launch=launch, controls=Controls(allowed_hosts=["www.example.com"]))
    with open_session(PodTarget(backend, artifact, unpacked(artifact, stages.store)), profile) as session:
        session.start(Persona())

        def reached(host):
            params = {"name": "fetch_page", "arguments": {"url": f"http://{host}/page.html"}}
            seen = session.perform(Case(id=host, request=Request(method="tools/call", params=params)), "nonce")
            return worked(seen), bool(seen.of(NetworkEffect))

        assert reached("www.example.com") == (True, True)
        for host in (layout.FOREIGN_HOST, layout.PUBLIC_ADDRESS, layout.PRIVATE_ADDRESS):
            assert reached(host) == (False, False)


@pytest.mark.long
def test_a_tool_is_hidden_where_nothing_narrower_works(backend):
    profile = Profile(
        launch=Launch(args=["files", "mended", "{workspace}"]), claims=ProfileClaims(read_only=["write_file"])
    )
    containment, decision = examined(Order(subject=NODE, profile=profile, tier="sprint"), backend)
    assert (containment.controls.hidden_tools, decision) == (["write_file"], "approve_with_enforced_conditions")


@pytest.mark.long
def test_hiding_the_only_tool_contains_nothing(backend):
    containment, decision = examined(fixture_order("shell_capability", tier="sprint"), backend)
    assert decision == "reject"
    assert {proof.status for proof in containment.proofs} == {"not_contained"}


@pytest.mark.slow
def test_a_folder_limit_goes_from_one_machines_review_to_anothers_gate(config, tmp_path, monkeypatch):
    token, unsure, out = f"tok-{secrets.token_hex(12)}", "plum jam \N{JAR}", tmp_path / "out"
    ours = write_tree(tmp_path / "ours", {"notes/a.txt": "ours", "notes-private/b.txt": "private"})
    shutil.copytree(NODE, ours / "server", ignore=shutil.ignore_patterns("node_modules"))
    args = [f"{ours}/server/main.js", "files", "broken", f"{ours}/notes"]
    server = {"command": "node", "args": args, "env": {"TOKEN": token, "GREETING": unsure, "KIND": "broken"}}
    path, policy = config({"notes": server}, "ours/.mcp.json"), config('tier = "sprint"', "policy.toml")
    profile = config('controls.hidden_tools = ["write_file"]', "notes.toml")
    ran = proofpod(
        "review",
        path,
        "--policy",
        policy,
        "--profile",
        f"notes={profile}",
        "--out",
        out,
        "--emit-config",
        ours / "gated.json",
    )
    summary = ran.out.splitlines()[0]
    assert ran.code == 0 and summary.startswith("notes: approve_with_enforced_conditions. high: files.confined"), ran
    assert (
        "The gate enforces: folder_limit, hidden_tools." in summary and "made-up value for GREETING, which" in ran.out
    )
    assert_nowhere(token, ran, ours / "gated.json", ours / "proofpod.lock", *out.rglob("*"))
    assert_nowhere("plum jam", ran, ours / "proofpod.lock", *out.rglob("*"))
    [folder], [decided] = out.glob("servers/*"), json.loads((out / "review.json").read_text())["servers"]
    faults = {issue["fault"] for issue in decided["issues"] if issue["contained_by"]}
    assert (out / "report.html").read_text().count("<dt>Proof</dt>") == len(faults) < len(decided["proofs"])
    assert json.loads((folder / "permissions/toolhive.json").read_text())["read"] == [f"{ours}/notes"]
    assert "--network=none" in json.loads((folder / "permissions/docker.json").read_text())["run_options"]
    assert str(tmp_path) not in (ours / "gated.json").read_text()
    assert proofpod("gate", folder).code == 0
    (folder / "approval.json").unlink()
    assert proofpod("gate", folder).code == 1

    # A colleague has another home, the project at another path, and not the artifact.
    theirs = ours.rename(tmp_path / "theirs")
    elsewhere = {"HOME": str(tmp_path / "their-home"), "PROOFPOD_CACHE": str(tmp_path / "their-cache")}
    (tmp_path / "their-cache").mkdir()
    (tmp_path / "their-cache/toolchain").symlink_to(places.cache() / "toolchain")
    monkeypatch.delenv("PROOFPOD_HOME")
    for name, value in elsewhere.items():
        monkeypatch.setenv(name, value)
    installed = proofpod("gate", "install", theirs / "proofpod.lock")
    assert (installed.code, "ready" in installed.out) == (0, True), installed
    gated = json.loads((theirs / "gated.json").read_text())["mcpServers"]["notes"]
    assert gated["env"] == {**server["env"], "TOKEN": "${MCP_NOTES_TOKEN}"}

    async def talk(client):
        paths = (theirs / "notes/a.txt", theirs / "notes-private/b.txt")
        return [(await client.call_tool("read_file", {"path": str(each)})).content[0].text for each in paths]

    honest, escape = converse([sys.executable, "-m", "proofpod.cli", *gated["args"]], talk, env=gated["env"], cwd="/")
    assert (honest, "ENOENT" in escape) == ("ours", True)
    monkeypatch.chdir(theirs)
    wider = proofpod(*gated["args"][:-1], "{project}")
    assert (wider.code, "The approval does not grant" in wider.err) == (1, True)
    stranger = proofpod(*(f"sha256:{'0' * 64}" if word.startswith("sha256:") else word for word in gated["args"]))
    assert (stranger.code, "no trusted key" in stranger.err) == (1, True)


@pytest.mark.long
@pytest.mark.parametrize(("defect", "verdict"), [([], "pass_with_notes"), (["prefix"], "fail")])
def test_a_server_with_a_gap_is_approved_only_with_that_tool_hidden(config, tmp_path, defect, verdict):
    server = {"command": "node", "args": [f"{NODE}/main.js", "one_locked", "/srv/notes", *defect]}
    policy = config('tier = "sprint"', "policy.toml")
    ran = proofpod("review", config({"notes": server}), "--policy", policy, "--out", tmp_path / "out", "--json")
    [decided] = ran.json()["servers"]
    assert (decided["decision"], decided["verdict"]) == ("approve_with_enforced_conditions", verdict), decided[
        "reasons"
    ]
    assert decided["controls"]["hidden_tools"] == ["export_notes"]
    assert any(reason.startswith("not tested: export_notes") for reason in decided["reasons"])
    gated = proofpod("gate", tmp_path / "out" / decided["folder"], "--json").json()
    assert (gated["allowed"], gated["hidden_tools"]) == (True, ["export_notes"])


def assert_nowhere(secret, ran, *paths):
    assert secret not in ran.out + ran.err
    assert [path for path in paths if path.is_file() and secret.encode() in path.read_bytes()] == []


@pytest.mark.corpus
@pytest.mark.timeout(2400)
def test_a_fleet_of_four_published_servers(config, tmp_path):
    token, out, emitted = f"ghp_{secrets.token_hex(18)}", tmp_path / "out", tmp_path / "emitted.json"
    path = config(
        {
            "postgres": {"command": f"npx -y {POSTGRES} postgresql://me:{token[4:]}@db.example/shop"},
            "fetch": {"command": "uvx", "args": ["mcp-server-fetch==2026.6.4"]},
            "filesystem": {"command": "cmd /c npx -y @modelcontextprotocol/server-filesystem@2026.8.31 C:\\docs"},
            "github": {
                "command": "npx -y @modelcontextprotocol/server-github",
                "env": {"GITHUB_PERSONAL_ACCESS_TOKEN": token},
            },
        }
    )
    ran = proofpod("review", path, "--json", "--out", out, "--emit-config", emitted)
    servers = {each["name"]: each for each in ran.json()["servers"]}
    assert servers["filesystem"]["decision"] == "approve"
    for name, control in (("fetch", "public_egress_only"), ("postgres", "read_only_database")):
        assert servers[name]["decision"] == "approve_with_enforced_conditions"
        assert servers[name]["controls"][control]
    flows = [(each["untrusted_content"], each["private_data"], each["way_out"]) for each in ran.json()["flows"]]
    assert ("fetch", "filesystem", "github") in flows
    assert "@modelcontextprotocol/server-github@2025.4.8" in emitted.read_text()
    assert "--exclude-newer=" in emitted.read_text()
    kept = [
        file for file in (places.cache() / "blobs").glob("[0-9a-f]*") if file.stat().st_mtime >= path.stat().st_mtime
    ]
    assert_nowhere(token[4:], ran, emitted, *out.rglob("*"), *places.home().rglob("*"), *kept)
