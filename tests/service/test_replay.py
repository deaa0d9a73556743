"""Workflows that were running before an upgrade must still replay after it."""

import asyncio

import pytest
from temporalio.client import WorkflowHistory
from temporalio.contrib.pydantic import pydantic_data_converter
from temporalio.worker import Replayer
from temporalio.workflow import NondeterminismError

from proofpod.workflows.definitions import WORKFLOWS
from tests.support.histories import FOLDER


def replay(text):
    async def run():
        replayer = Replayer(workflows=WORKFLOWS, data_converter=pydantic_data_converter, debug_mode=True)
        return await replayer.replay_workflow(WorkflowHistory.from_json("saved", text))

    return asyncio.run(run())


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*.json")), ids=lambda path: path.stem)
def test_a_saved_history_replays(path):
    assert replay(path.read_text()).replay_failure is None


def test_a_history_of_other_steps_does_not():
    with pytest.raises(NondeterminismError):
        replay((FOLDER / "verify-completed.json").read_text().replace('"name":"sign"', '"name":"other"'))
