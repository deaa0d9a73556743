"""Each stage reads blobs and stores one, so that it can run in a fresh process on any worker."""

import threading
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import lru_cache

from proofpod.audit.suspects import read_artifact, remarks_on_prose
from proofpod.common.errors import NotASubjectError, ProofpodError, SubjectUnavailableError
from proofpod.common.partial_runs import with_only
from proofpod.common.placeholders import runtimes_of, sidecars_of
from proofpod.common.progress import Progress, silent
from proofpod.common.text import shorten
from proofpod.engine.exploring.brief import Brief
from proofpod.engine.exploring.explore import explore
from proofpod.engine.exploring.starting import DidNotStartError, LackingEngineError
from proofpod.engine.judging.conclusion import conclude
from proofpod.engine.judging.tally import Tally
from proofpod.engine.pipeline.confirming import confirm
from proofpod.engine.pipeline.harness import describe_harness
from proofpod.engine.pipeline.histories import join_histories, read_run, stored_history
from proofpod.engine.pipeline.scenes import confirm_scenes
from proofpod.engine.pipeline.skill_card import with_card
from proofpod.engine.pipeline.skill_parts import with_parts
from proofpod.engine.pipeline.stored_plans import load_exploration, load_plan, save_plan
from proofpod.engine.pipeline.worlds import WorldRun
from proofpod.engine.planning import make_plan
from proofpod.engine.planning.plan import PERSONAS
from proofpod.engine.rules.planning import with_scenes
from proofpod.engine.running.head_starts import HeadStarts
from proofpod.engine.running.recording import Staging
from proofpod.engine.running.session import PodTarget
from proofpod.model.artifact import Artifact
from proofpod.model.base import changed
from proofpod.model.exploration import Exploration
from proofpod.model.order import Order, Stage, StageInputs
from proofpod.model.plan import Plan
from proofpod.model.result import Harness, Note, Result
from proofpod.reports.folder import with_reports
from proofpod.sandboxes.backend import Backend
from proofpod.store import BlobStore
from proofpod.subjects import resolve, unpacked
from proofpod.subjects.cache_space import keep_within_limit
from proofpod.subjects.skills.unrun import parts_never_run

# Packages released together reach a registry over some hours.
RELEASE_GRACE = timedelta(days=1)


