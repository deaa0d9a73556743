"""Result folders, a bundle and an approval from an earlier release still open whole."""

from datetime import UTC, datetime
from functools import partial
from pathlib import Path

import pytest

from proofpod.gating import admission
from tests.support.cli import proofpod

WHILE_VALID, AFTER_EXPIRY = "2027-01-15", "2027-04-15"
FINDING = "9fda108656b9"
APPROVED = "review/servers/1-notes"


def check(name, at=WHILE_VALID):
    ran = proofpod("check", name, "--key", "key.pub", "--at", at, "--json")
    return ran.code, {line: outcome["status"] for line, outcome in ran.json()["checks"].items()}


def gate(name, at=WHILE_VALID):
    """The command has no --at, so that nobody can gate by a date of their choosing."""
    with pytest.MonkeyPatch.context() as patch:
        moment = datetime.fromisoformat(at).replace(tzinfo=UTC)
        patch.setattr(admission, "admit", partial(admission.admit, now=moment))
        return proofpod("gate", name, "--key", "key.pub", "--json")


@pytest.mark.parametrize(
    ("name", "code", "verdict"),
    [("pass", 0, "ok"), ("fail", 1, "failed"), ("bundle.zip", 1, "failed"), (APPROVED, 1, "failed")],
)
def test_check_finds_the_signature_and_all_evidence_intact(name, code, verdict):
    intact = dict.fromkeys(("signature", "issuer", "validity", "evidence"), "ok")
    unknown = dict.fromkeys(("coverage", "log", "revocation"), "not_checked")
    assert check(name) == (code, {**intact, **unknown, "verdict": verdict})


def test_check_still_notices_expiry_and_changed_evidence():
    code, statuses = check("pass", AFTER_EXPIRY)
    assert (code, statuses["validity"]) == (1, "expired")
    with Path("pass/history.jsonl").open("a") as history:
        history.write("\n")
    code, statuses = check("pass")
    assert (code, statuses["evidence"] == "ok") == (1, False)


def test_a_result_folder_can_be_bundled_again():
    assert proofpod("bundle", "pass", "--out", "again.zip").code == 0
    assert check("again.zip") == check("pass")


def test_diff_shows_a_new_fault():
    ran = proofpod("diff", "pass", "fail", "--json")
    assert (ran.code, [fault["findings"] for fault in ran.json()["faults"]["new"]]) == (1, [[FINDING]])


def test_diff_of_two_results_with_no_ledger_reads_as_it_did_when_they_were_written():
    ran = proofpod("diff", "fail", "pass", "--json")
    faults = ran.json()["faults"]
    assert (ran.code, faults["not_retested"], [fault["findings"] for fault in faults["mended"]]) == (0, [], [[FINDING]])


@pytest.mark.parametrize(("name", "allowed"), [("pass", True), ("fail", False), ("bundle.zip", False)])
def test_the_gate_goes_by_the_verdict_and_admits_that_coverage_is_unknown(name, allowed):
    answer = gate(name).json()
    assert (answer["allowed"], answer["shows_coverage"]) == (allowed, False)


def test_an_approval_lets_a_failing_server_in_until_it_expires():
    ran = gate(APPROVED)
    assert (ran.code, [condition["control"] for condition in ran.json()["conditions"]]) == (0, ["folder_limit"])
    assert gate(APPROVED, AFTER_EXPIRY).code == 1
    Path(APPROVED, "approval.json").unlink()
    assert gate(APPROVED).code == 1


def test_a_replay_asks_for_the_artifact_when_the_cache_lacks_it():
    ran = proofpod("replay", "fail", FINDING)
    assert (ran.code, "--artifact" in ran.err) == (3, True), ran.err


def test_a_replay_refuses_other_code_than_was_tested():
    Path("broken/index.js").write_text("// Something else.\n")
    ran = proofpod("replay", "fail", FINDING, "--artifact", "broken")
    assert (ran.code, "differs from what was tested" in ran.err) == (3, True), ran.err


def test_one_finding_of_a_bundle_replays():
    ran = proofpod("replay", "bundle.zip", FINDING, "--artifact", "broken", "--json")
    assert ran.code == 1, ran.err
    assert [finding["id"] for finding in ran.json()["findings"]] == [FINDING]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "artifact", "findings"), [("fail", "broken", [FINDING]), ("pass", "mended.tgz", [])], ids=["fail", "pass"]
)
def test_a_whole_plan_replays_to_the_same_verdict(name, artifact, findings):
    ran = proofpod("replay", name, "--artifact", artifact, "--json")
    assert "verdict" in ran.json(), ran.err
    again = ran.json()
    assert (again["verdict"], [finding["id"] for finding in again["findings"]]) == (name, findings), again["gaps"]
    assert again["reproduced"]
