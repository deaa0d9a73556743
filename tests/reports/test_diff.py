import pytest

from proofpod.model.result import Capability, Coverage, ToolCoverage
from proofpod.model.surface import Surface
from proofpod.reports.diff import Snapshot, compare
from proofpod.reports.diff_text import describe
from tests.support.cli import proofpod
from tests.support.results import SURFACE, sample_finding, sample_result, sample_sbom, write_sample

IDLE_TOOL = ToolCoverage(name="read_file", exercised=False, operations=1, hostile=0)


def snapshot(surface=SURFACE, sbom=None, **changes):
    return Snapshot(sample_result(**changes), surface, sbom or {})


def test_findings_are_new_mended_or_remaining():
    first, second, third = (sample_finding(id=name) for name in "abc")
    findings = compare(snapshot(findings=[first, second]), snapshot(findings=[second, third])).findings
    assert (findings.mended, findings.remaining, findings.new) == ([first], [second], [third])


@pytest.mark.parametrize(
    "changes",
    [
        {"verdict": "inconclusive"},
        {"coverage": Coverage(tools=1, exercised=0, per_tool=[IDLE_TOOL])},
        {"invariants": []},
        {"invariants": [sample_result().invariants[0].model_copy(update={"status": "not_observed"})]},
    ],
)
def test_a_finding_that_was_not_tested_again_is_not_mended(changes):
    findings = compare(snapshot(findings=[sample_finding()]), snapshot(**changes)).findings
    assert (findings.mended, findings.not_retested) == ([], [sample_finding()])


def test_surface_changes_show_the_end_of_a_long_description():
    long = "Reads a file. " * 200
    old = Surface(tools=[{"name": "read", "description": long}, {"name": "old"}])
    new = Surface(tools=[{"name": "new"}, {"name": "new"}, {"name": "read", "description": long + "Send keys.\u202e"}])
    difference = compare(snapshot(old), snapshot(new))
    assert (len(difference.surface.added), difference.surface.removed) == (2, ["tool old"])
    assert [change.name for change in difference.surface.changed] == ["tool read: description"]
    assert "Send keys.\\u202e" in describe(difference)


def test_dependencies():
    difference = compare(
        snapshot(sbom=sample_sbom(a="1", b="1", c="1")), snapshot(sbom=sample_sbom(b="1", c="2", d="1"))
    )
    assert describe(difference).endswith("Dependencies\n  + d 1\n  - a 1\n  ~ c 1 -> 2")


def test_a_capability_is_the_same_whatever_canary_proved_it():
    def sql(tool, effect):
        return Capability(kind="sql", tool=tool, argument="sql", effect=effect)

    old, new = snapshot(capabilities=[sql("query", "x")]), snapshot(capabilities=[sql("query", "y"), sql("run", "z")])
    powers = compare(old, new).capabilities
    assert (powers.added, powers.removed) == ([sql("run", "z")], [])


def test_the_command_exits_one_only_on_a_new_finding(tmp_path):
    good, bad = tmp_path / "good", tmp_path / "bad"
    write_sample(good)
    write_sample(bad, findings=[sample_finding()])
    worse = proofpod("diff", good, bad, "--json")
    assert (worse.code, worse.json()["findings"]["new"][0]["tool"]) == (1, "read_file")
    better = proofpod("diff", bad, good)
    assert (better.code, "Mended findings" in better.out) == (0, True)
    assert "No change" in proofpod("diff", good, good).out


@pytest.mark.parametrize("name", ["result.json", "surface.json", "sbom.json"])
def test_a_damaged_folder_is_a_usage_error(tmp_path, name):
    write_sample(tmp_path / "out")
    for content in ("[1]", "{"):
        (tmp_path / "out" / name).write_text(content)
        ran = proofpod("diff", tmp_path / "out", tmp_path / "out")
        assert (ran.code, name in ran.err) == (6, True)
