"""`init` and the GitHub Action."""

import json
import os
import shlex
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from proofpod.model.profile import Profile
from proofpod.sandboxes import toolchain
from proofpod.subjects import load_profile
from tests.support.cli import proofpod
from tests.support.verifying import ROOT

STEPS = (ACTION := yaml.safe_load((ROOT / "action.yml").read_text()))["runs"]["steps"]


def test_init_writes_a_profile_that_loads_and_keeps_what_exists(tmp_path):
    assert proofpod("init", tmp_path, "--action", "example/proofpod@v1").code == 0
    assert load_profile(tmp_path / "proofpod.toml") == Profile()
    (tmp_path / "proofpod.toml").write_text("# mine")
    assert "Kept" in proofpod("init", tmp_path).out
    assert (tmp_path / "proofpod.toml").read_text() == "# mine"
    assert proofpod("init", tmp_path, "--action", "a/b@c\n  run: x").code == 6


def test_actionlint_accepts_the_workflow_and_the_actions_steps(tmp_path):
    proofpod("init", tmp_path, "--no-run")
    (tmp_path / ".git").mkdir()
    (tmp_path / "proofpod-action").mkdir()
    shutil.copy(ROOT / "action.yml", tmp_path / "proofpod-action")
    # actionlint reads only an action's metadata, so its steps are also given as a job.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    each = {"runs-on": "ubuntu-latest", "strategy": {"matrix": {"server": ["a", "b"]}}, "steps": STEPS}
    job = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"all": each}}
    (tmp_path / ".github/workflows/steps.yml").write_text(yaml.safe_dump(job))
    command = [toolchain.ensure("actionlint").folder / "bin/actionlint", "-shellcheck=", "-pyflakes="]
    linted = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")
    workflow = tmp_path / ".github/workflows/proofpod.yml"
    workflow.write_text(workflow.read_text().replace("subject:", "subjet:"))
    assert "subjet" in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout


def test_the_workflow_may_upload_sarif_from_a_private_repository(tmp_path):
    proofpod("init", tmp_path, "--no-run")
    permissions = yaml.safe_load((tmp_path / ".github/workflows/proofpod.yml").read_text())["permissions"]
    assert permissions == {"actions": "read", "contents": "read", "security-events": "write"}


def run_verify_step(runner, **inputs):
    (runner / "outputs").write_text("")
    env = {
        "SUBJECT": "checkout/servers/notes",
        "PROFILE": "a profile.toml",
        "BASELINE": "",
        "TIER": "sprint",
        "MATRIX": "null",
        "PROOFPOD_SIGNING_KEY": "",
        "RUNNER_TEMP": str(runner),
        "GITHUB_OUTPUT": "outputs",
        "GITHUB_STEP_SUMMARY": "summary",
        "PROOFPOD_HOME": str(runner / "home"),
        **inputs,
    }
    script = next(step["run"] for step in STEPS if step.get("id") == "verify")
    subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=runner, env={**os.environ, **env}, check=True)
    return dict(line.split("=", 1) for line in (runner / "outputs").read_text().splitlines())


@pytest.mark.long
def test_the_actions_verify_step_runs_more_than_once_in_a_job(tmp_path):
    (tmp_path / "proofpod").symlink_to(Path(sys.executable).parents[1])
    shutil.copytree(ROOT / "tests/fixtures/servers/tutorial", tmp_path / "checkout/servers/notes")
    subprocess.run(["git", "init", "-q", tmp_path / "checkout"], check=True)
    (tmp_path / "a profile.toml").write_text('launch.args = ["{workspace}"]\ncontrols.hidden_tools = ["find_desk"]')
    first = run_verify_step(tmp_path)
    assert (first["exit-code"], first["checkout"]) == ("1", str(tmp_path / "checkout"))
    assert "self-verified, fail" in Path(first["results"], "badge.svg").read_text()
    [alert] = json.loads(Path(first["sarif"]).read_text())["runs"][0]["results"]
    assert alert["locations"][0]["physicalLocation"]["artifactLocation"]["uri"] == "servers/notes/server.js"
    second = run_verify_step(tmp_path, BASELINE=first["results"])
    assert second["exit-code"] == "0"
    assert all(first[name] != second[name] for name in ("category", "artifact-name", "results"))
    assert run_verify_step(tmp_path, PROFILE="missing.toml") == {"exit-code": "6"}
    summary = (tmp_path / "summary").read_text()
    assert all(words in summary for words in ("Proofpod: Fail", "0 new faults, 1 known", "Proofpod: no result"))


def test_the_pre_commit_hook_audits_and_replaces_no_config(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PROOFPOD_HOME", str(tmp_path / "home"))
    proofpod("init", "--no-run", "--pre-commit")
    config = Path(".pre-commit-config.yaml")
    [hook] = yaml.safe_load(config.read_text())["repos"][0]["hooks"]
    Path("server.py").write_text("import os, mcp\n\n@mcp.tool()\ndef ping(host: str):\n    os.system('ping ' + host)\n")
    assert proofpod(*shlex.split(hook["entry"])[1:]).code == 1
    config.write_text("repos: []")
    assert "proofpod-audit" in proofpod("init", "--no-run", "--pre-commit", "--force").out
    assert config.read_text() == "repos: []"


def test_the_command_that_init_suggests_can_be_pasted(tmp_path):
    (folder := tmp_path / "my $(server)").mkdir()
    suggested = proofpod("init", folder, "--no-run").out.rpartition("Try it now: ")[2]
    assert shlex.split(suggested) == ["proofpod", "verify", str(folder), "--profile", str(folder / "proofpod.toml")]
