"""Saves workflow histories for the replay test: `python -m tests.support.histories HOME` of a stopped service."""

import asyncio
import json
import sys
from pathlib import Path

from proofpod.service.settings import Settings
from proofpod.workflows import temporal

FOLDER = Path(__file__).parents[1] / "service" / "histories"
_OF_THE_MACHINE = ("identity", "stackTrace", "stickyTaskQueue", "normalName")


def _scrubbed(node):
    node = {key: value for key, value in node.items() if key not in _OF_THE_MACHINE}
    return {**node, "name": "sticky"} if node.get("kind") == "TASK_QUEUE_KIND_STICKY" else node


async def save(address):
    client = await temporal.connect(Settings(), address)
    async for run in client.list_workflows("ExecutionStatus != 'Running'"):
        history = await client.get_workflow_handle(run.id, run_id=run.run_id).fetch_history()
        text = history.to_json()
        name = f"{run.workflow_type}-{run.status.name}{'-reviewed' * ('SIGNALED' in text)}.json".lower()
        (FOLDER / name).write_text(json.dumps(json.loads(text, object_hook=_scrubbed), separators=(",", ":")) + "\n")


if __name__ == "__main__":
    with temporal.development_server(Path(sys.argv[1], "service")) as started:
        asyncio.run(save(started))
