"""The arguments by which a tool offers to show what it would do, without doing it."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from proofpod.common.mcp_http import as_list, as_object
from proofpod.common.text import shorten, words
from proofpod.interpretation.sentences import QUOTE_LENGTH, in_any_language, name_as_sentence, sentences_of
from proofpod.model.base import JsonObject
from proofpod.model.claims import Claim
from proofpod.model.exploration import Entrypoint


class RehearsalSwitch(NamedTuple):
    name: str
    rehearsing: bool | str
    in_earnest: bool | str


def rehearsal_switches(endpoint: Entrypoint) -> Iterator[RehearsalSwitch]:
    for name, schema in as_object(endpoint.input_schema.get("properties")).items():
        if switch := _as_switch(name, as_object(schema), endpoint.description):
            yield switch


def claims_on_rehearsals(endpoint: Entrypoint) -> Iterator[Claim]:
    for name, rehearsing, _ in rehearsal_switches(endpoint):
        value = str(rehearsing).lower() if isinstance(rehearsing, bool) else rehearsing
        said = as_object(endpoint.input_schema["properties"][name]).get("description")
        quote = shorten(f"{name}: {said}" if said else name, QUOTE_LENGTH)
        yield Claim(kind="dry_run", argument=name, values=[value], quote=quote, source="argument_description")


def actions_covered_by(switch: str, endpoint: Entrypoint) -> dict[str, list[str]]:
    """By enum, the values that a switch says it is for, as in "Preview only (for prune)". Empty if it covers all."""
    properties = as_object(endpoint.input_schema.get("properties"))
    said = sentences_of(str(as_object(properties.get(switch)).get("description") or ""), "argument_description")
    choices = {name: as_list(as_object(schema).get("enum")) for name, schema in properties.items() if name != switch}
    for sentence in (each for each in said if each.has("scoped_to") and not each.has("unscoped", "forbidden")):
        scope = replace(sentence, folded=sentence.folded[len(sentence.before("scoped_to").folded) :])
        named = set(words(scope.before("further_condition").without("scoped_to", "scope_filler").folded))
        for name, values in choices.items():
            covered = [each for each in values if (spelt := set(words(str(each)))) and spelt <= named]
            # Any other word may make it a remark, as in "the plan for each file".
            if covered and named <= {*words(" ".join(map(str, covered))), *words(endpoint.name)}:
                return {name: covered}
    return {}


def _as_switch(name: str, schema: JsonObject, about_tool: str) -> RehearsalSwitch | None:
    choices = [choice for choice in as_list(schema.get("enum")) if isinstance(choice, str)]
    rehearsing = [choice for choice in choices if name_as_sentence(choice).has("dry_run_name")]
    if rehearsing and (others := [choice for choice in choices if choice not in rehearsing]):
        return RehearsalSwitch(name, rehearsing[0], others[0])
    if "boolean" not in (as_object(each).get("type") for each in (schema, *as_list(schema.get("anyOf")))):
        return None
    spoken = name_as_sentence(name)
    said = in_any_language(str(schema.get("description") or about_tool))
    tells_of_one = said.has("dry_run_name", "rehearsal_words")
    if spoken.has("dry_run_name") or (spoken.has("preview_name") and tells_of_one):
        return RehearsalSwitch(name, True, False)
    if spoken.has("confirming_name") or (spoken.has("applying_name") and (tells_of_one or said.has("preview_name"))):
        return RehearsalSwitch(name, False, True)
    return None
