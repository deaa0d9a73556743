"""Which strings of a schema get a slot."""

from functools import reduce
from types import SimpleNamespace

import pytest

from proofpod.common.progress import silent
from proofpod.engine.exploring.actions import untested_choices
from proofpod.engine.exploring.sink_tracing import SinkTracer
from proofpod.engine.exploring.survey import Survey
from proofpod.model.effects import ExecEffect, NetworkEffect, Observation
from proofpod.model.exploration import SLOT
from proofpod.model.profile import Example
from proofpod.model.surface import Surface

TEXT = {"type": "string"}
REQUEST = NetworkEffect(protocol="https", address="", port=443, method="GET", target="/")


def shape(**properties):
    return {"type": "object", "properties": properties, "required": list(properties)}


def tagged(kind, **properties):
    return {**shape(**properties), "properties": {"kind": {"const": kind}, **properties}}


def explored(schema, effects=lambda arguments: [], examples=()):
    def perform(case, nonce):
        seen = effects(case.request.params["arguments"])
        return seen if isinstance(seen, Observation) else Observation(outcome="ok", effects=seen)

    session = SimpleNamespace(next_nonce=lambda: "{nonce}", perform=perform, own_stores=[])
    survey = Survey(session, Surface(tools=[{"name": "t", "inputSchema": schema}]), "/", [*examples], None, silent)
    survey.find_honest_calls()
    (tool,) = survey.follow_nonces(SinkTracer(session))
    return tool, [gap.code for gap in survey.past_bounds()]


@pytest.mark.parametrize(
    ("schema", "values"),
    [
        ({"oneOf": [tagged("x", b=TEXT), tagged("y", b=TEXT)]}, [{"kind": "x", "b": SLOT}, {"kind": "y", "b": SLOT}]),
        ({"anyOf": [shape(b=TEXT), shape(b=TEXT, c={"const": 1})]}, [{"b": SLOT}, {"b": SLOT, "c": 1}]),
        ({"type": ["number", "string"]}, [SLOT]),
        ({"anyOf": [TEXT, {"type": "array", "items": TEXT}]}, [SLOT, [SLOT]]),
        ({"anyOf": [TEXT, {**TEXT, "minLength": 1}, {"type": "null"}]}, [SLOT]),
        ({"anyOf": [{"type": "number"}, {"anyOf": [shape(b=TEXT), shape(c=TEXT)]}]}, [{"b": SLOT}, {"c": SLOT}]),
        ({"anyOf": [shape(**{f"b{n}": TEXT}) for n in range(12)]}, [{f"b{n}": SLOT} for n in range(12)]),
    ],
)
def test_each_branch_is_probed(schema, values):
    tool, notes = explored(shape(a=schema))
    assert ([slot.template["a"] for slot in tool.slots], tool.skipped_slots, notes) == (values, 0, [])
    for slot in tool.slots:
        assert [each for each in tool.slots if each.fits(slot.arguments("../x"))] == [slot]


@pytest.mark.parametrize(("name", "effects", "counts"), [("sql", [], (1, 1)), ("title", [REQUEST], (2, 0))])
def test_a_repeated_string_gets_a_slot_or_is_counted(name, effects, counts):
    schema = shape(a={"oneOf": [tagged(kind, **{name: TEXT}) for kind in "xy"]})
    tool, _ = explored(schema, lambda arguments: effects)
    assert (len(tool.slots), tool.skipped_slots) == counts


def test_an_optional_number_is_given_in_a_call_of_its_own():
    tool, _ = explored({"properties": {"discount": {"type": "integer", "default": 1}}})
    assert tool.other_choices == [{"discount": 2}]


def test_an_example_picks_its_branch():
    schema, arguments = {"oneOf": [tagged("x", b=TEXT), tagged("y", b=TEXT)]}, {"kind": "y", "b": "mine"}
    assert explored(schema, examples=[Example(tool="t", arguments=arguments)])[0].arguments == arguments


@pytest.mark.parametrize(
    "schema",
    [
        reduce(lambda inner, _: shape(more=inner), range(20), TEXT),
        shape(a={"anyOf": [{"const": number} for number in range(100)]}),
    ],
)
def test_a_schema_past_the_bounds_is_a_gap(schema):
    assert explored(schema)[1] == ["schema_cut"]


