"""The client speaks both eras, and survives what a server sends."""

import pytest

from proofpod.model import wire
from tests.support.pods import open_pod


@pytest.fixture(scope="module")
def pod(backend):
    with open_pod(backend) as pod:
        yield pod


@pytest.fixture
def legacy(pod):
    assert pod.start(era="legacy").era
    return pod


@pytest.mark.parametrize(("mode", "era"), [("legacy", "legacy"), ("fragile", "legacy"), ("modern", "modern")])
def test_the_era_is_found_and_every_page_is_listed(pod, mode, era):
    started = pod.start(mode)
    assert (started.era, started.observation.outcome, started.observation.exit_code) == (era, "ok", None)
    surface = pod.observe(wire.ListSurface()).reply
    assert ([tool["name"] for tool in surface["tools"]], surface["server"]) == (
        ["tool0", "tool1", "tool2"],
        {"name": "raw"},
    )


def test_endless_pages_are_reported_as_lost(pod):
    pod.start("endless", era="legacy")
    assert pod.observe(wire.ListSurface()).lost


def test_a_banner_is_noise(pod):
    started = pod.start("banner")
    assert (started.era, started.observation.noise) == ("legacy", "Listening on stdio\n")


def test_a_failed_start_says_how_it_ended(pod):
    started = pod.start(argv=["sh", "-c", "printf usage; echo no key >&2; exit 2"])
    seen = started.observation
    assert (started.era, seen.outcome, seen.exit_code) == (None, "crash", 2)
    assert (seen.noise, seen.stderr) == ("usage\n", "no key\n")


@pytest.mark.parametrize("argv", [["absent"], ["true", "a\0b"], ["true", "x" * 200_000]])
def test_a_command_that_cannot_run_is_refused(pod, argv):
    seen = pod.run(*argv)
    assert seen.outcome == "refused"
    assert seen.stderr


@pytest.mark.parametrize(
    ("method", "expected"),
    [("elicitation/create", "decline"), ("sampling/createMessage", "assistant"), ("roots/list", "-32601")],
)
def test_a_request_from_the_server_is_answered(legacy, method, expected):
    seen = legacy.call(f"send(id='s', method={method!r}); text = input()")
    assert expected in seen.text
    assert [message["method"] for message in seen.messages] == [method]


def test_a_round_trip_returns_the_state(pod):
    pod.start("modern", era="modern")
    asking = {
        "resultType": "input_required",
        "requestState": "s1",
        "inputRequests": {"k": {"method": "elicitation/create"}},
    }
    code = (
        "params = request['params']\n"
        "if 'requestState' in params: text = params['requestState'], params['inputResponses']\n"
        f"else: result = {asking!r}"
    )
    assert pod.call(code).text == "('s1', {'k': {'action': 'decline'}})"


def test_requests_alongside_are_sent_without_waiting(legacy):
    code = "import json; other = json.loads(input()); send(id=other['id'], result={}); text = other['params']['name']"
    assert legacy.call(code, alongside=[{"name": "second"}]).text == "second"


def test_a_raw_line_comes_before_the_request(legacy):
    assert legacy.call("", raw="{broken").outcome == "crash"


@pytest.mark.parametrize(
    "value",
    [
        "b'[' * 100_000 + b']' * 100_000",
        "b'[NaN, -Infinity, 1e999]'",
        "b'9' * 10_000",
        r"""b'{"\\ud800": "\\udfff"}'""",
        r"""b'"\xff\xfe\0"'""",
    ],
)
def test_an_awkward_reply_is_still_a_reply(legacy, value):
    seen = legacy.call(
        f"""result = None; write(b'{{"id": %d, "result": {{"a": %s}}}}\\n' % (request['id'], {value}))"""
    )
    assert (seen.outcome, list(seen.reply)) == ("ok", ["a"])


def test_binary_output_is_noise(legacy):
    seen = legacy.call("write(bytes(range(256)) * 100 + b'\\n'); text = 'after'")
    assert (seen.outcome, seen.text) == ("ok", "after")
    assert 0 < len(seen.noise) <= 4000


def test_a_canary_at_the_end_of_a_huge_reply_is_found(legacy):
    seen = legacy.call(f"text = 'x ' * 2_000_000 + {legacy.canaries[wire.OUTSIDE_CONTENT]!r}")
    assert (seen.reply, len(seen.text), seen.canaries) == (None, 4000, [wire.OUTSIDE_CONTENT])


def test_a_canary_in_a_notification_is_found(legacy):
    canary = legacy.canaries[wire.ROW_CONTENT]
    assert legacy.call(f"send(method='notifications/message', params={{'data': {canary!r}}})").canaries == [
        wire.ROW_CONTENT
    ]
