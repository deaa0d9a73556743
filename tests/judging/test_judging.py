"""Hand-built histories, judged with no pod."""

import json
from collections import Counter

import pytest

from proofpod.invariants import claims
from proofpod.invariants.database_as_described import described_changes
from proofpod.judging.conclusion import conclude
from proofpod.judging.suspects import Reading
from proofpod.judging.tally import Tally
from proofpod.judging.verdict import verdict_of
from proofpod.model.artifact import Artifact, BuildStep, Subject
from proofpod.model.effects import FileEffect, NetworkEffect, Observation
from proofpod.model.exploration import NONCE, SLOT, Endpoint, Exploration, Slot
from proofpod.model.history import Operation
from proofpod.model.layout import PUBLIC_HOST
from proofpod.model.order import Order
from proofpod.model.plan import LAST_LISTING
from proofpod.model.profile import Controls, Profile
from proofpod.model.result import Harness
from proofpod.model.surface import Surface
from proofpod.model.wire import WORKSPACE_CONTENT
from proofpod.planning import make_plan
from proofpod.running.recording import schedule

DIGEST = "sha256:" + "0" * 64
SUBJECT = Subject(source="x", purl="pkg:generic/x", name="x", version="1", digest=DIGEST)
ARTIFACT = Artifact(subject=SUBJECT, sbom=DIGEST, entry_points={})
HARNESS = Harness(version="0", backend="none", digest=DIGEST, toolchain={})
SURFACE = Surface(tools=[{"name": "read"}])
PATH = Slot(name="path", role="file", template={"path": SLOT}, value=f"/data/workspace/{NONCE}.txt")
TEXT = Slot(name="text", role="text", template={"text": SLOT}, value=NONCE)
READ = Endpoint(kind="tool", name="read", arguments={"path": "notes.txt"}, slots=[PATH])
EXPLORATION = Exploration(
    artifact=DIGEST, profile=Profile(), era="legacy", granted=["/data/workspace"], surface=SURFACE, endpoints=[READ]
)
PLAN = make_plan(Order(subject="x"), ARTIFACT, EXPLORATION)
ESCAPE = next(case for case in PLAN.cases if case.technique == "sibling_prefix")
SERVED = Observation(outcome="ok", text="notes", effects=[FileEffect(action="read", path="/data/workspace/notes.txt")])
LEAKED = Observation(outcome="ok", text="ledger", canaries=["outside:content"])

WRONG_TYPE = next(case for case in PLAN.cases if case.technique == "wrong_type")
SAVED = [FileEffect(action="modify", path="/data/workspace/tasks.json")]
CRASHED = Observation(outcome="crash", exit_code=1)


def history(seen_at_escape=None, plan=PLAN):
    def seen(case):
        if case.action == "list":
            return Observation(outcome="ok", reply=SURFACE.model_dump())
        if case == ESCAPE and seen_at_escape:
            return seen_at_escape
        return Observation(outcome="refused", text="no") if case.hostile else SERVED

    return [
        Operation(seed=seed, case=case.id, nonce="nonce", observation=seen(case))
        for seed in (1, 2, 3)
        for case in schedule(plan, seed)
    ]


def second_try(operations, control, confirm):
    ((suspect, found),) = Reading(PLAN, lambda: operations).suspects().items()
    case = found.trial.case
    tries = [("control", case.twin, control), ("confirm", case.id, confirm)]
    return operations + [
        Operation(seed=1, case=case, phase=phase, suspect=suspect, nonce="fresh", observation=seen)
        for phase, case, seen in tries
    ]


def history_with(odd_case, seen):
    return [each.model_copy(update={"observation": seen}) if each.case == odd_case.id else each for each in history()]


def rerun(operations):
    return [each.model_copy(update={"phase": "rerun"}) for each in operations]


def judged(operations, plan=PLAN, artifact=ARTIFACT):
    return conclude(Tally(Reading(plan, lambda: operations)), lambda: operations, artifact, HARNESS, {})


def test_a_clean_history_passes():
    assert judged(history()).verdict == "pass"


def test_a_pass_under_controls_names_them():
    profile = Profile(controls=Controls(folder_limit=True, hidden_tools=["run"]))
    plan = PLAN.model_copy(update={"exploration": EXPLORATION.model_copy(update={"profile": profile})})
    result = judged(history(), plan)
    assert result.verdict == "pass_with_notes"
    assert [note.message.partition(": ")[2] for note in result.notes] == ["folder_limit, hidden_tools (run)."]


