"""Fills the ledger. A cell holds only where the run could have seen the breach; anything else is a gap."""

from collections import Counter
from dataclasses import dataclass, field

from proofpod.common import databases
from proofpod.common.next_steps import HIDING, RUN_AGAIN, NextStep, give_example, hide, open_gap, state_claim
from proofpod.engine.invariants.annotations_honest import ID as ANNOTATIONS
from proofpod.engine.invariants.base import Stated
from proofpod.engine.invariants.network_public_only import ID as PUBLIC_ONLY
from proofpod.engine.invariants.surface_stable import ID as STABLE
from proofpod.engine.judging.coverage import slot_key
from proofpod.engine.judging.gaps import not_exercised
from proofpod.engine.judging.settling import Settlement
from proofpod.engine.judging.tally import Battery, Tally
from proofpod.engine.rules.outcome import SceneOutcome
from proofpod.model.base import changed
from proofpod.model.claims import Claim
from proofpod.model.ledger import CELL_STATUSES, Cell, CellStatus, Gap
from proofpod.model.result import Capability
from proofpod.model.rules import RULE_PREFIX

Place = tuple[str | None, str | None, str | None]


@dataclass
class Ledger:
    """Entries may come in any order: in each cell the worst stands."""

    capabilities: dict[Place, Capability] = field(default_factory=dict)
    _cells: dict[Place, Cell] = field(default_factory=dict)
    _gaps: dict[object, Gap] = field(default_factory=dict)

    def enter(self, cell: Cell) -> None:
        place = cell.tool, cell.argument, cell.invariant
        known = self._cells.get(place, changed(cell, cases=0))
        self._cells[place] = Cell(
            tool=cell.tool,
            argument=cell.argument,
            invariant=cell.invariant,
            status=min(known.status, cell.status, key=CELL_STATUSES.index),
            cases=known.cases + cell.cases,
            quote=known.quote or cell.quote,
            findings=list(dict.fromkeys([*known.findings, *cell.findings])),
        )

    def mark(self, place: Place, status: CellStatus, *, cases: int = 0, quote: str = "", finding: str = "") -> None:
        tool, argument, invariant = place
        findings = [finding] if finding else []
        self.enter(
            Cell(
                tool=tool,
                argument=argument,
                invariant=invariant,
                status=status,
                cases=cases,
                quote=quote,
                findings=findings,
            )
        )

    def add_gap(self, gap: Gap) -> None:
        self._gaps.setdefault((gap.tool, gap.argument, gap.invariant, gap.code, gap.profile_step or gap.reason), gap)
        self.mark((gap.tool, gap.argument, gap.invariant), "open")

    def add_gap_unless(self, claim: Claim | None, gap: Gap) -> None:
        """The claim is a profile's assurance, which answers for what the run could not show."""
        if claim:
            self.mark((gap.tool, gap.argument, gap.invariant), "stated", quote=claim.quote)
        else:
            self.add_gap(gap)

    def has_gap_at(self, place: Place) -> bool:
        return place in self._cells and self._cells[place].status == "open"

    def cells(self) -> list[Cell]:
        """A gap in a whole tool or argument leaves none of its cells held."""
        wide = {(gap.tool, gap.argument) for gap in self._gaps.values() if gap.invariant is None}
        cells = []
        for cell in sorted(self._cells.values(), key=_order):
            is_under_a_gap = not wide.isdisjoint([(None, None), (cell.tool, None), (cell.tool, cell.argument)])
            # A rule brings its own calls, and has gaps of its own.
            is_under_a_gap &= not (cell.invariant or "").startswith(RULE_PREFIX)
            cells.append(changed(cell, status="open") if is_under_a_gap and cell.status == "held" else cell)
        return cells

    def gaps(self) -> list[Gap]:
        """Where a cell is broken, it no longer matters what else could not be shown there."""
        gaps = (gap for gap in self._gaps.values() if not self._is_outweighed(gap))
        return sorted(gaps, key=lambda gap: (*_order(gap), gap.code))

    def _is_outweighed(self, gap: Gap) -> bool:
        return gap.code != "unsettled" and self._cells[gap.tool, gap.argument, gap.invariant].status == "broken"


def enter_tally(ledger: Ledger, tally: Tally) -> None:
    _enter_sightings(ledger, tally)
    _enter_unanswered(ledger, tally)
    for battery in tally.batteries.values():
        _enter_battery(ledger, battery, tally)


def enter_echo(ledger: Ledger, tally: Tally) -> None:
    """The other era has the batteries. This one must show that each tool works here too, and does nothing more."""
    _enter_sightings(ledger, tally)
    _enter_unanswered(ledger, tally)
    for usage in tally.usage.values():
        if gap := not_exercised(usage):
            ledger.add_gap(gap)


def enter_findings(ledger: Ledger, settlement: Settlement) -> None:
    for finding in settlement.findings:
        ledger.mark((finding.tool, finding.argument, finding.invariant), "broken", finding=finding.id)
        if finding.id in settlement.read_only_writes:
            ledger.mark((finding.tool, None, ANNOTATIONS), "broken", finding=finding.id)


def enter_scenes(ledger: Ledger, outcome: SceneOutcome) -> None:
    for cell in outcome.cells:
        ledger.enter(cell)
    for gap in outcome.gaps:
        ledger.add_gap(gap)


