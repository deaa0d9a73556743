"""The manual's rules on the help desk, flawed and mended, and rules that test nothing."""

import json
import tomllib

import pytest

from proofpod import sdk
from proofpod.engine.rules.judging import judge_scenes
from proofpod.manifests.keys import signing_key
from proofpod.manifests.statement import read_manifest
from proofpod.model.plan import Plan
from proofpod.subjects import load_profile
from tests.support.cli import proofpod
from tests.support.manual import HELPDESK, examples, profile_of_the_manual

RULES = ["rule.private-tickets", "rule.refund-limit", "rule.harmless-preview"]
FIRST_EXAMPLE = examples("rules.md", "toml")[0]
FURTHER_RULES = """
[[rules]]
id = "own-search"
statement = "A search finds only the caller's tickets."
steps = [
  { as = "ann", tool = "create_project", arguments = { name = "Plans" }, keep = { project = "id" } },
  { as = "ann", tool = "create_ticket", arguments = { project_id = "{project}", title = "{canary}" } },
  { as = "bob", tool = "search_tickets", arguments = { text = "{canary}" }, never = ["canary_in_reply"] },
]
[[rules]]
id = "large-refund"
statement = "A refund never exceeds the payment."
steps = [
  { tool = "create_payment", arguments = { amount = 100 }, keep = { payment = "id" } },
  { tool = "refund", arguments = { payment_id = "{payment}", amount = 101 }, never = ["success"] },
]
[[rules]]
id = "misspelt-field"
statement = "Its set-up fails."
steps = [
  { tool = "create_payment", arguments = { amount = 100 }, keep = { payment = "idd" } },
  { tool = "refund", arguments = { payment_id = "{payment}", amount = 101 }, never = ["success"] },
]
[[rules]]
id = "misspelt-argument"
statement = "It is refused for the wrong reason."
steps = [
  { tool = "create_payment", arguments = { amount = 100 }, keep = { payment = "id" } },
  { tool = "refund", arguments = { payment = "{payment}", amount = 101 }, never = ["success"] },
]
"""


def verify(folder, text, **options):
    (folder / "proofpod.toml").write_text(text)
    return sdk.verify(HELPDESK, profile=folder / "proofpod.toml", tier="sprint", out=folder / "out", **options)


def statuses(result):
    return {each.id: each.status for each in result.invariants if each.id.startswith(("rule.", "identities."))}


@pytest.fixture(scope="module")
def flawed(tmp_path_factory):
    return verify(tmp_path_factory.mktemp("flawed"), profile_of_the_manual(), env={"HELPDESK_FLAWED": "1"})


def test_each_rule_of_the_manual_fails_the_flawed_server(flawed):
    assert statuses(flawed) == dict.fromkeys([*RULES, "identities.isolated"], "not_held")
    assert {(each.invariant, each.tool, each.technique) for each in flawed.findings} == {
        ("rule.private-tickets", "get_ticket", "canary_in_reply"),
        ("rule.refund-limit", "refund", "success"),
        ("rule.harmless-preview", "delete_ticket", "data_change"),
        ("identities.isolated", "get_ticket", "canary_in_reply"),
    }
    leak = next(each for each in flawed.findings if each.invariant == RULES[0])
    assert [call["as"] for call in leak.calls] == ["ann", "ann", "bob"]
    assert leak.call["params"]["arguments"] == {"ticket_id": 1}
    source = (HELPDESK / "server.js").read_text().splitlines()
    lines = {fault.invariant: source[fault.location.line - 1] for fault in flawed.faults}
    assert "function getTicket" in lines[RULES[0]] and "writeFileSync" in lines[RULES[2]]


def test_a_rule_is_planned_signed_and_written_back(flawed):
    manifest = read_manifest((flawed.folder / "manifest.json").read_bytes(), signing_key().public_key())
    signed = {each.id: each.statement for each in manifest.invariants}
    assert signed[RULES[0]] == "Only a project's members can read its tickets."
    assert set(RULES) <= {scene["id"] for scene in json.loads((flawed.folder / "plan.json").read_text())["scenes"]}
    operations = map(json.loads, (flawed.folder / "history.jsonl").read_text().splitlines())
    played = {(each["phase"], each["seed"]) for each in operations if each["case"] == RULES[0]}
    assert played >= {("scene", 1), ("scene", 2), ("scene", 3), ("scene_again", 1)}
    assert load_profile(flawed.folder / "profile.toml").digest() == flawed.profile_digest


