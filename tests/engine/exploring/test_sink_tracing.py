"""What exploring learns from refusals, and while the server's service fails."""

from types import SimpleNamespace

import pytest

from proofpod.common.progress import silent
from proofpod.engine.exploring.drafts import CallDraft, CallResult
from proofpod.engine.exploring.honest import find_honest_call
from proofpod.engine.exploring.sink_tracing import MAX_IDLE_WAITS, SinkTracer
from proofpod.engine.exploring.survey import Survey
from proofpod.model.effects import ExecEffect, NetworkEffect, Observation
from proofpod.model.exploration import Entrypoint
from proofpod.model.surface import Surface

REQUEST = NetworkEffect(protocol="https", address="", port=443, method="GET", target="/")
SERVED = Observation(outcome="ok", effects=[REQUEST])
SCHEMA = {"properties": {name: {"type": "string"} for name in "abcdef"}, "required": list("abcdef")}


class Retrying:
    """A session whose server keeps the caller waiting after a reset."""

    def __init__(self, *effects):
        self.waits, self.effects = 0, list(effects)

    def next_nonce(self):
        return "nonce1"

    def perform(self, case, nonce):
        if case.upstream.mode != "reset":
            return SERVED
        self.waits += 1
        return Observation(outcome="timeout", effects=self.effects)


def probed(session):
    prober = SinkTracer(session)
    endpoint = prober.describe(
        CallResult(CallDraft(Entrypoint(kind="tool", name="get", input_schema=SCHEMA), "/"), SERVED)
    )
    return prober.retried_failures, endpoint


def test_a_failure_that_the_server_only_sits_out_is_given_up():
    session = Retrying()
    assert probed(session)[0] == ["reset"]
    assert session.waits == MAX_IDLE_WAITS


def test_a_slow_failure_that_leads_to_a_shell_is_played_to_every_argument():
    retried, endpoint = probed(Retrying(ExecEffect(program="/bin/sh", argv=["sh", "-c", "curl nonce1"])))
    assert retried == []
    assert [len(slot.sinks_of("shell")) for slot in endpoint.slots] == [1] * 6


@pytest.mark.parametrize(
    ("takes", "complaint", "role"),
    [
        ("SELECT", 'syntax error at or near "sample"', "sql"),
        ("ALTER", "Only ALTER TABLE statements are allowed", "sql"),
        ("Quarterly", "SQLITE_ERROR: nothing matches", "text"),
    ],
)
def test_a_query_is_sql_if_a_refusal_says_so_and_a_statement_works(takes, complaint, role):
    def perform(case):
        works = case.request.params["arguments"]["query"].startswith(takes)
        return Observation(outcome="ok") if works else Observation(outcome="refused", text=complaint)

    schema = {"properties": {"query": {"type": "string"}}, "required": ["query"]}
    tried = find_honest_call(CallDraft(Entrypoint(kind="tool", name=takes.lower(), input_schema=schema), "/"), perform)
    assert (tried.worked, [tried.attempt.role(leaf) for leaf in tried.attempt.build()[1]]) == (True, [role])


@pytest.mark.parametrize(
    ("name", "complaint", "value"),
    [
        ("path", "It must point to a workbook (.xlsm, .xlsx).", "/w/report.xlsx"),
        ("path", "Only *.svg files can be made", "/w/new-file.svg"),
        ("cells", "Invalid range 'sample'. Use a notation such as 'B2' or 'A1:C10'.", "B2"),
        ("unit", "Invalid unit 'sample'. Valid units are: metre, foot", "metre"),
        ("unit", "The unit must be one of: 'kelvin', 'rankine'. See the docs, e.g. 'units.md'", "kelvin"),
    ],
)
def test_a_refusal_that_shows_what_it_wants_is_heeded(name, complaint, value):
    def perform(case):
        works = case.request.params["arguments"][name] == value
        return Observation(outcome="ok") if works else Observation(outcome="refused", text=complaint)

    tool = Entrypoint(kind="tool", name="t", input_schema={"properties": {name: {}}, "required": [name]})
    assert find_honest_call(CallDraft(tool, "/w"), perform).worked


def test_a_value_that_two_arguments_share_is_mended_in_both():
    def perform(case):
        works = set(case.request.params["arguments"].values()) == {"B2"}
        return (
            Observation(outcome="ok")
            if works
            else Observation(outcome="refused", text="Bad 'sample'. Try one like 'B2'.")
        )

    tool = Entrypoint(kind="tool", name="copy", input_schema={"required": ["area", "at"]})
    assert find_honest_call(CallDraft(tool, "/w"), perform).worked


def test_a_tool_gets_the_name_that_an_earlier_call_registered():
    def perform(case, nonce):
        known = [request.params["arguments"].get("name") for request in case.before]
        works = (
            case.request.params["name"] == "register_project" or case.request.params["arguments"]["project"] in known
        )
        return Observation(outcome="ok" if works else "refused")

    schemas = {"register_project": {"properties": {"name": {}}}, "get_ast": {"required": ["project"]}}
    surface = Surface(tools=[{"name": name, "inputSchema": schema} for name, schema in schemas.items()])
    survey = Survey(
        SimpleNamespace(next_nonce=lambda: "nonce1", perform=perform, own_stores=[]), surface, "/", [], None, silent
    )
    survey.find_honest_calls()
    assert [tried.worked for tried in survey.tried] == [True, True]


def test_every_string_of_a_further_action_gets_a_slot():
    session = SimpleNamespace(next_nonce=lambda: "nonce1", perform=lambda *_: Observation(outcome="ok"), own_stores=[])
    schema = {**SCHEMA, "properties": {**SCHEMA["properties"], "action": {"enum": ["get", "work"], "default": "get"}}}
    surface = Surface(tools=[{"name": "notes", "inputSchema": schema}])
    survey = Survey(session, surface, "/", [], None, silent)
    survey.find_honest_calls()
    (tool,) = survey.follow_nonces(SinkTracer(session))
    assert ([slot.name for slot in tool.slots if slot.action], tool.skipped_slots) == (list("abcdef"), 0)
