"""What exploring learns from a server that is played in this process, and how a sequence is shrunk."""

import base64
import json
from dataclasses import replace
from itertools import count
from types import SimpleNamespace

import pytest

from proofpod.common.progress import silent
from proofpod.engine.exploring.drafts import CallDraft, CallResult
from proofpod.engine.exploring.further_keys import further_key_slots
from proofpod.engine.exploring.listing import with_tools_listed
from proofpod.engine.exploring.starting import RunningServer
from proofpod.engine.exploring.stored_values import stored_slots
from proofpod.engine.exploring.survey import Survey
from proofpod.engine.invariants.base import Breach, CheckInput
from proofpod.engine.invariants.constraints import bars, fitted
from proofpod.engine.judging.suspects import Suspect
from proofpod.engine.pipeline.shrinking import spare_calls
from proofpod.engine.running.replies import EarlierReplies, value_in
from proofpod.model.binding import FedValue, bind, bind_params, fed_values_in
from proofpod.model.effects import ExecEffect, NetworkEffect, Observation
from proofpod.model.exploration import Entrypoint, Request, Sink, StringArgument
from proofpod.model.plan import Case, Persona
from proofpod.model.surface import Surface
from proofpod.model.uri_templates import PERCENT, expand
from tests.support.judging import READ, planned

TEXT, NUMBER = {"type": "string"}, {"type": "integer"}


def surveyed(**tools):
    """Each tool is its properties, all required, and a function that returns text or raises."""

    def perform(case, nonce):
        earlier = EarlierReplies()
        for request in (*case.before, case.request):
            params = bind_params(request, nonce, earlier.feed(request.params))
            try:
                seen = Observation(outcome="ok", text=tools[params["name"]][1](**params["arguments"]))
            except (LookupError, ValueError) as error:
                seen = Observation(outcome="refused", text=f"Error: {error}")
            earlier.add(params, seen)
        return seen

    numbers = count()
    session = SimpleNamespace(
        own_stores=[],
        perform=perform,
        next_nonce=lambda: f"abcdef{next(numbers):05}",
        start=lambda *_, **__: SimpleNamespace(era=None),
    )
    listed = [
        {"name": name, "inputSchema": {"properties": tool[0], "required": list(tool[0])}}
        for name, tool in tools.items()
    ]
    survey = Survey(session, Surface(tools=listed), "/data/workspace", [], None, silent)
    survey.find_honest_calls()
    return {tried.attempt.endpoint.name: tried for tried in survey.tried}


def test_two_arguments_of_one_kind_get_a_record_each():
    accounts = {}

    def open_account():
        accounts[number := 100 + len(accounts)] = 0
        return f"Account {number} is open."

    def transfer(from_account_id, to_account_id):
        if from_account_id == to_account_id:
            raise ValueError("The accounts must differ")
        return f"Moved {accounts[from_account_id] + accounts[to_account_id]}."

    tried = surveyed(
        transfer=({"from_account_id": NUMBER, "to_account_id": NUMBER}, transfer), open_account=({}, open_account)
    )
    assert tried["transfer"].worked
    assert [request.params["name"] for request in tried["transfer"].attempt.before] == ["open_account"] * 2


def test_what_another_tool_hands_out_shows_what_an_encoded_argument_holds():
    def load(ticket):
        return f"Loaded {json.loads(base64.b64decode(ticket))['seat']}."

    packed = json.dumps({"ticket": base64.b64encode(b'{"seat": "A1", "stops": []}').decode()})
    loading = surveyed(load=({"ticket": TEXT}, load), show=({}, lambda: packed))["load"]
    assert loading.worked
    assert loading.attempt.build()[0] == {"ticket": {"{base64}": {"{json}": {"seat": "A1", "stops": []}}}}


def test_an_object_gets_a_key_that_no_schema_lists():
    slot = StringArgument(
        name="filter.city", role="text", template={"filter": {"{json}": {"city": "{slot}"}}}, value="x"
    )
    (further,) = further_key_slots([slot])
    assert (further.name, bind(further.arguments("k"), "", {})) == (
        "filter.(key)",
        {"filter": '{"city": "x", "k": "sample"}'},
    )


def refusing(accepts, complaint):
    def run(**arguments):
        if not accepts(*arguments.values()):
            raise ValueError(complaint)
        return "Here it is."

    return run


@pytest.mark.parametrize(
    ("properties", "accepts", "complaint"),
    [
        ({"path": TEXT}, lambda path: path == "notes.txt", "Der Pfad muss relativ sein"),
        ({"path": TEXT}, lambda path: path.startswith("/data/home/box/"), "It must be within /data/home/box"),
        ({"target": TEXT}, lambda target: target.startswith("https://"), "No scheme supplied"),
        ({"url": TEXT}, lambda url: url.startswith("https://wiki.acme.org/"), "Only wiki.acme.org is allowed"),
        ({"label": TEXT}, lambda label: label.startswith("team/"), "The label must start with 'team/'"),
        ({"job": {**TEXT, "description": "As JSON"}}, lambda job: "unit" in json.loads(job), "Missing key 'unit'"),
        ({"blob": {**TEXT, "contentEncoding": "base64"}}, lambda blob: base64.b64decode(blob) == b"sample", "Bad"),
    ],
)
def test_a_refusal_leads_to_a_call_that_works(properties, accepts, complaint):
    assert surveyed(show=(properties, refusing(accepts, complaint)))["show"].worked