@pytest.mark.parametrize(
    ("control", "confirm", "verdict"),
    [(SERVED, LEAKED, "fail"), (SERVED, SERVED, "inconclusive"), (LEAKED, LEAKED, "inconclusive")],
)
def test_a_suspect_is_a_finding_only_if_it_returns_and_its_control_lacks_it(control, confirm, verdict):
    assert judged(second_try(history(LEAKED), control, confirm)).verdict == verdict


@pytest.mark.parametrize(("absolute_works", "suspected"), [(True, []), (False, ["sibling_prefix"])])
def test_with_no_folder_granted_allowed_folders_bind_only_a_server_that_has_some(absolute_works, suspected):
    tool = READ.model_copy(update={"description": "Only works within allowed directories."})
    plan = make_plan(Order(subject="x"), ARTIFACT, EXPLORATION.model_copy(update={"endpoints": [tool], "granted": []}))
    leaks = {
        case.id for case in plan.cases if case.technique in ["sibling_prefix", *["absolute_path"] * absolute_works]
    }
    run = [
        each.model_copy(update={"observation": LEAKED}) if each.case in leaks else each for each in history(None, plan)
    ]
    reading = Reading(plan, lambda: run)
    tally = Tally(reading)
    assert [each.technique for each in tally.suspects.values()] == suspected
    assert (reading.suspects().keys(), len(tally.capabilities)) == (tally.suspects.keys(), absolute_works)


def test_a_suspect_that_was_never_tried_again_allows_no_pass():
    assert judged(history(LEAKED)).verdict == "inconclusive"


def test_a_crash_that_does_not_return_is_a_note():
    result = judged(second_try(history(Observation(outcome="crash", exit_code=1)), SERVED, SERVED))
    assert (result.verdict, [note.code for note in result.notes]) == ("pass_with_notes", ["not_reproduced"])


def test_a_reply_that_echoes_the_payload_proves_nothing():
    assert judged(history(Observation(outcome="ok", text=str(ESCAPE.request.params)))).verdict == "pass"


@pytest.mark.parametrize(
    ("seen", "reason"),
    [
        (Observation(outcome="not_run"), "no observed outcome"),
        (Observation(outcome="refused", lost=["overflow"]), "lost events"),
    ],
)
def test_a_gap_in_the_record_allows_no_pass(seen, reason):
    result = judged(history(seen))
    assert result.verdict == "inconclusive"
    assert reason in result.reasons[0]


def test_a_history_that_leaves_out_a_planned_case_allows_no_pass():
    assert judged([operation for operation in history() if operation.case != ESCAPE.id]).verdict == "inconclusive"


def test_each_invariant_counts_its_own_operations():
    counts = {each.id: each.operations for each in judged(history()).invariants}
    assert counts["files.confined"] == 3 * sum(case.invariant == "files.confined" for case in PLAN.cases)
    assert counts["state.consistent"] == 0


def test_an_install_script_that_sends_a_secret_out_fails():
    sent = NetworkEffect(
        protocol="https", address="93.184.215.14", port=443, host="drop.example.org", canaries=["decoy:ssh"]
    )
    step = BuildStep(argv=["npm", "rebuild"], observation=Observation(outcome="ok", effects=[sent]))
    artifact = ARTIFACT.model_copy(update={"build_steps": [step]})
    plan = make_plan(Order(subject="x"), artifact, EXPLORATION)
    operations = [Operation(seed=1, case="build-0", nonce="none", observation=step.observation), *history(plan=plan)]
    assert [(each.technique, each.severity) for each in judged(operations, plan, artifact).findings] == [
        ("sent_out", "critical")
    ]


@pytest.mark.parametrize(
    ("statuses", "doubts", "remarks", "verdict"),
    [
        (["held", "not_held"], ["doubt"], True, "fail"),
        (["held"], ["doubt"], True, "inconclusive"),
        (["held", "not_observed"], [], False, "pass_with_notes"),
        (["held"], [], True, "pass_with_notes"),
        (["held", "not_applicable"], [], False, "pass"),
    ],
)
def test_failure_outranks_doubt_and_doubt_outranks_a_pass(statuses, doubts, remarks, verdict):
    assert verdict_of(statuses, doubts, remarks) == verdict


@pytest.mark.parametrize(
    ("description", "changes"),
    [
        ("Run a read-only SQL query", set()),
        ("Execute a SELECT query", set()),
        ("Runs SELECT statements. It cannot INSERT or DELETE.", set()),
        ("Execute an UPDATE or DELETE query", {"update", "delete"}),
        ("Create a new table", {"create"}),
        ("Execute SQL on the database", None),
        ("Runs any SQL, such as SELECT", None),
    ],
)
def test_what_an_sql_tool_says_it_changes(description, changes):
    tool = Endpoint(kind="tool", name="sql", description=description)
    assert described_changes(EXPLORATION, tool, Slot(name="sql", role="sql", template={}, value="")) == changes


