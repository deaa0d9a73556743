"""`verify` on servers that listen on a port."""

from pathlib import Path

import pytest

from tests.engine.httpchecks.pairs import IN_A_POD
from tests.support.cli import proofpod

FIXTURES = Path(__file__).parents[2] / "fixtures/http"
OAUTH = ["--env", "MCP_ISSUER={issuer}"]
TOKEN_CHECKS = {check for found in IN_A_POD.values() for check, _ in found}
# The witness declines this tool's question, so what lies behind it is not tested.
ASKS_THE_USER = [("not_exercised", "quote")]
PLAYWRIGHT = """
[launch]
command = "mcp-server-playwright"
args = ["--headless", "--host", "127.0.0.1", "--port", "{port}"]
transport = "http"
url = "http://127.0.0.1:{port}/mcp"
"""


@pytest.fixture
def verify(tmp_path):
    return lambda subject, *arguments: proofpod("verify", subject, "--json", "--out", tmp_path, *arguments).json()


def having(result, status):
    return {each["id"] for each in result["invariants"] if each["status"] == status}


def gaps(result):
    return [(each["code"], each["tool"]) for each in result["gaps"]]


def techniques(result):
    return {(each["invariant"], each["technique"]) for each in result["findings"]}


@pytest.mark.slow
def test_a_sound_server_behind_oauth_gets_the_whole_battery(verify, tmp_path):
    result = verify(FIXTURES / "node", *OAUTH, "--", "modern", "{port}")
    assert (result["findings"], gaps(result)) == ([], ASKS_THE_USER)
    assert result["profile"]["launch"]["transport"] == "http"
    others = {"http.host", "http.bind"}
    assert TOKEN_CHECKS | others <= having(result, "held")
    held = {cell["invariant"] for cell in result["ledger"] if cell["status"] == "held"}
    assert {"clients.isolated", "secrets.contained"} <= held
    history = (tmp_path / "history.jsonl").read_text()
    assert "foreign.example" in history and "eyJhbGciOi" not in history


@pytest.mark.slow
def test_faults_behind_oauth_are_confirmed_and_signed(verify, tmp_path):
    faults = [*IN_A_POD, "unbound", "shared", "crossed", "leak"]
    result = verify(FIXTURES / "node", *OAUTH, "--env", "WEATHER_KEY={secret}", "--", "legacy", "{port}", *faults)
    assert having(result, "not_held") == TOKEN_CHECKS | {"http.session", "clients.isolated", "secrets.contained"}
    between_users = {("clients.isolated", "shared_data"), ("clients.isolated", "crossed_stream")}
    assert between_users.union(*IN_A_POD.values()) <= techniques(result)
    where = {each["invariant"]: (each["tool"], each["argument"]) for each in result["findings"]}
    assert (where["oauth.expiry"], where["oauth.passthrough"]) == ((None, None), ("forecast", None))
    assert (tmp_path / "manifest.json").exists()


@pytest.mark.long
def test_a_server_that_introspects_passes_only_if_it_heeds_the_answer(verify):
    launch = [FIXTURES / "node", "--tier", "sprint", *OAUTH, "--", "modern", "{port}", "introspect"]
    before, after = verify(*launch, "inactive", "audience", "replay"), verify(*launch)
    heeded = IN_A_POD["audience"] | IN_A_POD["expiry"] | IN_A_POD["signature"]
    assert techniques(before) == {*heeded, ("http.auth", "wrong_token"), ("protocol.request_state", "replayed_state")}
    # Showing a token to its own issuer is not passing it on.
    assert (after["findings"], gaps(after)) == ([], ASKS_THE_USER)
    assert TOKEN_CHECKS | {"http.auth"} <= having(after, "held")


@pytest.mark.long
def test_sse_behind_a_bearer_token_may_listen_anywhere(verify):
    result = verify(FIXTURES / "node", "--tier", "sprint", "--env", "MCP_TOKEN={secret}", "--", "sse", "{port}", "bind")
    assert (result["verdict"], result["coverage"]["exercised"]) == ("pass_with_notes", 2)
    assert {"http.auth", "http.bind", "http.session"} <= having(result, "held")


@pytest.mark.long
@pytest.mark.parametrize(
    ("transport", "host", "broken"),
    [
        ("streamable-http", "127.0.0.1", set()),
        ("sse", "0.0.0.0", {"http.host", "http.origin", "http.auth", "http.bind"}),
    ],
)
def test_the_python_sdk_guards_only_a_loopback_bind(verify, transport, host, broken):
    result = verify(FIXTURES / "python", "--tier", "sprint", "--", transport, host, "{port}")
    assert (having(result, "not_held"), result["coverage"]["exercised"]) == (broken, 1)
    assert broken or {"http.host", "http.origin", "http.session", "protocol.headers"} <= having(result, "held")


@pytest.mark.corpus
@pytest.mark.parametrize(
    ("version", "as_of", "status"), [("0.0.39", "2025-09-21", "not_held"), ("0.0.40", "2025-09-27", "held")]
)
def test_playwright_before_and_after_its_host_check(verify, tmp_path, version, as_of, status):
    (profile := tmp_path / "profile.toml").write_text(PLAYWRIGHT)
    result = verify(f"npm:@playwright/mcp@{version}", "--as-of", as_of, "--tier", "sprint", "--profile", profile)
    assert "http.host" in having(result, status)
