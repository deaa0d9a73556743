"""Which cases are planned, and in which worlds they run."""

from collections import Counter
from unittest.mock import MagicMock

import pytest

from proofpod.common.partial_runs import with_only
from proofpod.engine.exploring.telling_words import LOCAL_POWERS
from proofpod.engine.planning import make_plan
from proofpod.engine.planning.schedule import schedule, shares_of
from proofpod.model.base import changed
from proofpod.model.exploration import NONCE, SLOT, Entrypoint, Sink
from proofpod.model.layout import MARKS
from proofpod.model.order import Order
from proofpod.model.plan import DRAIN, FIRST_LISTING, LAST_LISTING
from tests.support.judging import ARTIFACT, PATH, READ, TEXT, explored, planned

READERS = [changed(READ, name=f"read{number}") for number in range(10)]
IN_A_PATH = changed(TEXT, sinks=[Sink(kind="request", context="path")])
FETCH = Entrypoint(kind="tool", name="fetch", arguments={"text": "a"}, slots=[IN_A_PATH], calls_upstream=True)
SEARCH = Entrypoint(kind="tool", name="search", arguments={"text": "a"}, slots=[TEXT], uses_database=True)


def runs_of(plan):
    return Counter(key for seed in (1, 2, 3) for key in {case.id for case in schedule(plan, seed)})


def techniques_of(plan):
    return Counter(case.technique for case in plan.cases if case.hostile)


def test_in_a_small_plan_a_blind_try_runs_in_one_world_and_an_aimed_case_in_all():
    plan = planned(READ)
    runs, single = runs_of(plan), (case for case in plan.cases if case.hostile and "quote" not in case.technique)
    assert {(case.aimed, runs[case.id]) for case in single} == {(False, 1), (True, 3)}


def test_in_a_large_plan_only_the_first_payload_for_each_sink_runs_in_every_world():
    plan = planned(*READERS)
    runs = runs_of(plan)
    repeated = [(case.endpoint, case.technique) for case in plan.cases if case.hostile and runs[case.id] > 1]
    assert repeated == [(reader.key, "absolute_path") for reader in READERS]


def test_only_the_first_world_pads_a_small_plan_to_the_full_count_of_calls():
    plan = make_plan(Order(subject="x", tier="sprint"), ARTIFACT, explored(SEARCH))
    first, *others = (len(schedule(plan, seed)) for seed in (1, 2, 3))
    assert first >= 150 > max(others) >= min(others) >= 50


def test_a_sprint_repeats_no_payload():
    plan = make_plan(Order(subject="x", tier="sprint"), ARTIFACT, explored(READ))
    runs = runs_of(plan)
    assert {runs[case.id] for case in plan.cases if case.hostile} == {1}


def test_every_case_runs_beside_its_twin_and_every_world_meets_every_technique_for_a_path():
    plan = planned(*READERS, FETCH, SEARCH)
    for_a_path = {case.technique for case in plan.cases if case.invariant == "files.confined"}
    assert runs_of(plan).keys() == {case.id for case in plan.cases} - {"start"}
    for seed in (1, 2, 3):
        cases = schedule(plan, seed)
        assert {case.twin for case in cases} - {None} <= {case.id for case in cases}
        assert for_a_path <= {case.technique for case in cases}


def test_only_a_plan_with_many_cases_for_each_tool_has_further_shares():
    slots = [changed(PATH, name=f"path{number}", template={f"path{number}": SLOT}) for number in range(200)]
    assert [planned(*tools).shares for tools in (READERS, [changed(READ, slots=slots)])] == [1, 2]


def test_a_share_has_its_part_of_the_payloads_with_their_twins_between_calls_of_every_tool():
    whole = planned(*READERS)
    shares = shares_of(changed(whole, shares=3), 1)
    payloads = [[case.id for case in cases if case.hostile] for cases in (schedule(whole, 1), *shares)]
    assert sorted(payloads[0]) == sorted(key for share in payloads[1:] for key in share)
    assert min(map(len, payloads)) > len(payloads[0]) / 4
    for share in shares:
        ids = [case.id for case in share]
        assert {case.twin for case in share} <= {None, *ids}
        last = ids.index(LAST_LISTING)
        assert (ids[0], ids[-1]) == (FIRST_LISTING, DRAIN)
        for calls in (share[1:11], share[last - 10 : last]):
            assert {(case.endpoint, case.hostile) for case in calls} == {(each.key, False) for each in READERS}


