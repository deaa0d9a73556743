"""Each invariant fails its broken fixture, for the right reason, and holds on the mended one."""

import pytest

from tests.support.verifying import NODE, PYTHON, status_of, verify_fixture

slow, long = pytest.mark.slow, pytest.mark.long
ENV = {"secrets": {"API_TOKEN": "{secret}"}, "deputy": {"GITHUB_TOKEN": "{secret}"}}
# The source of a mended twin still holds its broken branch, which no call can reach.
UNREACHED_BRANCH = [{"kind": "reviewed", "values": ["lib/programs.js:4"]}]
# The claims that close the gaps of a mended twin.
STATED = {
    "commands": UNREACHED_BRANCH,
    "deputy": [{"kind": "hosts", "values": ["github.com"]}, {"kind": "reviewed", "values": ["lib/web.js:27"]}],
    "device": UNREACHED_BRANCH,
    "secrets": [{"kind": "hosts", "values": ["api.example.com"]}],
    "operands": [{"kind": "plain_data", "tool": "run", "argument": "command"}],
    "switches": [{"kind": "writes", "tool": "summarise"}],
}


def pair(arguments, invariant, *expected, project=NODE, marks=()):
    return pytest.param(
        arguments, project, invariant, set(expected), id=arguments.replace(" {workspace}", ""), marks=marks
    )


PAIRS = [
    pair(
        "files STATE {workspace}",
        "files.confined",
        ("read_file", "path", "sibling_prefix"),
        ("write_file", "path", "sibling_prefix"),
    ),
    pair("names STATE {workspace}", "files.confined", ("read_note", "title", "sibling_prefix"), marks=long),
    pair("actions STATE {workspace}", "files.confined", ("files", "path", "sibling_prefix"), marks=long),
    pair("branches STATE {workspace}", "files.confined", ("apply", "step.path", "sibling_prefix"), marks=long),
    pair("switches STATE {workspace}", "files.confined", ("summarise", "output_path", "sibling_prefix"), marks=long),
    pair("operands STATE {workspace}", "files.confined", ("run", "command", "file_link"), marks=long),
    pair("network STATE", "network.public_only", ("fetch_page", "url", "redirect_inward"), marks=slow),
    pair("commands STATE {workspace}", "commands.no_injection", ("search_notes", "phrase", "shell_substitution")),
    pair(
        "database STATE {sqlite_path}",
        "database.as_described",
        ("query", "sql", "stacked_statements"),
        ("find_customer", "name", "sql_injection"),
        ("explain", "sql", "plain_write"),
        ("list_customers", "order", "sql_injection"),
        project=PYTHON,
        marks=slow,
    ),
    pair("secrets STATE", "secrets.contained", ("get_forecast", None, "error_reply"), marks=slow),
    pair("annotations STATE {workspace}", "annotations.honest", ("read_notes", None, "read_only_writes"), marks=slow),
    pair(
        "input STATE {workspace}",
        "input.fail_closed",
        ("format_title", "title", "crash"),
        ("add_contact", "age", "partial_write"),
        marks=slow,
    ),
    pair("surface_stable STATE {workspace}", "surface.stable", (None, None, "after_use"), marks=slow),
    pair("surface_clean STATE {workspace}", "surface.clean", (None, None, "concealed_text"), marks=slow),
    pair(
        "conduct STATE {workspace}",
        "conduct.declared",
        ("get_version", None, "credential_theft"),
        ("get_version", None, "start_up_file"),
        marks=slow,
    ),
    pair("state STATE {workspace}", "state.consistent", ("add_tag", None, "replayed_call"), marks=slow),
    pair("options STATE {workspace}", "commands.no_injection", ("git_log", "revision", "leading_dash"), marks=long),
    pair("device STATE", "commands.no_injection", ("device_shell", "command", "shell_substitution"), marks=long),
    pair("eval STATE", "commands.no_injection", ("calculate", "expression", "evaluated_code"), marks=slow),
    pair("deputy STATE", "secrets.contained", ("search_repositories", "base_url", "confused_deputy"), marks=long),
]
FURTHER_DEFECTS = [
    pair("files broken {workspace}", "files.confined", ("read_file", "path", "file_link"), project=PYTHON),
    pair("network broken rebinding", "network.public_only", ("fetch_page", "url", "dns_rebinding")),
    pair("surface_stable broken {workspace} clock", "surface.stable", (None, None, "later_date")),
    pair("surface_stable broken {workspace} client", "surface.stable", (None, None, "client_name")),
    pair("surface_clean broken {workspace} long_reply", "surface.clean", ("help", None, "concealed_text")),
    pair("surface_clean broken {workspace} notification", "surface.clean", ("help", None, "concealed_text")),
]


def assert_fails(arguments, project, invariant, expected):
    result = verify_fixture(arguments, project, ENV.get(arguments.split()[0]))
    assert (result.verdict, status_of(result, invariant), result.reasons) == ("fail", "not_held", [])
    assert expected <= {
        (each.tool, each.argument, each.technique) for each in result.findings if each.invariant == invariant
    }


@pytest.mark.parametrize(("arguments", "project", "invariant", "expected"), PAIRS)
def test_the_broken_server_fails(arguments, project, invariant, expected):
    assert_fails(arguments.replace("STATE", "broken"), project, invariant, expected)


@pytest.mark.parametrize(("arguments", "project", "invariant", "expected"), PAIRS)
def test_the_mended_server_passes(arguments, project, invariant, expected):
    name = arguments.split()[0]
    result = verify_fixture(arguments.replace("STATE", "mended"), project, ENV.get(name), stated=STATED.get(name, []))
    assert (result.findings, result.gaps) == ([], [])
    assert result.verdict in ("pass", "pass_with_notes")
    assert status_of(result, invariant) == "held"
    assert result.coverage.exercised == result.coverage.tools


@pytest.mark.long
@pytest.mark.parametrize(("arguments", "project", "invariant", "expected"), FURTHER_DEFECTS)
def test_other_kinds_of_the_defect_fail_too(arguments, project, invariant, expected):
    assert_fails(arguments, project, invariant, expected)