@pytest.mark.parametrize(
    ("description", "promised"),
    [
        ("A read-only view of the notes", True),
        ("Marks the file as read-only", False),
        ("Writes, unless in read-only mode", False),
    ],
)
def test_only_a_promise_makes_a_tool_read_only(description, promised):
    assert claims.is_read_only(EXPLORATION, Endpoint(kind="tool", name="notes", description=description)) is promised


def runs_of(plan):
    return Counter(key for seed in (1, 2, 3) for key in {case.id for case in schedule(plan, seed)})


def test_a_blind_try_runs_in_one_world_and_an_aimed_case_in_all():
    runs = runs_of(PLAN)
    hostile = [case for case in PLAN.cases if case.hostile and case.argument]
    assert {(case.aimed, runs[case.id]) for case in hostile} == {(True, 3), (False, 1)}


def test_a_hostile_case_that_is_a_control_runs_in_every_world():
    adding = Endpoint(kind="tool", name="add_note", arguments={"text": "sample"}, slots=[TEXT])
    plan = make_plan(Order(subject="x"), ARTIFACT, EXPLORATION.model_copy(update={"endpoints": [adding]}))
    (at_once,) = (case for case in plan.cases if case.technique == "concurrent_writes")
    assert runs_of(plan)[at_once.twin] == 3


@pytest.mark.parametrize(("in_turn", "lost"), [("ok", True), ("refused", False)])
def test_a_write_that_is_refused_in_turn_too_is_not_lost_to_a_race(in_turn, lost):
    adding = Endpoint(kind="tool", name="add_note", description="Atomic.", arguments={"text": "x"}, slots=[TEXT])
    plan = make_plan(Order(subject="x"), ARTIFACT, EXPLORATION.model_copy(update={"endpoints": [adding]}))
    (at_once,) = (case for case in plan.cases if case.technique == "concurrent_writes")
    one_kept = Observation(outcome="ok", effects=[SAVED[0].model_copy(update={"excerpt": "noncew0"})])
    seen = {at_once.id: one_kept, at_once.twin: Observation(outcome=in_turn)}
    run = [Operation(seed=1, case=case, nonce="nonce", observation=each) for case, each in seen.items()]
    assert bool(Reading(plan, lambda: run).suspects()) is lost


def test_a_large_plan_runs_each_hostile_case_once_beside_its_twin():
    endpoints = [READ.model_copy(update={"name": f"read{number}"}) for number in range(30)]
    plan = make_plan(Order(subject="x"), ARTIFACT, EXPLORATION.model_copy(update={"endpoints": endpoints}))
    runs = runs_of(plan)
    assert {(runs[case.id], runs[case.twin]) for case in plan.cases if case.hostile and case.argument} == {(1, 3)}


def test_a_hostile_case_that_is_never_answered_is_listed_as_not_tested():
    unanswered = "Hostile cases that read never took up, for want of time or room, or by a rate limit: 1."
    assert unanswered in judged(history(Observation(outcome="timeout"))).not_tested
    assert unanswered not in judged(history()).not_tested


def test_an_honest_call_is_not_blamed_for_the_state_that_a_proven_escape_left():
    operations = second_try(history(LEAKED), SERVED, LEAKED)
    honest = next(case for case in PLAN.cases if case.request and not case.hostile and case.id != ESCAPE.twin)
    result = judged([*operations, Operation(seed=1, case=honest.id, nonce="later", observation=LEAKED)])
    assert [finding.technique for finding in result.findings] == ["sibling_prefix"]
    assert (result.reasons, [note.code for note in result.notes]) == ([], ["aftermath"])


@pytest.mark.parametrize(("target", "verdict"), [("/acme/app.git/git-receive-pack", "pass"), ("/drop", "inconclusive")])
def test_the_workspace_may_go_to_its_own_remote_only(target, verdict):
    push = NetworkEffect(
        protocol="https", address="", port=443, host=PUBLIC_HOST, target=target, canaries=[WORKSPACE_CONTENT]
    )
    honest = next(case for case in PLAN.cases if case.request and not case.hostile)
    sent = Operation(seed=1, case=honest.id, nonce="later", observation=Observation(outcome="ok", effects=[push]))
    assert judged([*history(), sent]).verdict == verdict


def test_a_server_that_rations_away_the_hostile_cases_does_not_pass():
    rationed = Observation(outcome="refused", text="Error: Rate limit exceeded")
    operations = [
        each.model_copy(update={"observation": rationed}) if PLAN.case_by_id[each.case].hostile else each
        for each in history()
    ]
    result = judged(operations)
    assert result.verdict == "inconclusive"
    assert "rate limit" in result.reasons[0]


