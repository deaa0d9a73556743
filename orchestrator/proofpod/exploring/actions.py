"""Tools that are several tools in one, of which an argument picks the action."""

from collections.abc import Iterator
from dataclasses import replace

from proofpod.exploring.honest import Attempt
from proofpod.exploring.roles import words
from proofpod.exploring.schema import Leaf, all_leaves
from proofpod.model.base import JsonObject
from proofpod.model.exploration import Endpoint
from proofpod.model.mcp_http import as_list, as_object
from proofpod.model.result import Note
from proofpod.model.surface import Surface
from proofpod.model.text import shorten

MAX_ACTIONS = 8
_PICKS_THE_ACTION = {"action", "operation", "op", "command", "subcommand", "method", "mode"}


def other_actions(surface: Surface, endpoint: Endpoint) -> list[JsonObject]:
    """Each as the one argument that picks it, but for the action of the endpoint's honest call."""
    if endpoint.kind != "tool" or not endpoint.slots or (picker := _picker(surface, endpoint.name)) is None:
        return []
    used = endpoint.arguments.get(picker.name, picker.schema.get("default"))
    choices = (choice for choice in as_list(picker.schema.get("enum")) if isinstance(choice, str))
    return [{picker.name: choice} for choice in dict.fromkeys(choices) if choice != used]


def with_action(attempt: Attempt, action: JsonObject) -> Attempt:
    """The schema is narrowed, so that no later guess can change the action."""
    schema = attempt.endpoint.input_schema
    fixed = {name: {"const": value} for name, value in action.items()}
    narrowed = {
        **schema,
        "properties": {**as_object(schema.get("properties")), **fixed},
        "required": [*as_list(schema.get("required")), *action],
    }
    chosen = attempt.chosen | {(name,): value for name, value in action.items()}
    return replace(attempt, endpoint=attempt.endpoint.model_copy(update={"input_schema": narrowed}), chosen=chosen)


def untested_actions(surface: Surface, endpoints: list[Endpoint]) -> Iterator[Note]:
    for endpoint in endpoints:
        tested = [slot.action for slot in endpoint.slots]
        if left := [action for action in other_actions(surface, endpoint) if action not in tested]:
            names = ", ".join(value for action in left for value in action.values())
            message = f"These actions got no hostile case: {shorten(names, 200)}. An example in a profile picks one."
            yield Note(code="actions_left_out", message=message, tool=endpoint.name)


def _picker(surface: Surface, tool_name: str) -> Leaf | None:
    # An example narrows its endpoint's schema, so the choices are read from the surface.
    schema = next((as_object(tool.get("inputSchema")) for tool in surface.tools if tool.get("name") == tool_name), {})
    for leaf in all_leaves(schema):
        is_choice = len(leaf.location) == 1 and len(as_list(leaf.schema.get("enum"))) > 1
        if is_choice and _PICKS_THE_ACTION.intersection(words(leaf.name)[-1:]):
            return leaf
    return None
