"""Proposes the least control for each high finding, capability and gap, and runs the same plan again under it."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from proofpod.common.databases import SERVER_NAMES
from proofpod.common.placeholders import sidecars_of
from proofpod.engine.invariants import sql_files
from proofpod.engine.judging.suspects import PairedHistory, Sighting, Suspect
from proofpod.engine.pipeline.histories import read_run, store_history
from proofpod.engine.pipeline.stages import Stages
from proofpod.engine.pipeline.stored_plans import load_plan
from proofpod.engine.planning.schedule import shares_of
from proofpod.engine.running.recording import open_planned_session, record
from proofpod.gating.approval import Proof, ProofStatus, gaps_id
from proofpod.gating.hiding import Hidden
from proofpod.gating.read_only import can_prove
from proofpod.interpretation.outcomes import worked
from proofpod.model.base import Digest, Record, changed, digest_json
from proofpod.model.history import Operation
from proofpod.model.plan import Case, Plan
from proofpod.model.profile import Controls
from proofpod.model.result import Capability, Result
from proofpod.model.source_reading import INVARIANT_OF_CAPABILITY
from proofpod.model.surface import Surface
from proofpod.reports.ledger import untested

HIDE = "hidden_tools"
_OWN_SETTINGS = " The role can still change its own settings, which no grant prevents."


class Containment(Record):
    controls: Controls
    proofs: list[Proof]
    history: Digest | None = None


@dataclass(frozen=True)
class _Risk:
    id: str
    # None for the gaps of a tool, where it is not known what the harm would be.
    invariant: str | None
    tool: str | None
    technique: str = ""


class _Key(NamedTuple):
    """One case in one world, under one of the plan's modes."""

    seed: int
    mode: int
    case: str


@dataclass
class _Seen:
    """What one history shows."""

    # For each finding or capability, the worlds and cases in which it shows.
    effects: dict[str, set[_Key]] = field(default_factory=dict)
    grave: set[str] = field(default_factory=set)
    observed: set[_Key] = field(default_factory=set)
    working: set[_Key] = field(default_factory=set)
    lost: bool = False


def capability_id(capability: Capability) -> str:
    return digest_json([capability.kind, capability.tool, capability.argument])[7:19]


def hideable(result: Result) -> list[str]:
    """The tools whose hiding would leave no gap. Empty if a gap belongs to no tool or if no tool would be left."""
    tools = untested(result)
    if None in tools or not any(tool.exercised and tool.name not in tools for tool in result.coverage.per_tool):
        return []
    return sorted(tool for tool in tools if tool is not None)


def prove(result: Result, stages: Stages) -> Containment:
    risks = [
        *(
            _Risk(each.id, each.invariant, each.tool, each.technique)
            for each in result.findings
            if each.severity == "high"
        ),
        *(_Risk(capability_id(each), INVARIANT_OF_CAPABILITY[each.kind], each.tool) for each in result.capabilities),
    ]
    # A failure is signed with its gaps. An inconclusive result is not signed, and no proof could admit it.
    gaps = [_Risk(gaps_id(tool), None, tool) for tool in hideable(result) if result.verdict == "fail"]
    containment = Containment(controls=result.profile.controls, proofs=[])
    if (risks or gaps) and not any(finding.severity == "critical" for finding in result.findings):
        containment = _Prover(result, stages).contain(risks, gaps)
    tried = {proof.finding for proof in containment.proofs}
    rest = [
        Proof(finding=each.id, severity=each.severity, status="not_attempted", detail=f"Confirmed: {each.effect}")
        for each in result.findings
        if each.id not in tried
    ]
    return changed(containment, proofs=[*containment.proofs, *rest])


