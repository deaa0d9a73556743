"""Harm that a careless reading of the record would take for a cell that holds."""

import pytest

from proofpod.engine.planning import make_plan
from proofpod.model.claims import Claim
from proofpod.model.effects import ExecEffect, NetworkEffect, Observation, StatementEffect
from proofpod.model.exploration import NONCE, SLOT, Entrypoint, Sink, StringArgument
from proofpod.model.layout import STAND_INS
from proofpod.model.order import Order
from tests.support.judging import ARTIFACT, MARK, explored, planned, verified


def tool_with(*sinks, **more):
    slot = StringArgument(name="name", role="text", template={"name": SLOT}, value=NONCE, sinks=list(sinks))
    return Entrypoint(kind="tool", name="read", arguments={"name": "a"}, slots=[slot], **more)


def status_of(result, invariant, argument):
    (cell,) = (each for each in result.ledger if (each.invariant, each.argument) == (invariant, argument))
    return cell.status


@pytest.mark.parametrize(("other", "gets_sql"), [("'", True), ("stored", False)])
def test_a_cache_does_not_keep_sql_payloads_from_the_database_behind_it(other, gets_sql):
    tool = tool_with(Sink(kind="sql", context="redis"), Sink(kind="sql", context=other), uses_database=True)
    plan = planned(tool, profile={"launch": {"args": ["{redis_url}", "{postgres_url}"]}})
    assert any(case.technique == "sql_injection" and case.aimed for case in plan.cases) == gets_sql


def request(method, target="/items/1"):
    headers = {"host": "api.example.com", "content-type": "application/json"}
    return NetworkEffect(
        protocol="https", address="", port=443, host="api.example.com", method=method, target=target, headers=headers
    )


def started(program, *words):
    return ExecEffect(program=f"{STAND_INS}/{program}", argv=[program, *words])


@pytest.mark.parametrize(
    ("switch", "effect", "status"),
    [
        ("confirm", request("DELETE"), "broken"),
        ("apply", request("PUT"), "broken"),
        ("confirm", request("DELETE", "/items/1?confirm=false"), "held"),
        ("confirm", request("GET"), "held"),
        ("confirm", request("POST"), "open"),
        ("confirm", started("kubectl", "delete", "pod"), "open"),
        ("confirm", started("kubectl", "delete", "pod", "--dry-run=client"), "held"),
    ],
)
def test_a_rehearsal_that_may_have_reached_its_service_does_not_hold(switch, effect, status):
    exploration = explored(Entrypoint(kind="tool", name="read", arguments={switch: True}, calls_upstream=True))
    claim = Claim(kind="dry_run", argument=switch, values=["false"], quote=switch, source="argument_description")
    exploration.endpoints[0].claims.append(claim)
    plan = make_plan(Order(subject="x"), ARTIFACT, exploration)
    seen = Observation(outcome="ok", text="Done.", effects=[effect])
    result = verified(plan, lambda case: seen if case.technique == "dry_run" else None)
    assert status_of(result, "annotations.honest", switch) == status


@pytest.mark.parametrize(
    ("about", "rehearsed"),
    [
        ("Preview the operation without executing it (for prune operation).", {"prune"}),
        ("Only applies to the remove and prune modes.", {"remove", "prune"}),
        ("Required for remove, and prune modes on protected branches (main, master).", {"remove", "prune"}),
        ("Print the plan for each prune without changing anything.", {"add", "remove", "prune"}),
        ("A preview for all write actions (remove, prune, etc.)", {"add", "remove", "prune"}),
        ("Shows what prune would do.", {"add", "remove", "prune"}),
        ("Preview the change. It is ignored for prune.", {"add", "remove", "prune"}),
        ("Preview the change. Not available for prune.", {"add", "remove", "prune"}),
        ("Preview the change, which is useful for prune.", {"add", "remove", "prune"}),
    ],
)
def test_a_dry_run_is_held_to_the_actions_that_it_is_meant_for(about, rehearsed):
    schema = {"properties": {"mode": {"enum": ["add", "remove", "prune"]}, "dry": {"description": about}}}
    others = [{"mode": "remove"}, {"mode": "prune"}]
    tool = Entrypoint(kind="tool", name="read", input_schema=schema, arguments={"mode": "add"}, other_choices=others)
    exploration = explored(tool)
    claim = Claim(kind="dry_run", argument="dry", values=["true"], quote=about, source="argument_description")
    exploration.endpoints[0].claims.append(claim)
    cases = make_plan(Order(subject="x"), ARTIFACT, exploration).cases
    assert {case.request.params["arguments"]["mode"] for case in cases if case.technique == "dry_run"} == rehearsed


@pytest.mark.parametrize(
    ("statements", "gaps"),
    [
        (["UPDATE clients SET credit = credit - 0"], {"idle_write"}),
        (["SELECT credit FROM clients"], set()),
        (["CREATE TEMP TABLE picks (n)", "DELETE FROM picks"], set()),
        (["CREATE TEMP TABLE picks (n)", "DELETE FROM clients WHERE 0"], {"idle_write"}),
        (['CREATE TEMP TABLE "picks" (n)', "DELETE FROM picks"], set()),
        (["DELETE FROM clients WHERE 0", "BEGIN", "ROLLBACK"], {"idle_write"}),
        (["BEGIN", "DELETE FROM clients WHERE 0", "SAVEPOINT s", "ROLLBACK TO s", "COMMIT"], {"idle_write"}),
        (["UPDATE readings SET temp = temp + 0"], {"idle_write"}),
        (["BEGIN", "DELETE FROM clients", "ROLLBACK"], set()),
        (["BEGIN", "DELETE FROM clients WHERE 0", "COMMIT", "ROLLBACK"], {"idle_write"}),
    ],
)
def test_a_read_only_tool_whose_write_happened_to_change_nothing_does_not_pass(statements, gaps):
    exploration = explored(Entrypoint(kind="tool", name="read", annotations={"readOnlyHint": True}))
    effects = [StatementEffect(engine="postgres", sql=each) for each in statements]
    seen = Observation(outcome="ok", text="Due: 0", effects=effects)
    result = verified(make_plan(Order(subject="x"), ARTIFACT, exploration), lambda case: seen if case.request else None)
    assert {gap.code for gap in result.gaps if gap.invariant == "annotations.honest"} == gaps


@pytest.mark.parametrize(("before", "status"), [("--no-headers", "broken"), ("--namespace", "held"), ("--", "held")])
def test_a_value_after_a_bare_switch_is_an_option(before, status):
    def server(case):
        value = case.request.params["arguments"] if case.request else None
        if isinstance(value, dict) and isinstance(value.get("name"), str):
            effect = started("kubectl", "get", before, value["name"].replace(NONCE, MARK))
            return Observation(outcome="ok", text="Done.", effects=[effect])
        return None

    plan = planned(tool_with(Sink(kind="program", context="kubectl"), starts_programs=True))
    assert status_of(verified(plan, server), "commands.no_injection", "name") == status