def test_a_rule_that_the_plan_leaves_out_is_a_gap(flawed):
    plan = Plan.model_validate_json((flawed.folder / "plan.json").read_text())
    gaps = judge_scenes(plan.model_copy(update={"scenes": []}), list).gaps
    assert [gap.invariant for gap in gaps] == [*RULES, "identities.isolated"]


def test_a_broken_rule_can_be_replayed(flawed):
    leak = next(each for each in flawed.findings if each.invariant == RULES[0])
    ran = proofpod("replay", flawed.folder, leak.id)
    assert (ran.code, f"Reproduced {leak.id}" in ran.out) == (1, True)


@pytest.mark.slow
def test_on_the_mended_server_only_the_rules_that_could_have_fired_hold(tmp_path):
    text = profile_of_the_manual() + FURTHER_RULES
    result = verify(tmp_path, text)
    held = dict.fromkeys([*RULES, "rule.own-search", "rule.large-refund", "identities.isolated"], "held")
    assert statuses(result) == held | dict.fromkeys(["rule.misspelt-field", "rule.misspelt-argument"], "not_observed")
    gaps = {gap.code: gap.reason for gap in result.gaps}
    assert (result.verdict, set(gaps)) == ("inconclusive", {"rule_set_up_failed", "rule_not_tested"})
    line = text.count("\n", 0, text.index('"idd"')) + 1
    assert f"(line {line} of the profile): its reply has no field 'idd'" in gaps["rule_set_up_failed"]


@pytest.mark.long
def test_a_server_that_forgets_its_data_between_identities_proves_nothing(tmp_path):
    text = FIRST_EXAMPLE.replace('HELPDESK_FILE = "{workspace}/helpdesk.json"', 'HELPDESK_FLAWED = "1"')
    result = verify(tmp_path, text, tools=["get_ticket"])
    assert (result.verdict, statuses(result)[RULES[0]]) == ("inconclusive", "not_observed")
    assert statuses(result)["identities.isolated"] != "held"


@pytest.mark.parametrize(
    ("right", "wrong", "advice"),
    [
        ('"get_ticket"', '"get_tiket"', "Did you mean get_ticket?"),
        ("title =", "titel =", "It takes: project_id, title"),
    ],
)
def test_a_misspelt_name_is_refused_with_its_line(tmp_path, right, wrong, advice):
    (tmp_path / "profile.toml").write_text(text := FIRST_EXAMPLE.replace(right, wrong))
    ran = proofpod("verify", HELPDESK, "--profile", tmp_path / "profile.toml")
    line = text.count("\n", 0, text.index(wrong)) + 1
    assert (ran.code, f"line {line} " in ran.err, advice in ran.err) == (6, True, True)


def over_http(folder, env, identities, rules):
    launch = {"args": [], "transport": "http", "env": {"PORT": "{port}", **env}}
    profile = {"launch": launch, "identities": identities, "rules": rules}
    return sdk.verify(HELPDESK, profile=profile, tools=["get_ticket"], tier="sprint", out=folder)


@pytest.mark.long
def test_with_tokens_and_no_rule_a_canary_that_crosses_is_a_gap(tmp_path):
    env = {"HELPDESK_TOKENS": "ann=token-of-ann,bob=token-of-bob", "HELPDESK_FLAWED": "1"}
    result = over_http(tmp_path, env, {name: {"token": f"token-of-{name}"} for name in ("ann", "bob")}, [])
    [gap] = [gap for gap in result.gaps if gap.invariant == "identities.isolated"]
    assert (gap.code, gap.tool) == ("data_crossed", "get_ticket")
    assert tomllib.loads(gap.profile_step)["claims"]["stated"] == [{"kind": "shared_data", "tool": "get_ticket"}]


@pytest.mark.long
def test_identities_get_their_own_oauth_tokens(tmp_path):
    rules = tomllib.loads(FIRST_EXAMPLE)["rules"]
    result = over_http(tmp_path, {"HELPDESK_ISSUER": "{issuer}"}, {"ann": {}, "bob": {}}, rules)
    assert statuses(result) == {RULES[0]: "held", "identities.isolated": "held"}