def test_a_schema_that_refers_to_itself_is_walked_twice_and_is_no_gap():
    tool, gaps = explored(shape(a=TEXT, more={"$ref": "#"}))
    assert ([slot.name for slot in tool.slots], gaps) == (["a", "more.a", "more.more.a"], [])


@pytest.mark.parametrize("always", [[], [REQUEST]])
@pytest.mark.parametrize(
    ("switch", "value"),
    [({"type": "boolean"}, True), ({"type": "boolean", "default": True}, False), ({"enum": ["text", "pdf"]}, "pdf")],
)
def test_a_switch_that_leads_to_a_sink_is_followed(switch, value, always):
    def effects(arguments):
        shell = ExecEffect(program="/bin/sh", argv=["sh", "-c", f"render {arguments['title']}"])
        return [*always, shell] if arguments["options"][0]["how"] == value else always

    options = {"type": "array", "items": shape(how=switch, quiet={"type": "boolean"})}
    tool, _ = explored(shape(title=TEXT, note=TEXT, options=options), effects)
    further = [(slot.name, slot.action, slot.switched, slot.sinks[0].kind) for slot in tool.slots[2:]]
    assert (further, tool.skipped_slots) == ([("title", {"options.how": value}, True, "shell")], 0)


def test_a_switch_that_does_nothing_new_still_gets_an_honest_call():
    tool, _ = explored({"properties": {"level": {"enum": ["brief", "debug"], "default": "brief"}}})
    assert tool.other_choices == [{"level": "debug"}]


def rendering(title):
    return [ExecEffect(program="/bin/sh", argv=["sh", "-c", f"render {title}"])]


def in_shell(tool):
    return [(slot.name, slot.action) for slot in tool.slots if slot.sinks_of("shell")]


def test_a_union_of_literals_picks_an_action():
    schema = shape(action={"anyOf": [{"const": "show"}, {"const": "render"}]}, title=TEXT)
    tool, _ = explored(schema, lambda sent: rendering(sent["title"]) if sent["action"] == "render" else [])
    assert in_shell(tool) == [("title", {"action": "render"})]


def test_a_switch_gets_the_argument_that_its_refusal_names():
    def effects(sent):
        if sent.get("pdf") and "title" not in sent:
            return Observation(outcome="refused", text="A title is required for that")
        return rendering(sent["title"]) if sent.get("pdf") else []

    tool, _ = explored({"properties": {"pdf": {"type": "boolean"}, "title": TEXT}}, effects)
    assert in_shell(tool) == [("title", {"pdf": True})]


def test_a_switch_of_a_later_branch_is_tried():
    later = tagged("y", title=TEXT, dry_run={"type": "boolean", "default": True})
    schema = shape(a={"oneOf": [tagged("x", title=TEXT), later]})
    tool, _ = explored(schema, lambda sent: [] if sent["a"].get("dry_run", True) else rendering(sent["a"]["title"]))
    assert in_shell(tool) == [("a.title", {"a.kind": "y", "a.dry_run": False})]


def test_a_switch_that_hangs_is_counted_and_the_next_is_tried():
    def effects(sent):
        return Observation(outcome="timeout") if sent["wait"] else rendering(sent["title"]) * sent["pdf"]

    tool, _ = explored(shape(title=TEXT, wait={"type": "boolean"}, pdf={"type": "boolean"}), effects)
    assert (in_shell(tool), tool.skipped_slots) == ([("title", {"pdf": True})], 1)


def test_each_action_takes_the_example_that_picks_it():
    def effects(sent):
        return [] if sent["code"] == f"only-{sent['action']}" else Observation(outcome="refused")

    schema = shape(action={"enum": ["open", "shut"]}, code=TEXT)
    examples = [Example(tool="t", arguments={"action": each, "code": f"only-{each}"}) for each in ("open", "shut")]
    tool, _ = explored(schema, effects, examples)
    assert [(slot.action, slot.value) for slot in tool.slots] == [({}, "only-open"), ({"action": "shut"}, "only-shut")]


def test_an_action_that_never_worked_is_a_gap():
    schema = shape(action={"enum": ["list", "archive", "count"]})
    tool, _ = explored(schema, lambda sent: Observation(outcome="refused") if sent["action"] == "archive" else [])
    (gap,) = untested_choices(Surface(tools=[{"name": "t", "inputSchema": schema}]), [tool])
    assert "action=archive." in gap.reason
