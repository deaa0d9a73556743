"""Runs the stages in this process, for the command line."""

import asyncio
import os
import threading
import time
from collections.abc import Callable, Coroutine
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import closing
from dataclasses import replace

from proofpod.common import places
from proofpod.common.progress import Progress, silent
from proofpod.engine.pipeline.sequence import RunStage, run_stages
from proofpod.engine.pipeline.stages import Stages
from proofpod.engine.pipeline.warming import warm_up
from proofpod.engine.running.head_starts import HeadStarts
from proofpod.model.order import SEEDS, Order, Stage, StageInputs
from proofpod.model.result import Result
from proofpod.sandboxes.backend import Backend
from proofpod.store import BlobStore, FolderStore
from proofpod.subjects.files.unpacking import require_intact_since


def local_store() -> BlobStore:
    return FolderStore(places.cache() / "blobs")


def verify(
    order: Order, backend: Backend, store: BlobStore, progress: Progress = silent, stop: threading.Event | None = None
) -> Result:
    """Setting `stop` ends it early: with what was proved so far, or, before there is a plan, with KeyboardInterrupt."""
    with closing(HeadStarts()) as head_starts:
        pods_in_a_world = max(1, (os.cpu_count() or 1) // SEEDS)
        stages = Stages(store, backend, progress, stop or threading.Event(), head_starts, pods_in_a_world)
        return await_stages(stages, lambda run_stage: run_stages(store.save(order), order.seeds(), run_stage))


def await_stages(stages: Stages, sequence: Callable[[RunStage], Coroutine[None, None, StageInputs]]) -> Result:
    stopped = threading.Event()
    said: set[str] = set()
    has_run = False

    def report(message: str) -> None:
        # One world's failure, or Ctrl-C, ends the other worlds at their next operation.
        if stopped.is_set() or (stages.stop.is_set() and not has_run):
            raise CancelledError
        if message not in said:
            said.add(message)
            stages.progress(message)

    watched = replace(stages, progress=report)

    pods_since = time.time()

    async def run_stage(stage: Stage, inputs: StageInputs) -> str:
        nonlocal pods_since, has_run
        has_run |= stage == "run"
        if stage == "explore":
            # Damage that resolving found was mended before any pod ran.
            pods_since = time.time()
            threading.Thread(target=warm_up).start()
        try:
            return await asyncio.to_thread(watched.run_stage, stage, inputs)
        except BaseException:
            stopped.set()
            raise

    try:
        inputs = _run(sequence(run_stage))
    except (CancelledError, asyncio.CancelledError):
        if stages.stop.is_set():
            raise KeyboardInterrupt from None
        raise
    assert inputs.result is not None
    result = stages.store.load(inputs.result, Result)
    require_intact_since(pods_since, result.subject.digest, stages.store)
    return result


def _run(stages: Coroutine[None, None, StageInputs]) -> StageInputs:
    """An async test or a notebook has a loop running already, and a thread can have only one."""
    try:
        asyncio.get_running_loop()
    except RuntimeError:
        pass
    else:
        with ThreadPoolExecutor(1) as pool:
            return pool.submit(asyncio.run, stages).result()
    return asyncio.run(stages)