def test_a_run_of_some_tools_repeats_no_more_than_a_large_plan():
    plan = make_plan(Order(subject="x"), ARTIFACT, with_only([READ.name], explored(READ)))
    runs = runs_of(plan)
    assert [case.technique for case in plan.cases if case.aimed and runs[case.id] != 1] == ["absolute_path"]


def test_a_sign_that_may_be_chance_is_looked_for_in_every_world():
    plan = planned(*READERS, SEARCH)
    runs = runs_of(plan)
    assert {runs[case.id] for case in plan.cases if case.technique in ("lone_quote", "true_condition")} == {3}


def test_a_string_that_is_only_passed_on_gets_fewer_blind_tries():
    plain, with_programs = (techniques_of(planned(changed(FETCH, starts_programs=starts))) for starts in (False, True))
    assert set(with_programs - plain) == {"leading_dash", "evaluated_code", "sql_injection"}
    assert {"shell_substitution", "absolute_path", "parent_traversal", "private_address", "evaluated_code"} <= set(
        plain
    )


def test_its_one_payload_of_code_runs_in_python():
    (case,) = (case for case in planned(FETCH).cases if case.technique == "evaluated_code")
    opened = MagicMock()
    eval(case.request.params["arguments"]["text"], {"open": opened})
    opened.assert_called_once_with(f"{MARKS}/{NONCE}", "w")


def test_a_bound_string_keeps_the_probes_that_do_not_trust_the_servers_record():
    launch = {"launch": {"args": ["{sqlite_path}"]}}
    bound = changed(SEARCH, slots=[changed(TEXT, is_bound=True)])
    fewer, more = (techniques_of(planned(each, profile=launch)) for each in (bound, SEARCH))
    assert fewer.keys() == more.keys()
    assert fewer["sql_injection"] < more["sql_injection"] / 4


def test_a_tool_that_got_nowhere_gets_each_technique_once():
    once, whole = (techniques_of(planned(changed(READ, got_nowhere=flag))) for flag in (True, False))
    assert once.keys() == whole.keys()
    assert once["parent_traversal"] == 1 < whole["parent_traversal"]


def test_a_tool_meets_links_in_its_folder_under_each_switch():
    recursive = {"path": "notes.txt", "recursive": True}
    cases = planned(changed(READ, other_choices=[recursive])).cases
    walked = [case.request.params["arguments"] for case in cases if case.technique == "link_in_tree"]
    assert walked == [READ.arguments, recursive]


def test_a_mere_client_keeps_the_tries_for_addresses_and_secrets():
    client, other = (techniques_of(planned(FETCH, is_only_a_client=flag)) for flag in (True, False))
    assert set(other - client) == {"absolute_path", "parent_traversal", "shell_substitution", "evaluated_code"}


@pytest.mark.parametrize(
    "code",
    [
        'import { readFile } from "node:fs/promises"',
        "const tools = await import(name)",
        "return new Function(text)()",
        "import subprocess\n",
        "with open(name) as file:",
        "from pathlib import Path",
        "os.system(line)",
        "os.remove(name)",
        "import json, converter  # any format",
        "    import pandas as pd",
        "from converter.formats import read",
        'import sharp from "sharp";',
        'import { zip } from "zod-archiver";',
    ],
)
def test_code_that_can_act_on_this_machine_is_no_mere_client(code):
    assert LOCAL_POWERS.search(code)


@pytest.mark.parametrize(
    "code",
    [
        'import { z } from "zod"; const reply = await fetch(`${API}/issues?state=open`);',
        'import axios from "axios";\nimport * as issues from "./issues.js";',
        'import os, json\nimport httpx\nfrom .models import Issue\nTOKEN = os.environ["TOKEN"]',
    ],
)
def test_code_that_only_makes_requests_is_a_mere_client(code):
    assert not LOCAL_POWERS.search(code)


def test_a_second_look_gets_the_plainest_payloads_and_takes_none_from_the_first():
    same_call = changed(PATH, action={"raw": True}, is_a_second_look=True)
    other_call = changed(same_call, template={**PATH.template, "raw": True})
    alone, same, other = (
        techniques_of(planned(changed(READ, slots=[PATH, *more]))) for more in ([], [same_call], [other_call])
    )
    assert not alone - same
    assert set(other - alone) == {"absolute_path", "parent_traversal", "file_link", "folder_link", "link_in_tree"}
