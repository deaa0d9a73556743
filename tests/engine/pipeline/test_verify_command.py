"""`verify` and `replay`, as a user runs them."""

import os
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from tests.support.cli import proofpod
from tests.support.verifying import NODE

EVIDENCE = {"manifest.json", "plan.json", "surface.json", "history.jsonl", "sbom.json", "results.sarif", "report.html"}


@pytest.fixture(autouse=True)
def own_home(tmp_path, monkeypatch):
    monkeypatch.setenv("PROOFPOD_HOME", str(tmp_path / "home"))
    monkeypatch.setenv("PROOFPOD_BACKEND", "local")


def verify(tmp_path, arguments):
    return proofpod("verify", NODE, "--json", "--out", tmp_path / "out", "--", *arguments.split())


def test_a_finding_is_signed_and_replays_on_the_tested_code_alone(tmp_path):
    ran, out = verify(tmp_path, "annotations broken {workspace}"), tmp_path / "out"
    assert ran.code == 1
    assert {path.name for path in out.iterdir()} >= EVIDENCE
    finding = ran.json()["findings"][0]
    again = proofpod("replay", out, finding["id"], "--json")
    assert (again.code, again.json()["findings"][0]["id"]) == (1, finding["id"])
    assert proofpod("replay", out, "--json").json()["reproduced"] is True
    assert proofpod("replay", out, "no-such-id").code == 6
    copy = shutil.copytree(NODE, tmp_path / "copy")
    assert proofpod("replay", out, finding["id"], "--artifact", copy).code == 1
    (copy / "mend.js").touch()
    other = proofpod("replay", out, finding["id"], "--artifact", copy)
    assert (other.code, other.out) == (3, "")
    assert "differs from what was tested" in other.err
    with (out / "plan.json").open("a") as plan:
        plan.write(" ")
    assert "was changed" in proofpod("replay", out).err


def test_a_banner_is_a_note_and_the_manifest_checks(tmp_path):
    ran = verify(tmp_path, "banner {workspace}")
    assert (ran.code, ran.json()["verdict"]) == (0, "pass_with_notes")
    assert "stdout_banner" in {note["code"] for note in ran.json()["notes"]}
    (tmp_path / "key.pem").write_text(proofpod("key").out)
    assert proofpod("check", tmp_path / "out/manifest.json", "--key", tmp_path / "key.pem").code == 0


@pytest.mark.slow
@pytest.mark.parametrize(
    ("server", "reason"),
    [("refuses_all", "No honest call succeeded"), ("constant", "did anything"), ("hollow", "schemas omit")],
)
def test_a_server_that_shows_nothing_gets_no_manifest(tmp_path, server, reason):
    ran = verify(tmp_path, f"{server} {{workspace}}")
    assert (ran.code, ran.json()["verdict"]) == (5, "inconclusive")
    assert reason in " ".join(ran.json()["reasons"])
    assert not (tmp_path / "out/manifest.json").exists()


@pytest.mark.parametrize(
    ("server", "cause"),
    [("exits", "exited at start with code 1"), pytest.param("hangs", "never answered", marks=pytest.mark.long)],
)
def test_a_server_that_does_not_start_is_told_of_with_its_cause(tmp_path, server, cause):
    ran = verify(tmp_path, server)
    assert ran.code == 3
    assert cause in ran.json()["error"]["message"]


@pytest.mark.parametrize(
    ("arguments", "code", "cause"),
    [
        (["npm:@modelcontextprotocol/server-filesystemm"], 3, "server-filesystemm"),
        ([NODE, "--as-of", "yesterday"], 6, "not a date"),
        ([NODE, "--env", "NOVALUE"], 6, "NAME=VALUE"),
        ([NODE, "--profile", "missing.toml"], 6, "missing.toml"),
        ([NODE, "--", "{worksapce}"], 6, "worksapce"),
    ],
)
def test_bad_input_gets_its_exit_code_and_cause(arguments, code, cause):
    ran = proofpod("verify", *arguments)
    assert ran.code == code
    assert cause in ran.err
    assert "Traceback" not in ran.err


def descendants(pid):
    try:
        children = [
            int(each) for path in Path(f"/proc/{pid}/task").glob("*/children") for each in path.read_text().split()
        ]
    except OSError:
        return []
    return [*children, *(further for child in children for further in descendants(child))]


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(") ")[2][0] != "Z"
    except OSError:
        return False


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGKILL])
def test_ending_the_command_leaves_no_process(tmp_path, how):
    command = [sys.executable, "-m", "proofpod.cli", "verify", NODE, "--", "never_answers", "{workspace}"]
    with subprocess.Popen(
        command, stderr=subprocess.PIPE, text=True, preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL)
    ) as process:
        assert any("Finding a call that works" in line for line in process.stderr)
        pod = descendants(process.pid)
        os.kill(process.pid, how)
        assert "Traceback" not in process.stderr.read()
    deadline = time.monotonic() + 60
    while any(map(is_running, pod)) and time.monotonic() < deadline:
        time.sleep(0.05)
    assert pod
    assert not any(map(is_running, pod))
