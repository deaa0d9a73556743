"""What the stage tells exploring besides the artifact and the profile."""

from collections.abc import Callable
from dataclasses import dataclass

from proofpod.engine.running.recording import Staging


@dataclass(frozen=True)
class Brief:
    # The places in the source at which the audit suspects a flaw.
    suspected: list[str]
    # The only tools that will be tested. With none, they all will.
    tools: list[str]
    # Told how the worlds are expected to start the server, and again whenever that may have changed.
    expect: Callable[[Staging], None]