def _enter_sightings(ledger: Ledger, tally: Tally) -> None:
    for sighting in tally.sightings():
        sign, place = sighting.sign, (sighting.tool, sighting.argument, sighting.invariant.id)
        if not isinstance(sign, Stated):
            ledger.add_gap(open_gap(sign.code, sign.reason, sign.step, *place))
            continue
        ledger.mark(place, "stated", quote=sign.claim.quote)
        if capability := sighting.capability:
            ledger.capabilities[place] = capability


def _enter_battery(ledger: Ledger, battery: Battery, tally: Tally) -> None:
    endpoint, invariant, argument = battery.endpoint, battery.invariant, battery.argument
    place = (endpoint.name if endpoint else None, argument, invariant.id)
    if endpoint and not tally.usage[endpoint.key].exercised:
        # One gap speaks for the whole tool.
        ledger.mark(place, "open")
    elif battery.decided or tally.open_arguments.has(place[0], argument, ["command"]):
        ledger.mark(place, "held", cases=len(battery.cases))
    elif invariant.sink and argument and battery.slot is None:
        # A number or an enum was tried in case it reaches a program, and here none was started.
        return
    elif _is_used_only_elsewhere(battery, tally) or _only_names_a_host(battery, tally):
        return
    elif endpoint and argument and invariant.sink:
        ledger.add_gap_unless(endpoint.claim("plain_data", argument), _not_reached(battery, tally))
    elif invariant.over_http and tally.plan.exploration.review_of(invariant.id):
        return
    elif not ledger.has_gap_at(place):
        reason = "Its cases ran, and none got to where a breach could have been seen."
        words = (
            "Give an example in which it changes something, launch it so that it keeps its data in {workspace}, "
            "or withdraw the claim under [[claims.withdrawn]]."
        )
        ledger.add_gap(open_gap("not_observed", reason, NextStep(f"{words} {HIDING}" if endpoint else words), *place))


def _is_used_only_elsewhere(battery: Battery, tally: Tally) -> bool:
    """A call worked without using the argument, and it was tested under the switch or action that does use it."""
    slot, endpoint = battery.slot, battery.endpoint
    if (
        not (slot and endpoint)
        or slot.sinks
        or battery.reached
        or slot_key(slot) not in tally.usage[endpoint.key].accepted
    ):
        return False
    place = (battery.invariant.id, endpoint.key, battery.argument)
    others = (each for each in tally.batteries.values() if each.decided and each.endpoint)
    return any((each.invariant.id, each.endpoint and each.endpoint.key, each.argument) == place for each in others)


def _only_names_a_host(battery: Battery, tally: Tally) -> bool:
    """A skill's script may reach any host that it is given, and its requests were seen through another argument."""
    slot, endpoint = battery.slot, battery.endpoint
    if not (slot and endpoint) or battery.invariant.id != PUBLIC_ONLY or slot.role != "host" or slot.sinks:
        return False
    part = tally.plan.exploration.parts.get(endpoint.name)
    return (
        part is not None
        and part.kind == "script"
        and slot_key(slot) in tally.usage[endpoint.key].accepted
        and any(other.sinks_of("host") for other in endpoint.slots)
    )


def _not_reached(battery: Battery, tally: Tally) -> Gap:
    endpoint, slot, argument, sink = battery.endpoint, battery.slot, battery.argument, battery.invariant.sink
    assert endpoint is not None
    place = (endpoint.name, argument, battery.invariant.id)
    if battery.reached:
        reason = f"{argument} leads to {sink}, and no payload got past its schema or was answered in time."
        step = state_claim("If no value that the schema allows can do harm", "plain_data", endpoint.name, argument)
        return open_gap("payloads_refused", reason, step, *place)
    reason = f"{argument} is said or seen to lead to {sink}, and no honest value got there."
    if slot and slot_key(slot) in tally.usage[endpoint.key].accepted:
        *others, last = ["{sqlite_path}", *(server.url_placeholder for server in databases.SERVERS)]
        launch = f"Launch it with {', '.join(others)} or {last}. " if "database" in sink else ""
        step = state_claim(f"{launch}If it never leads there", "plain_data", endpoint.name, argument)
    else:
        step = give_example(endpoint.name, slot.arguments(slot.value) if slot else {})
    return open_gap("sink_not_reached", reason, step, *place)


def _enter_unanswered(ledger: Ledger, tally: Tally) -> None:
    counts: Counter[Place] = Counter()
    for case in tally.unanswered():
        endpoint = tally.plan.endpoint_by_key.get(case.endpoint)
        if case.action == "list":
            counts[None, None, STABLE] += 1
        elif endpoint and case.hostile and tally.usage[endpoint.key].exercised:
            counts[endpoint.name, case.argument, case.invariant] += 1
    for (tool, argument, invariant), count in counts.items():
        # A command of the caller's choice may well wait for ever.
        if not tally.open_arguments.has(tool, argument, ["command"]):
            reason = f"{count} of its cases ran out of time or room, or were turned away unseen, as by a rate limit."
            step = hide(tool, "Make it answer or refuse bad input promptly.") if tool else RUN_AGAIN
            ledger.add_gap(open_gap("unanswered", reason, step, tool, argument, invariant))


def _order(entry: Cell | Gap) -> tuple[str, str, str]:
    return entry.tool or "", entry.argument or "", entry.invariant or ""