@dataclass(frozen=True)
class Stages:
    store: BlobStore
    backend: Backend
    progress: Progress = silent
    # Once it is set, the worlds end early, and what they have shown is confirmed and judged.
    stop: threading.Event = field(default_factory=threading.Event)
    head_starts: HeadStarts | None = None
    # How many of a world's shares may run at once.
    pods_in_a_world: int = 1

    def run_stage(self, stage: Stage, inputs: StageInputs) -> str:
        digest: str = getattr(self, stage)(inputs)
        return digest

    def resolve(self, inputs: StageInputs) -> str:
        order = self.store.load(inputs.order, Order)
        artifact = self.store.save(self._resolve(order, order.subject, order.as_of))
        keep_within_limit()
        return artifact

    def explore(self, inputs: StageInputs) -> str:
        order = self.store.load(inputs.order, Order)
        artifact = self.store.load(_given(inputs.artifact), Artifact)
        try:
            exploration = self._explore(order, artifact)
        except LackingEngineError:
            raise
        except SubjectUnavailableError as error:
            if isinstance(error, DidNotStartError) and error.lacks_native_code and not order.profile.runtime.compilers:
                return self.store.save(self._explore_compiled(order, artifact))
            trouble = "does not start" if isinstance(error, DidNotStartError) else "cannot list its tools"
            older = self._explore_as_released(order, artifact, trouble)
            if older is None:
                raise
            exploration = older
        if exploration.is_hollow:
            exploration = self._explore_as_released(order, artifact, "has hollow schemas") or exploration
        return self.store.save(exploration)

    def plan(self, inputs: StageInputs) -> str:
        exploration = load_exploration(self.store, _given(inputs.exploration))
        artifact = self.store.load(exploration.artifact, Artifact)
        order = self.store.load(inputs.order, Order)
        plan = make_plan(order, artifact, with_only(order.tools, exploration))
        digest = save_plan(self.store, with_scenes(plan, exploration, order.tools))
        self.progress(f"Planned {sum(len(mode.cases) for mode in plan.modes)} cases; the plan's digest is {digest}")
        return digest

    def run(self, inputs: StageInputs) -> str:
        plan = load_plan(self.store, _given(inputs.plan))
        assert inputs.seed is not None
        world = WorldRun(self.bench(plan), plan, inputs.seed, self.store, self.progress, self.stop, self.head_starts)
        return world.history(self.pods_in_a_world)

    def confirm(self, inputs: StageInputs) -> str:
        plan = load_plan(self.store, _given(inputs.plan))
        bench, tallies = self.bench(plan), _tallies(self.store, _given(inputs.plan), tuple(inputs.histories))
        tries = [confirm(bench, tally.plan, tally.suspects, self.store, self.progress, self.stop) for tally in tallies]
        tries.append(confirm_scenes(bench, plan, inputs.histories, self.store, self.progress))
        return join_histories(self.store, tries)

    def conclude(self, inputs: StageInputs) -> str:
        self.progress("Judging what was recorded")
        plan = load_plan(self.store, _given(inputs.plan))
        artifact = self.store.load(plan.exploration.artifact, Artifact)
        profile = plan.exploration.profile
        harness = describe_harness(self.backend, [*runtimes_of(artifact, profile), *sidecars_of(profile)])
        return self.store.save(judge(self.store, inputs, harness))

    def bench(self, plan: Plan) -> PodTarget:
        return self._bench(self.store.load(plan.exploration.artifact, Artifact))

    def _bench(self, artifact: Artifact) -> PodTarget:
        return PodTarget(self.backend, artifact, unpacked(artifact, self.store))

    def _resolve(self, order: Order, source: str, as_of: datetime | None) -> Artifact:
        return resolve(
            source,
            runtime=order.profile.runtime,
            as_of=as_of,
            backend=self.backend,
            store=self.store,
            progress=self.progress,
        )

    def _explore(self, order: Order, artifact: Artifact) -> Exploration:
        tree, profile = unpacked(artifact, self.store), order.profile
        audit, never_run = read_artifact(artifact, tree), parts_never_run(artifact, tree)
        served = None
        if artifact.kind == "skill":
            from proofpod.subjects.skills.serving import serve_skill

            served = serve_skill(artifact, tree, profile)
            artifact, profile = served.artifact, served.profile
        brief = Brief([suspect.place for suspect in audit.suspects], order.tools, self._start_worlds)
        exploration = explore(self._bench(artifact), self.store.save(artifact), profile, self.progress, brief)
        if served:
            exploration = with_parts(changed(exploration, card=served.card), served.parts, served.pages)
        notes = [*exploration.notes, *remarks_on_prose(audit)]
        return changed(exploration, notes=notes, audit=audit, never_run=never_run)

    def _start_worlds(self, staging: Staging) -> None:
        if self.head_starts:
            self.head_starts.begin(staging, PERSONAS)

    def _explore_compiled(self, order: Order, artifact: Artifact) -> Exploration:
        """Install scripts download their native code, and in a sealed pod they have to build it."""
        self.progress("It lacks native code; installing it again with compilers")
        runtime = changed(order.profile.runtime, compilers=True)
        order = changed(order, profile=changed(order.profile, runtime=runtime))
        exploration = self._explore(order, self._resolve(order, artifact.subject.source, order.as_of))
        inferred = [*exploration.inferred, "compilers (from its complaint at start)"]
        return changed(exploration, inferred=inferred)

    def _explore_as_released(self, order: Order, artifact: Artifact, trouble: str) -> Exploration | None:
        """With the dependencies of its release date. None when there are no others, or they are no better."""
        released = artifact.released
        if order.as_of or not released:
            return None
        self.progress(f"With today's dependencies it {trouble}; trying those of its release date")
        try:
            older = self._resolve(order, artifact.subject.source, released + RELEASE_GRACE)
            exploration = None if older.subject.digest == artifact.subject.digest else self._explore(order, older)
        except (SubjectUnavailableError, NotASubjectError) as error:
            self.progress(f"That failed too: {shorten(error.cause)}")
            return None
        if exploration is None or exploration.is_hollow:
            return None
        message = f"With today's dependencies it {trouble}. Those of its release date, {released:%Y-%m-%d}, were used."
        return changed(exploration, notes=[Note(code="release_date_dependencies", message=message), *exploration.notes])


def judge(store: BlobStore, inputs: StageInputs, harness: Harness) -> Result:
    """The result that the stored plan and histories support. It needs no pod, so a signer can repeat it."""
    plan = load_plan(store, _given(inputs.plan))
    artifact = store.load(plan.exploration.artifact, Artifact)
    history = join_histories(store, [*inputs.histories, _given(inputs.confirmation)])
    evidence = {
        "plan.json": _given(inputs.plan),
        "history.jsonl": history,
        "surface.json": store.save(plan.exploration.surface),
        "sbom.json": artifact.sbom,
        "artifact.json": plan.exploration.artifact,
    }
    operations = stored_history(store, [history])
    tallies = _tallies(store, _given(inputs.plan), tuple(inputs.histories))
    result = conclude(tallies, operations, artifact, harness, evidence)
    return with_reports(with_card(result, plan, operations), store)


@lru_cache(maxsize=1)
def _tallies(store: BlobStore, plan: str, histories: tuple[str, ...]) -> list[Tally]:
    """Confirming and concluding start from the same reading, so in one process they share it."""
    return [Tally(read_run(store, mode, histories)) for mode in load_plan(store, plan).modes]


def _given(digest: str | None) -> str:
    if digest is None:
        raise ProofpodError("A stage was run before the stage that it follows.")
    return digest