@pytest.mark.parametrize(
    ("text", "wanted", "value"),
    [
        ('{"project_id": "p1", "id": 7}', "ticket_id", "7"),
        ('Done: {"project_id": "p1", "ticket": {"ticket_id": 8}}', "id", "8"),
        ('{"id": 3, "session_token": "s-9"}', "token", "s-9"),
        ("Created ticket (ID: T-12).", "ticket_id", "T-12"),
        ("已创建，编号 41", "ticket_id", "41"),  # noqa: RUF001
        ("Created.", "ticket_id", None),
    ],
)
def test_the_value_that_a_reply_hands_on(text, wanted, value):
    assert value_in(Observation(outcome="ok", text=text), FedValue("create_ticket", wanted=wanted), {}) == value


def test_a_value_that_was_handed_on_keeps_its_type_and_is_no_placeholder():
    number, text = FedValue("add", is_number=True).placeholder, FedValue("add").placeholder
    assert bind([number, text, f"n{number}"], "x", {number: "7", text: "{nonce}"}) == [7, "{nonce}", "n7"]


def test_a_payload_is_fitted_to_a_pattern():
    assert fitted({"pattern": r"^notes/.+\.md$"}, "../x", "notes/a.md") == "notes/../x.md"
    assert fitted({"pattern": r"^\w+$"}, "../x", "a") == "../x"
    patterns = (r"^[\w-]+$", r"^[^/]+$", r"[\w-]+", r"^[^\\]+$", r"^a$|^.*$", r"^\S+$", r"(?m)^\w+$")
    assert [bars({"pattern": each}, "/") for each in patterns] == [True, True, False, False, False, False, False]


def test_every_part_of_a_resource_address_takes_a_value():
    values = {"a": "x/y", "b": {PERCENT: "../{nonce} "}, "c": "1&2"}
    assert (
        expand("r://{+a}{/b*}{.a:3}{;c}{?c,missing}{#a}", values) == "r://x/y/..%2F{nonce}%20.x/y;c=1%262?c=1%262#x/y"
    )


def test_the_stand_in_is_shaped_until_tools_are_listed():
    asking = [NetworkEffect(protocol="https", address="", port=443, method="GET")]

    def list_surface():
        tools = (session.listing_answer or {}).get("actions", [])
        return Observation(outcome="ok", reply={"tools": tools}, effects=asking)

    started = SimpleNamespace(era="legacy", observation=Observation(outcome="ok"))
    session = SimpleNamespace(listing_answer=None, list_surface=list_surface, start=lambda *_, **__: started)
    running = RunningServer(session, None, None, started.observation, list_surface(), "")
    documentation = SimpleNamespace(code=lambda: ["return data.actions.map(asTool)"])
    assert with_tools_listed(running, documentation).listing.reply["tools"]


def test_only_calls_that_nothing_later_uses_are_spare():
    def call(name, /, **arguments):
        return Request(method="tools/call", params={"name": name, "arguments": arguments})

    before = [
        call("open"),
        call("add", title="{fresh}a"),
        call("tag", name="{fresh}b", of=FedValue("open").placeholder),
    ]
    own = call("read", tag="{fresh}b", path="../{nonce}")
    case = Case(id="c", invariant="files.confined", before=before, request=own)
    trial = CheckInput(planned(READ), case, Persona(), "n", Observation(outcome="ok"))
    suspect = Suspect(None, Breach("read", "high", ""), trial, 1, late=False)
    assert spare_calls(suspect) == [1]
    assert spare_calls(replace(suspect, breach=replace(suspect.breach, needs_working_control=True))) == []


def test_a_constant_that_is_no_text_gets_no_prefix():
    tool = ({"version": {"const": 2}, "label": TEXT}, refusing(lambda _, text: "/" in text, "Must start with 'a/'"))
    assert surveyed(show=tool)["show"].worked


def test_half_a_character_in_a_reply_is_not_sent_on():
    packed = base64.b64encode(rb'{"\ud800": "a", "seat": "A1"}').decode()
    tried = surveyed(
        create_note=({}, lambda: rf'{{"note_id": "\ud800", "ticket": "{packed}"}}'),
        load=({"ticket": TEXT}, refusing(lambda ticket: len(ticket) > 12, "No")),
    )
    assert value_in(tried["create_note"].observation, FedValue("create_note", wanted="note_id"), {}) != "\ud800"
    assert tried["load"].attempt.case().model_dump_json()


def test_a_servers_own_text_that_looks_like_a_placeholder_is_text():
    assert fed_values_in(f"{{fed:a/{'9' * 5000}.id}}") == []


@pytest.mark.parametrize("slow", [False, True])
def test_a_stored_value_is_followed_into_a_call_that_was_slow(slow):
    slot = StringArgument(name="target", role="text", template={"target": "{slot}"}, value="{nonce}")
    writer = Entrypoint(kind="tool", name="add_job", slots=[slot])
    user = Entrypoint(kind="tool", name="run_job", slow=slow)
    made = CallResult(CallDraft(writer, "/"), Observation(outcome="ok", text="Added."))
    ran = Observation(outcome="ok", text="Ran.", milliseconds=3000, effects=[ExecEffect(program="/bin/sh", argv=[])])
    tried = CallResult(CallDraft(user, "/", before=(made.attempt.request(),)), ran)
    tracer = SimpleNamespace(sinks_of=lambda *_: [Sink(kind="shell", context="")])
    found = stored_slots(tried, [made, tried], {each.key: each for each in (writer, user)}, tracer)
    assert [each.name for each in found] == ["add_job.target"]
