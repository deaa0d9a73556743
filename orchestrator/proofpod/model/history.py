"""What happened when the plan ran: one line of `history.jsonl` for each operation."""

from typing import Literal

from proofpod.model.base import Record
from proofpod.model.effects import Observation

# "run" is the shuffled plan, "confirm" and "control" are a suspect's second try alone, and "rerun" a whole world's.
Phase = Literal["run", "confirm", "control", "rerun"]


class Operation(Record):
    seed: int
    case: str
    phase: Phase = "run"
    # The finding id that a confirm or control operation is about.
    suspect: str | None = None
    nonce: str
    observation: Observation
    # Holds only effects that came after the reply and were traced back to this case by its nonce.
    late: bool = False