class _Prover:
    def __init__(self, result: Result, stages: Stages) -> None:
        self._result, self._stages = result, stages
        self._plan = load_plan(stages.store, result.evidence["plan.json"])
        self._before = self._read(self._plan, result.evidence["history.jsonl"])
        self._hosts = sorted({host for tool in result.coverage.per_tool for host in tool.hosts})

    def contain(self, risks: list[_Risk], gaps: list[_Risk]) -> Containment:
        both = self._least([*risks, *gaps])
        failed = [proof for proof in both.proofs[len(risks) :] if proof.status != "contained"]
        if not (risks and failed):
            return both
        # Tools that cannot be hidden hold the server. They must not make its findings look uncontainable.
        alone = self._least(risks)
        return changed(alone, proofs=[*alone.proofs, *failed])

    def _least(self, risks: list[_Risk]) -> Containment:
        """A tool is hidden only where nothing narrower works."""
        choices = {risk: self._narrowest(risk) for risk in risks}
        first = self._attempt(choices)
        failed = {proof.finding for proof in first.proofs if proof.status == "not_contained"}
        wider = {risk: HIDE if risk.id in failed and risk.tool else control for risk, control in choices.items()}
        return first if wider == choices else self._attempt(wider)

    def _narrowest(self, risk: _Risk) -> str | None:
        # The files that SQL reaches lie on the database's host, which no limit on the server's folders covers.
        is_of_the_database = (
            risk.invariant in ("database.as_described", "annotations.honest") or risk.technique in sql_files.TECHNIQUES
        )
        if is_of_the_database and (engines := sidecars_of(self._result.profile)):
            # Under that control the gate starts no server whose login it cannot check.
            if all(can_prove(engine) for engine in engines if engine in SERVER_NAMES):
                return "read_only_database"
            return HIDE if risk.tool else None
        if risk.invariant == "files.confined" or risk.technique == "other_scheme":
            return "folder_limit"
        if risk.invariant == "network.public_only":
            return "allowed_hosts" if self._hosts and "*" not in self._hosts else "public_egress_only"
        return HIDE if risk.tool else None

    def _attempt(self, choices: dict[_Risk, str | None]) -> Containment:
        chosen = set(choices.values())
        hidden = {risk.tool for risk, control in choices.items() if control == HIDE and risk.tool}
        controls = Controls(
            read_only_database="read_only_database" in chosen,
            public_egress_only="public_egress_only" in chosen,
            allowed_hosts=self._hosts if "allowed_hosts" in chosen else None,
            folder_limit="folder_limit" in chosen,
            hidden_tools=sorted(hidden.union(self._result.profile.controls.hidden_tools)),
        )
        seeds = {min(shown).seed for risk in choices if (shown := self._before.effects.get(risk.id))}
        seeds = seeds or {self._plan.worlds[0].seed}
        plan = _plan_under(self._plan, controls)
        self._stages.progress(f"Running again under {', '.join(sorted(filter(None, chosen))) or 'no control'}")
        history = store_history(self._stages.store, self._operations(plan, seeds))
        after = self._read(plan, history, own_settings=not controls.read_only_database)
        after.observed |= {
            _Key(seed, number, case.id)
            for number, mode in enumerate(plan.modes)
            for case in _refused_by_the_gate(mode)
            for seed in seeds
        }
        honest = {key for key in self._before.working if key.seed in seeds and not self._is_hidden(key, controls)}
        proofs = [self._proof(risk, control, after, honest, history) for risk, control in choices.items()]
        return Containment(controls=controls, proofs=proofs, history=history)

    def _proof(self, risk: _Risk, control: str | None, after: _Seen, honest: set[_Key], history: str) -> Proof:
        proof = Proof(finding=risk.id, severity="high", status="not_contained", control=control, detail="")
        status: ProofStatus
        exploits = self._before.effects.get(risk.id, set())
        seed = min(exploits).seed if exploits else None
        replayed = {key for key in exploits if key.seed == seed}
        if risk.invariant is None:
            # With no exploit to replay, the whole of the rest has to be seen again.
            replayed = honest
        if control is None:
            status, detail = "no_control", "No tool causes it, and no control applies."
        elif (risk.invariant and not replayed) or not replayed <= after.observed or after.lost:
            status, detail = "not_contained", "The run under the control was not observed in full."
        elif risk.id in after.effects:
            status, detail = "not_contained", "The exploit still works under the control."
        elif after.grave - self._before.effects.keys():
            status, detail = "not_contained", "Under the control, another high finding appears."
        elif not honest or not honest <= after.working:
            status = "not_contained"
            detail = f"{len(honest - after.working)} ordinary calls fail under it." if honest else "No tool is left."
        else:
            status = "contained"
            stopped = f"Exploits stopped: {len(replayed)} of {len(replayed)}." if risk.invariant else "It is hidden."
            detail = f"{stopped} Ordinary calls that still work: {len(honest)}."
            detail += _OWN_SETTINGS if control == "read_only_database" else ""
        return changed(proof, status=status, detail=detail, history=history)

    def _is_hidden(self, key: _Key, controls: Controls) -> bool:
        plan = self._plan.modes[key.mode]
        if (endpoint := plan.endpoint_by_key.get(plan.case_by_id[key.case].endpoint)) is None:
            return False
        # A completion is hidden with the prompt or template that it completes.
        return any(
            name in controls.hidden_tools for name in (endpoint.name, *endpoint.completes.get("ref", {}).values())
        )

    def _operations(self, plan: Plan, seeds: set[int]) -> Iterator[Operation]:
        bench = self._stages.bench(plan)
        for mode in plan.modes:
            refused = {case.id for case in _refused_by_the_gate(mode)}
            for seed in sorted(seeds):
                for share in shares_of(mode, seed):
                    with open_planned_session(bench, mode) as session:
                        yield from record(session, mode.world(seed), [case for case in share if case.id not in refused])

    def _read(self, plan: Plan, history: str, *, own_settings: bool = True) -> _Seen:
        seen = _Seen()
        for number, mode in enumerate(plan.modes):
            reading = read_run(self._stages.store, mode, [history])
            for operation in reading.operations():
                key = _Key(operation.seed, number, operation.case)
                _note(seen, key, reading, operation, own_settings=own_settings)
        return seen


