"""Some servers stop answering after any bad input, or ration their calls. Insisting each time would take hours."""

from collections import Counter

from proofpod.interpretation.outcomes import was_throttled
from proofpod.model.effects import Observation
from proofpod.model.plan import Case

FULL_WAITS = 2
VAIN_RESTARTS = 5
SHORTEST_SECONDS = 2.0
# Times the endpoint's slowest answer, so that a busy machine gets longer.
MARGIN = 20


class TimeoutPolicy:
    def __init__(self) -> None:
        self._timeouts: Counter[str | None] = Counter()
        self._slowest: dict[str | None, float] = {}
        self._vain_restarts = 0

    @property
    def may_restart(self) -> bool:
        """False once a rate limit has been seen to outlast a new start."""
        return self._vain_restarts < VAIN_RESTARTS

    def may_be_chance(self, case: Case, observation: Observation) -> bool:
        """A busy machine can make a quick tool miss its deadline once, and that must not leave a gap."""
        is_first_hang = observation.outcome == "timeout" and self._timeouts[case.endpoint] == 1
        return is_first_hang and case.hostile and not case.breaks_the_protocol and case.endpoint in self._slowest

    def learn_from_restart(self, observation: Observation) -> None:
        self._vain_restarts = self._vain_restarts + 1 if was_throttled(observation) else 0

    def seconds_for(self, case: Case) -> float | None:
        """None is the whole limit. A broken frame gets less, as do payloads where they keep hanging."""
        keeps_hanging = case.hostile and self._timeouts[case.endpoint] >= FULL_WAITS
        if not (keeps_hanging or case.raw is not None) or case.endpoint not in self._slowest:
            return None
        return max(SHORTEST_SECONDS, MARGIN * self._slowest[case.endpoint])

    def learn(self, case: Case, observation: Observation) -> None:
        if observation.outcome == "timeout":
            self._timeouts[case.endpoint] += 1
        elif observation.outcome in ("ok", "refused"):
            self._slowest[case.endpoint] = max(self._slowest.get(case.endpoint, 0), observation.milliseconds / 1000)
