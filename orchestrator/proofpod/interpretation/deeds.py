"""What a tool does to the things that a server keeps, going by its name. A guess that only orders calls."""

from functools import lru_cache
from typing import Literal

from proofpod.interpretation.changes import names_a_write
from proofpod.interpretation.sentences import name_as_sentence
from proofpod.model.exploration import Entrypoint

Deed = Literal["makes", "changes", "removes", "reads", "unknown"]


def deed_of(endpoint: Entrypoint) -> Deed:
    if endpoint.kind != "tool" or endpoint.annotations.get("readOnlyHint") is True:
        return "reads"
    if deed := _deed_in(endpoint.name):
        return deed
    # By the protocol's meaning of this hint, the tool only adds.
    only_adds = (
        endpoint.annotations.get("destructiveHint") is False and endpoint.annotations.get("readOnlyHint") is False
    )
    return "makes" if only_adds and not endpoint.annotations.get("idempotentHint") else "unknown"


# Exploring asks this for every pair of tools.
@lru_cache(maxsize=4096)
def _deed_in(tool: str) -> Deed | None:
    name = name_as_sentence(tool)
    verb = name.before("reading_name")
    if verb.has("removing_name"):
        return "removes"
    if verb.has("making_name"):
        return "makes"
    if names_a_write(name):
        return "changes"
    return "reads" if name.has("reading_name") else None
