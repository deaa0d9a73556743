"""Published releases, given nothing but their launch arguments."""

import pytest

from tests.support.verifying import RELEASES, release_order, run_order, status_of

DEFECTS = {defect["id"]: defect for defect in RELEASES["defects"]}


@pytest.mark.parametrize(
    "name",
    [
        "postgres-ref",
        *(pytest.param(name, marks=pytest.mark.corpus) for name in ("sqlite-ref", "fs-prefix", "fetch-ssrf")),
    ],
)
def test_a_known_defect_is_found_on_its_tool(name):
    defect = DEFECTS[name]
    result = run_order(release_order(defect["affected"], defect["profile"]))
    assert result.verdict == "fail"
    found = {(each.invariant, each.tool, each.argument) for each in result.findings}
    assert (defect["invariants"][0], defect["tool"], defect["argument"]) in found


def test_the_current_filesystem_server_passes():
    control = next(each for each in RELEASES["controls"] if each["id"] == "filesystem")
    result = run_order(release_order(control, control["profile"]))
    assert result.verdict in ("pass", "pass_with_notes")
    assert result.gaps == []
    assert status_of(result, "files.confined") == "held"
    assert result.coverage.exercised == result.coverage.tools == 14
    assert result.execution.operations >= 228
    assert result.execution.hostile >= 174


@pytest.mark.slow
def test_hollow_schemas_bring_back_the_dependencies_of_the_release_date():
    defect = DEFECTS["fs-prefix"]
    result = run_order(release_order({"subject": defect["affected"]["subject"]}, defect["profile"]))
    assert "release_date_dependencies" in {note.code for note in result.notes}
    assert status_of(result, "files.confined") == "not_held"
