"""The promises of the method itself: stages from blobs alone, repeatable findings, no blind pass."""

import asyncio
import json
import os
import subprocess
import sys

import pytest

from proofpod.common.errors import SandboxError
from proofpod.engine.pipeline.sequence import run_stages
from proofpod.model import wire
from proofpod.model.result import Result
from proofpod.sandboxes.link import Link
from proofpod.store import FolderStore
from tests.support.verifying import fixture_order, run_order, verify_fixture

ONE_STAGE = """
import sys
from pathlib import Path
from proofpod.model.order import StageInputs
from proofpod.engine.pipeline.stages import Stages
from proofpod.sandboxes.choice import choose_backend
from proofpod.store import FolderStore
stages = Stages(FolderStore(Path(sys.argv[1])), choose_backend("local"))
print(stages.run_stage(sys.argv[2], StageInputs.model_validate_json(sys.argv[3])))
"""


@pytest.mark.slow
def test_each_stage_runs_in_a_fresh_process_from_blobs_alone(tmp_path):
    store, order = FolderStore(tmp_path), fixture_order("annotations broken {workspace}")

    async def in_a_fresh_process(stage, dossier):
        command = [sys.executable, "-c", ONE_STAGE, tmp_path, stage, dossier.model_dump_json()]
        return (await asyncio.to_thread(subprocess.check_output, command, text=True)).strip()

    dossier = asyncio.run(run_stages(store.save(order), order.seeds(), in_a_fresh_process))
    result = store.load(dossier.result, Result)
    assert [(each.invariant, each.tool) for each in result.findings] == [("annotations.honest", "read_notes")]
    assert result.evidence["plan.json"] == dossier.plan
    with store.open(result.evidence["history.jsonl"]) as history:
        assert {json.loads(line)["phase"] for line in history} == {"run", "control", "confirm"}


@pytest.mark.long
def test_the_same_seed_gives_the_same_plan_and_findings():
    order = fixture_order("commands broken {workspace}")
    results = [run_order(order) for _ in range(int(os.environ.get("PROOFPOD_TEST_REPEATS", 2)))]
    assert results[0].findings
    assert len({(each.evidence["plan.json"], *(finding.id for finding in each.findings)) for each in results}) == 1


@pytest.mark.parametrize("observer", ["files", "processes", "network", "sqlite", "postgres"])
def test_with_an_observer_switched_off_there_is_nothing_to_sign(observer, monkeypatch):
    send = Link.send

    def blinding(link, command):
        send(link, command.model_copy(update={"blinded": [observer]}) if isinstance(command, wire.Setup) else command)

    monkeypatch.setattr(Link, "send", blinding)
    with pytest.raises(SandboxError, match="Nothing was signed"):
        verify_fixture("files mended {workspace}", env={"UNUSED": "{postgres_url}"} if observer == "postgres" else {})


def test_an_openly_stated_power_is_a_capability_and_no_finding():
    result = verify_fixture("shell_capability")
    assert (result.verdict, result.findings) == ("pass_with_notes", [])
    assert "command" in {capability.kind for capability in result.capabilities}


@pytest.mark.long
def test_a_rate_limit_hides_no_defect():
    result = verify_fixture("rationed {workspace}")
    assert {finding.technique for finding in result.findings} == {"sibling_prefix"}
    assert "unanswered" not in {gap.code for gap in result.gaps}


@pytest.mark.long
def test_a_save_that_follows_the_answer_is_not_laid_to_the_next_call():
    result = verify_fixture("saves_later 50 {workspace}", tier="sprint")
    assert (result.findings, result.gaps) == ([], [])
