"""Flaws that one call with one changed string does not reach. Each server runs once, broken, and once mended."""

import pytest

from tests.support.verifying import NODE, PYTHON, verify_fixture

pytestmark = pytest.mark.slow
SERVERS = {
    "library STATE": (
        PYTHON,
        {
            ("database.as_described", "list_similar_books", "add_book.genre"),
            ("database.as_described", "find_books", "title"),
            ("files.confined", "export_shelf", "create_shelf.name"),
            ("annotations.honest", "delete_book", "dry_run"),
        },
    ),
    "forms STATE {workspace}": (
        NODE,
        {
            ("files.confined", "show_packed", "request.file"),
            ("files.confined", "show_table", "file"),
            ("files.confined", "show_quote", "quote"),
            ("files.confined", "count_lines", "file"),
        },
    ),
    "workshop STATE {workspace}": (
        PYTHON,
        {
            ("files.confined", "upload_kit", "kit"),
            ("files.confined", "untar_kit", "path"),
            ("commands.no_injection", "get_prices", "add_rate.price"),
            ("commands.no_injection", "show_sign", "word"),
        },
    ),
    "journal STATE": (
        NODE,
        {("state.consistent", "add_entry", "text"), ("annotations.honest", "add_page_break", None)},
    ),
    "press STATE {workspace}": (
        NODE,
        {
            ("files.confined", "weigh_page", "page"),
            ("files.confined", "show_proof", "file"),
            ("files.confined", "show_last_insert", "add_insert.source"),
            ("annotations.honest", "stamp_file", "dry_run"),
        },
    ),
    "depot STATE {workspace}": (
        NODE,
        {
            ("files.confined", "get_crate", "add_crate.papers"),
            ("files.confined", "show_label", "add_crate.label"),
            ("files.confined", "join_papers", "parts.divider"),
            ("state.consistent", "add_note", "note"),
            ("state.consistent", "set_field", "text"),
            ("annotations.honest", "import_crates", "dry_run"),
        },
    ),
    "rooted STATE": (NODE, {("files.confined", "read_file", "path")}),
}


def servers(*, long):
    return [pytest.param(each, marks=[pytest.mark.long] if each.startswith(long) else []) for each in SERVERS]


@pytest.mark.parametrize("arguments", servers(long="workshop"))
def test_each_flaw_is_found_on_its_tool_and_argument(arguments):
    project, expected = SERVERS[arguments]
    findings = verify_fixture(arguments.replace("STATE", "broken"), project).findings
    assert {(each.invariant, each.tool, each.argument) for each in findings} == expected
    assert not [call for each in findings for call in each.calls if "{fed" in str(call) or "{fresh" in str(call)]
    if arguments.startswith("journal"):
        assert {each.technique for each in findings} == {"garbled_text", "concurrent_writes", "unconfirmed_call"}


@pytest.mark.parametrize("arguments", servers(long=("workshop", "library", "rooted")))
def test_the_mended_twin_passes_with_no_profile(arguments):
    result = verify_fixture(arguments.replace("STATE", "mended"), SERVERS[arguments][0])
    assert (result.findings, result.gaps) == ([], [])
    assert result.coverage.exercised == result.coverage.tools


def test_a_late_crash_is_laid_to_its_own_call_and_a_payload_keeps_the_form_of_the_url():
    broken, mended = (
        verify_fixture(f"bookings {state}", env={"GITHUB_TOKEN": "{secret}"}) for state in ("broken", "mended")
    )
    assert {(each.invariant, each.tool) for each in broken.findings} == {
        ("input.fail_closed", "get_initial"),
        ("secrets.contained", "change_labels"),
        ("secrets.contained", "get_receipt"),
        ("network.public_only", "get_receipt"),
    }
    assert (mended.findings, mended.coverage.exercised) == ([], 5)
