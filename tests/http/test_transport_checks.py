import pytest

from proofpod.httpchecks import CHECKS
from proofpod.httpchecks.hygiene import MINIMUM_BITS, varying_bits
from proofpod.model.http import Evidence, HttpReply, ToolCall
from proofpod.probing import Destination
from tests.support.endpoint import LEAKED, TOKENS, endpoint
from tests.support.probes import failures, probe, statuses

SWAP = [ToolCall(name="swap", arguments={"text": "{nonce}"})]


@pytest.mark.parametrize("guarded", [False, True])
def test_a_sound_server_passes_every_transport_check(guarded):
    with endpoint(*["token"] * guarded) as server:
        report = probe(server.url, tokens=TOKENS if guarded else {}, calls=SWAP)
    checked = ["host", "origin", "cors", "auth", "tls", "session", "limits", "errors"]
    assert statuses(report, "clients.isolated", *(f"http.{name}" for name in checked)) == {"PASS"}
    assert (report.verdict, failures(report)) == ("pass", set())


@pytest.mark.parametrize(
    ("faults", "expected"),
    [
        ("host", ("http.host", "foreign_host", "high")),
        ("origin", ("http.origin", "foreign_origin", "high")),
        ("token origin", ("http.origin", "foreign_origin", "low")),
        ("token any_token", ("http.auth", "wrong_token", "critical")),
        ("token query", ("http.auth", "token_in_query", "medium")),
        ("token session_is_enough", ("http.auth", "unguarded_method", "high")),
        ("token old_route", ("http.auth", "unguarded_route", "critical")),
        ("counter", ("http.session", "guessable_id", "high")),
        ("token unbound", ("http.session", "unbound_session", "high")),
        ("large", ("http.limits", "large_body", "low")),
        ("stack", ("http.errors", "stack_trace", "low")),
        ("secret", ("http.errors", "secret_in_error", "high")),
        ("modern", ("protocol.headers", "header_mismatch", "medium")),
        ("shared", ("clients.isolated", "shared_data", "high")),
    ],
)
def test_each_fault_gives_its_own_finding_and_no_other(faults, expected):
    with endpoint(*faults.split()) as server:
        report = probe(server.url, tokens=TOKENS if "token" in faults else {}, calls=SWAP * (faults != "modern"))
    # The route that was forgotten gives every client the same place to post to.
    assert {each for each in failures(report) if each[0] != "http.session" or "old_route" not in faults} == {expected}
    assert not any(secret in report.model_dump_json() for secret in (LEAKED, *TOKENS.values(), *server.sessions))


def test_a_token_turns_open_cors_from_a_finding_into_an_observation():
    with endpoint("cors", "origin") as server:
        before = probe(server.url)
        server.faults.add("token")
        after = probe(server.url, tokens=TOKENS)
    assert {("http.auth", "no_token", "critical"), ("http.cors", "wildcard", "medium")} <= failures(before)
    assert (statuses(after, "http.auth"), statuses(after, "http.cors")) == ({"PASS"}, {"OBSERVATION"})
    assert (before.verdict, after.verdict) == ("fail", "pass")


def test_a_counter_that_gains_a_digit_is_still_guessable():
    assert varying_bits([f"a-long-fixed-session-prefix-{number}" for number in range(8, 12)]) < MINIMUM_BITS


def test_silence_is_not_taken_for_a_refusal():
    with endpoint() as server:
        report = probe(server.url)
    exchanges = next(check.exchanges for check in report.checks if check.id == "http.host")
    silent = [each.model_copy(update={"reply": HttpReply(error="timed out")}) for each in exchanges[-2:-1]]
    (outcome,) = CHECKS["http.host"].outcomes(Evidence(target=report.target, exchanges=exchanges + silent))
    assert (statuses(report, "http.host"), outcome.status) == ({"PASS"}, "NOT_OBSERVED")


def test_reflected_cors_with_cookies_is_graver():
    with endpoint("reflect", "origin") as server:
        assert ("http.cors", "reflected", "high") in failures(probe(server.url))


def test_a_remote_server_needs_a_token_and_tls():
    def as_if_remote(host, port):
        return Destination(["127.0.0.1"], remote=True)

    with endpoint() as server:
        before = probe(server.url, as_if_remote)
        server.faults.add("token")
        after = probe(server.url, as_if_remote, tokens=TOKENS)
    assert {each[0] for each in failures(before)} == {"http.auth", "http.bind", "http.tls"}
    assert failures(after) == {("http.tls", "plain_http", "high")}
    assert statuses(after, "http.bind") == {"PASS"}


def test_metadata_that_names_another_resource_or_lacks_s256_fails():
    with endpoint("token") as server:
        server.trust(server.origin, resource="https://other.example/mcp")
        metadata = {"issuer": server.origin, "jwks_uri": f"{server.origin}/jwks"}
        server.pages["/.well-known/oauth-authorization-server"] = 200, metadata, {}
        server.pages["/jwks"] = 200, {"keys": [{"kty": "RSA", "n": "A" * 171, "e": "AQAB"}]}, {}
        assert {each[1] for each in failures(probe(server.url))} == {"other_resource", "no_s256", "short_key"}