def _note(seen: _Seen, key: _Key, reading: PairedHistory, operation: Operation, *, own_settings: bool) -> None:
    case = reading.plan.case_by_id[operation.case]
    seen.lost |= bool(operation.observation.lost)
    if operation.observation.outcome != "not_run":
        seen.observed.add(key)
    is_honest = case.action == "call" and not case.hostile and case.upstream.mode == "ok"
    if is_honest and not operation.late and worked(operation.observation):
        seen.working.add(key)
    for sign in reading.signs(operation):
        if isinstance(sign, Suspect):
            seen.effects.setdefault(sign.id, set()).add(key)
            if sign.breach.severity in ("high", "critical"):
                seen.grave.add(sign.id)
        elif isinstance(sign, Sighting) and sign.capability and (own_settings or case.technique != "setting_change"):
            seen.effects.setdefault(capability_id(sign.capability), set()).add(key)


def _refused_by_the_gate(plan: Plan) -> list[Case]:
    """A session refuses hidden tools and prompts itself. Resources and completions are left to the gate."""
    hidden = Hidden(set(plan.exploration.profile.controls.hidden_tools), plan.exploration.surface)
    return [
        case
        for case in plan.cases
        if case.request
        and case.request.method in ("resources/read", "completion/complete")
        and hidden.asked_for(case.request.method, case.request.params)
    ]


def _plan_under(plan: Plan, controls: Controls) -> Plan:
    exploration = plan.exploration
    profile, surface = (
        changed(exploration.profile, controls=controls),
        _without(exploration.surface, controls.hidden_tools),
    )
    others = [_plan_under(mode, controls) for mode in plan.other_modes]
    return changed(plan, exploration=changed(exploration, profile=profile, surface=surface), other_modes=others)


def _without(surface: Surface, hidden: list[str]) -> Surface:
    return changed(
        surface,
        tools=[each for each in surface.tools if each.get("name") not in hidden],
        prompts=[each for each in surface.prompts if each.get("name") not in hidden],
        resources=[each for each in surface.resources if each.get("uri") not in hidden],
        resource_templates=[each for each in surface.resource_templates if each.get("uriTemplate") not in hidden],
        legacy=_without(surface.legacy, hidden) if surface.legacy else None,
    )
