"""`init` and the GitHub Action."""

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
from tests.support.verifying import NODE, ROOT

STEPS = (ACTION := yaml.safe_load((ROOT / "action.yml").read_text()))["runs"]["steps"]


def test_init_writes_a_profile_that_loads_and_keeps_what_exists(tmp_path):
    assert proofpod("init", tmp_path, "--action", "example/proofpod@v1").code == 0
    assert load_profile(tmp_path / "proofpod.toml") == Profile()
    (tmp_path / "proofpod.toml").write_text("# mine")
    assert "Kept" in proofpod("init", tmp_path).out
    assert (tmp_path / "proofpod.toml").read_text() == "# mine"
    assert proofpod("init", tmp_path, "--action", "a/b@c\n  run: x").code == 6


def test_actionlint_accepts_the_workflow_and_the_actions_steps(tmp_path):
    proofpod("init", tmp_path)
    (tmp_path / ".git").mkdir()
    (tmp_path / "proofpod-action").mkdir()
    shutil.copy(ROOT / "action.yml", tmp_path / "proofpod-action")
    # actionlint reads only an action's metadata, so its steps are also given as a job.
    inputs = {name: {"type": "string"} for name in ACTION["inputs"]}
    job = {"on": {"workflow_call": {"inputs": inputs}}, "jobs": {"all": {"runs-on": "ubuntu-latest", "steps": STEPS}}}
    (tmp_path / ".github/workflows/steps.yml").write_text(yaml.safe_dump(job))
    command = [toolchain.ensure("actionlint").folder / "bin/actionlint", "-shellcheck=", "-pyflakes="]
    linted = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (linted.returncode, linted.stdout) == (0, "")
    workflow = tmp_path / ".github/workflows/proofpod.yml"
    workflow.write_text(workflow.read_text().replace("subject:", "subjet:"))
    assert "subjet" in subprocess.run(command, cwd=tmp_path, capture_output=True, text=True).stdout


@pytest.mark.slow
def test_the_actions_verify_step_leaves_sarif_and_a_self_verified_badge(tmp_path):
    (tmp_path / "proofpod").symlink_to(Path(sys.executable).parents[1])
    (tmp_path / "a profile.toml").write_text('[launch]\nargs = ["files", "broken", "{workspace}"]')
    env = {
        "SUBJECT": NODE,
        "PROFILE": "a profile.toml",
        "TIER": "sprint",
        "PROOFPOD_SIGNING_KEY": "",
        "RUNNER_TEMP": str(tmp_path),
        "GITHUB_OUTPUT": "outputs",
        "PROOFPOD_HOME": str(tmp_path / "home"),
    }
    script = next(step["run"] for step in STEPS if step.get("id") == "verify")
    subprocess.run(["bash", "-eo", "pipefail", "-c", script], cwd=tmp_path, env={**os.environ, **env}, check=True)
    outputs = dict(line.split("=", 1) for line in (tmp_path / "outputs").read_text().splitlines())
    assert outputs["exit-code"] == "1"
    assert "self-verified, fail" in Path(outputs["results"], "badge.svg").read_text()
    assert "files.confined" in Path(outputs["results"], "results.sarif").read_text()


def test_the_command_that_init_suggests_can_be_pasted(tmp_path):
    (folder := tmp_path / "my $(server)").mkdir()
    suggested = proofpod("init", folder).out.rpartition("Try it now: ")[2]
    assert shlex.split(suggested) == ["proofpod", "verify", str(folder), "--profile", str(folder / "proofpod.toml")]
