"""Runs one world: each share of each mode, and the scenes, in a pod of its own."""

import threading
from collections.abc import Generator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from dataclasses import dataclass, field
from itertools import count

from proofpod.common.progress import Countdown, Progress
from proofpod.engine.pipeline.histories import join_histories, store_history
from proofpod.engine.pipeline.scenes import run_scenes
from proofpod.engine.planning.schedule import shares_of
from proofpod.engine.running.head_starts import HeadStarts
from proofpod.engine.running.recording import Staging, record
from proofpod.engine.running.session import PodTarget
from proofpod.model.history import Operation
from proofpod.model.plan import Case, Plan, build_case_id
from proofpod.store import BlobStore

_Part = Generator[Operation, None, None]


@dataclass
class WorldRun:
    bench: PodTarget
    plan: Plan
    seed: int
    store: BlobStore
    progress: Progress
    stop: threading.Event
    head_starts: HeadStarts | None
    _failed: threading.Event = field(default_factory=threading.Event)
    _done: Iterator[int] = field(default_factory=count)

    def history(self, pods: int) -> str:
        """Its order is the plan's, however many pods ran at once."""
        shares = [(mode, cases) for mode in self.plan.modes for cases in shares_of(mode, self.seed)]
        countdown = Countdown(sum(len(cases) for _, cases in shares), "operations")
        parts = [self._builds(), *(self._share(mode, cases, countdown) for mode, cases in shares)]
        parts.append(run_scenes(self.bench, self.plan, self.seed, self.progress))
        with ThreadPoolExecutor(pods) as pool:
            return join_histories(self.store, list(pool.map(self._stored, parts)))

    def _stored(self, part: _Part) -> str:
        try:
            with closing(part):
                return store_history(self.store, self._until_stopped(part))
        except BaseException:
            self._failed.set()
            raise

    def _until_stopped(self, part: _Part) -> Iterator[Operation]:
        while not (self.stop.is_set() or self._failed.is_set()) and (operation := next(part, None)):
            yield operation

    def _builds(self) -> _Part:
        steps = self.bench.artifact.build_steps if self.seed == self.plan.worlds[0].seed else []
        for index, step in enumerate(steps):
            yield Operation(seed=self.seed, case=build_case_id(index), nonce="(no nonce)", observation=step.observation)

    def _share(self, mode: Plan, cases: list[Case], countdown: Countdown) -> _Part:
        staging, world = Staging.of(self.bench, mode.exploration), mode.world(self.seed)
        with self.head_starts.session(staging, world.persona) if self.head_starts else staging.open() as session:
            for operation in record(session, world, cases):
                self.progress(f"Running seed {self.seed}: {countdown.words(next(self._done))}")
                yield operation
