"""A nonce is its pod's random prefix and the number of its operation."""

import re

from proofpod.model.effects import Effect

PREFIX_LENGTH = 6


def numbered(prefix: str, number: int) -> str:
    return f"{prefix}{number:05x}"


def earlier_nonce_in(seen: Effect | str, nonce: str) -> str | None:
    """The other operation of the same pod that an effect or a text names, if it does not name this one."""
    text = seen if isinstance(seen, str) else seen.model_dump_json(exclude={"excerpt"})
    named = re.findall(f"{nonce[:PREFIX_LENGTH]}[0-9a-f]{{5}}", text)
    return named[0] if named and nonce not in named else None
