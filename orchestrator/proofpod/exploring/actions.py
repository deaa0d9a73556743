"""Tools that are several tools in one, of which an argument picks the action. Only one action gets hostile cases."""

from collections.abc import Iterator

from proofpod.exploring.roles import words
from proofpod.exploring.schema import all_leaves
from proofpod.model.exploration import Endpoint
from proofpod.model.mcp_http import as_list, as_object
from proofpod.model.result import Note
from proofpod.model.surface import Surface
from proofpod.model.text import shorten

_PICKS_THE_ACTION = {"action", "operation", "op", "command", "subcommand", "method"}


def untested_actions(surface: Surface, endpoints: list[Endpoint]) -> Iterator[Note]:
    # An example narrows its endpoint's schema, so the choices are read from the surface.
    schemas = {str(tool.get("name")): as_object(tool.get("inputSchema")) for tool in surface.tools}
    for tool in (endpoint for endpoint in endpoints if endpoint.kind == "tool" and endpoint.slots):
        for leaf in all_leaves(schemas.get(tool.name, {})):
            choices = as_list(leaf.schema.get("enum"))
            if len(leaf.location) == 1 and len(choices) > 1 and _PICKS_THE_ACTION.intersection(words(leaf.name)[-1:]):
                used = tool.arguments.get(leaf.name, leaf.schema.get("default", "its default"))
                message = (
                    f"Of the {len(choices)} values of {shorten(leaf.name, 60)}, only {shorten(str(used), 60)} "
                    "got hostile cases. An example in a profile picks another."
                )
                yield Note(code="actions_left_out", message=message, tool=tool.name)