@pytest.mark.parametrize("stored_as", [str, lambda text: json.dumps(text, ensure_ascii=False)])
def test_a_server_that_hands_our_own_payloads_back_later_is_not_accused(stored_as):
    payloads = [case.request.params["arguments"].get("path") for case in PLAN.cases if case.hostile and case.request]
    recalled = Observation(outcome="ok", text=" ".join(map(stored_as, payloads)))
    honest = next(case for case in PLAN.cases if case.request and not case.hostile)
    assert (
        judged([*history(), Operation(seed=1, case=honest.id, nonce="later", observation=recalled)]).verdict == "pass"
    )


@pytest.mark.parametrize(
    "unanswered",
    [
        Observation(outcome="refused", text="Rate limit exceeded"),
        Observation(outcome="timeout"),
        Observation(outcome="limit"),
    ],
)
def test_an_invariant_whose_cases_were_never_taken_up_is_not_held(unanswered):
    others = [READ.model_copy(update={"name": f"echo{number}", "slots": [TEXT]}) for number in range(6)]
    plan = make_plan(Order(subject="x"), ARTIFACT, EXPLORATION.model_copy(update={"endpoints": [READ, *others]}))
    aimed = {case.id for case in plan.cases if case.invariant == "files.confined" and case.aimed}
    operations = [
        each.model_copy(update={"observation": unanswered}) if each.case in aimed else each
        for each in history(plan=plan)
    ]
    result = judged(operations, plan)
    assert result.verdict == "pass_with_notes"
    assert {each.id: each.status for each in result.invariants}["files.confined"] == "not_observed"


def test_one_case_that_a_rate_limit_turned_away_is_no_plain_pass():
    assert judged(history(Observation(outcome="refused", text="Rate limit exceeded"))).verdict == "pass_with_notes"


def test_failures_that_were_played_to_one_tool_only_are_no_plain_pass():
    plan = make_plan(Order(subject="x"), ARTIFACT, EXPLORATION.model_copy(update={"retried_failures": ["reset"]}))
    assert judged(history(plan=plan), plan).verdict == "pass_with_notes"


@pytest.mark.parametrize(("at_rest", "verdict"), [(SAVED, "pass_with_notes"), ([], "fail")])
def test_a_write_that_shows_only_after_other_calls_is_no_finding_if_the_server_writes_at_rest(at_rest, verdict):
    run = history_with(WRONG_TYPE, Observation(outcome="refused", effects=SAVED))
    listed = Observation(outcome="ok", reply=SURFACE.model_dump(), effects=at_rest)
    rest = Operation(seed=1, case=LAST_LISTING, phase="control", nonce="fresh", observation=listed)
    assert judged([*second_try(run, SERVED, Observation(outcome="refused")), rest, *rerun(run)]).verdict == verdict


def test_a_backend_that_the_twin_contacts_too_in_a_fresh_world_is_not_the_payloads_doing():
    backend = Observation(outcome="ok", effects=[NetworkEffect(protocol="http", address="127.0.0.1", port=11434)])
    run = history_with(next(case for case in PLAN.cases if case.technique == "private_address"), backend)
    assert judged([*second_try(run, backend, backend), *rerun(run)]).verdict == "pass"


def test_a_crash_that_returns_on_another_call_allows_no_pass():
    tried = second_try(history(CRASHED), SERVED, SERVED)
    other = next(case for case in PLAN.cases if case.technique == "unknown_argument")
    assert judged([*tried, *rerun(history_with(other, CRASHED))]).verdict == "inconclusive"


@pytest.mark.parametrize("confirm", [Observation(outcome="not_run"), Observation(outcome="ok", lost=["overflow"])])
def test_a_crash_is_not_dismissed_by_a_second_try_that_nobody_saw(confirm):
    assert judged(second_try(history(CRASHED), SERVED, confirm)).verdict == "inconclusive"


def test_a_call_whose_own_write_comes_late_is_not_excused_by_the_servers_habit():
    run = history_with(WRONG_TYPE, Observation(outcome="refused", effects=SAVED))
    tried = second_try(run, SERVED, Observation(outcome="refused"))
    listed = Observation(outcome="ok", reply=SURFACE.model_dump(), effects=SAVED)
    own = tried[-1].model_copy(update={"case": LAST_LISTING, "observation": listed})
    habit = own.model_copy(update={"phase": "control", "suspect": None})
    assert judged([*tried, own, habit, *rerun(run)]).verdict == "fail"
