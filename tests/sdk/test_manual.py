"""The examples of docs/sdk.md, in a project of their own."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.support.cli import proofpod
from tests.support.manual import HELPDESK, examples
from tests.support.verifying import ROOT

SCRIPT, TEST = examples("sdk.md", "python")
FAILING = TEST.replace("stay_private", "leak").replace("tier=", 'env={"HELPDESK_FLAWED": "1"}, tier=')


def run(folder, *command):
    env = {**os.environ, "PROOFPOD_HOME": str(folder / "home"), "PYTEST_ADDOPTS": ""}
    return subprocess.run(command, cwd=folder, env=env, capture_output=True, text=True)


def follow_the_manual(folder, python, *pytest_options):
    shutil.copytree(HELPDESK, folder / "server")
    (folder / "proofpod.toml").write_text(examples("rules.md", "toml")[0])
    (folder / "issuer.pem").write_text(run(folder, python, "-m", "proofpod.cli", "key").stdout)
    script = run(folder, python, "-c", SCRIPT)
    assert (script.returncode, script.stdout[:4]) == (0, "pass"), script.stderr
    (folder / "test_server.py").write_text(f"{TEST}\n\n{FAILING}")
    tested = run(folder, python, "-m", "pytest", "-q", *pytest_options).stdout
    assert "1 failed, 1 passed" in tested
    assert "FAIL  helpdesk 1.0.0" in tested and "HIGH rule.private-tickets in get_ticket" in tested
    assert "pytest_plugin.py" not in tested


@pytest.mark.slow
def test_the_examples_run(tmp_path):
    # The checkout's entry points are only as new as its last install.
    follow_the_manual(tmp_path, sys.executable, "--disable-plugin-autoload", "-p", "proofpod.sdk.pytest_plugin")


@pytest.mark.corpus
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_the_examples_run_when_installed_outside_the_checkout(tmp_path, source):
    requirement = f"git+file://{ROOT}"
    if source == "wheel":
        subprocess.run(
            [sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path], cwd=ROOT, check=True
        )
        requirement = next(tmp_path.glob("*.whl"))
    subprocess.run([sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv"], check=True)
    python = tmp_path / "venv/bin/python"
    pip = [sys.executable, "-m", "pip", "--python", python, "install", "--quiet", "--no-compile"]
    subprocess.run([*pip, "-c", ROOT / "scripts/requirements.txt", requirement, "pytest"], check=True)
    (tmp_path / "project").mkdir()
    follow_the_manual(tmp_path / "project", python)


def test_the_hook_is_the_one_that_init_writes(tmp_path):
    proofpod("init", tmp_path, "--no-run", "--pre-commit")
    [shown] = examples("authors.md", "yaml")
    assert yaml.safe_load(shown) == yaml.safe_load(Path(tmp_path, ".pre-commit-config.yaml").read_text())
