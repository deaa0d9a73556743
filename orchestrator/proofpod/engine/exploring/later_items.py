"""A field of a list's items that counts only from the second item on, as the word that joins two conditions does."""

from proofpod.engine.exploring.templates import route_to_slot, value_at, with_value_at
from proofpod.model.base import JsonObject, changed
from proofpod.model.exploration import StringArgument


def in_a_second_item(slot: StringArgument, honest: JsonObject) -> list[StringArgument]:
    """The slot after an ordinary item, if it is a field of one."""
    route = route_to_slot(slot.template) or ()
    if len(route) < 3 or route[-2] != 0 or not isinstance(first := value_at(honest, route[:-1]), dict):
        return []
    template = with_value_at(slot.template, route[:-2], [first, *value_at(slot.template, route[:-2])])
    return [changed(slot, template=template, sinks=[], is_bound=False, is_kept=False)]
