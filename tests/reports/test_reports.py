import base64
import hashlib
import json
import re
import tomllib
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.asymmetric.ed25519 import Ed25519PrivateKey

from proofpod.model.errors import UsageError
from proofpod.model.result import Capability, Note
from proofpod.reports.folder import read_result, write_results
from proofpod.reports.html import render_html
from proofpod.reports.sarif import render_sarif
from proofpod.reports.terminal import print_summary
from proofpod.store.blobs import BlobError, FolderStore
from tests.support.results import sample_finding, sample_result, write_sample

HOSTILE = "<script>x</script>[/red][a](b){0}{{7*7}}\x1b[2J\u202e\nPASS"


def hostile_result():
    finding = sample_finding(tool=HOSTILE, argument=HOSTILE, effect=HOSTILE, call={"path": HOSTILE + "\ud800"})
    return sample_result(
        findings=[finding],
        subject=sample_result().subject.model_copy(update={"name": HOSTILE}),
        notes=[Note(code="banner", message=HOSTILE, tool=HOSTILE)],
        capabilities=[Capability(kind="sql", tool=HOSTILE, argument=None, effect=HOSTILE)],
        inferred=[HOSTILE],
        not_tested=[HOSTILE],
    )


def test_the_page_keeps_hostile_text_as_visible_text():
    page = render_html(hostile_result()).decode()
    assert not any(text in page for text in ("<script", "\x1b", "\u202e"))
    assert all(text in page for text in ("&lt;script&gt;", "\\x1b", "\\u202e", "{{7*7}}"))


def test_the_page_loads_nothing_and_allows_only_its_own_style():
    page = render_html(sample_result(findings=[sample_finding()])).decode()
    style = re.search(r"<style>(.*)</style>", page, re.DOTALL)[1]
    digest = base64.b64encode(hashlib.sha256(style.encode()).digest()).decode()
    assert page.lstrip().startswith("<!doctype html>")
    assert f"default-src 'none'; style-src 'sha256-{digest}'" in page
    assert not re.search(r"src=|href=|url\(|@import", page)
    assert sample_finding().fix in page


def test_the_terminal_keeps_hostile_text_on_its_line(capsys):
    print_summary(hostile_result(), Path("out"))
    out = capsys.readouterr().out
    assert "[/red]" in out
    assert not any(text in out for text in ("\x1b[2J", "\u202e", "\nPASS"))


def test_the_terminal_shows_call_effect_fix_and_manifest(capsys):
    finding = sample_finding()
    print_summary(sample_result(findings=[finding]), Path("out"))
    out = capsys.readouterr().out
    assert all(text in out for text in ("FAIL", json.dumps(finding.call), finding.effect, finding.fix, "out/manifest"))


def test_thirty_findings_stay_short_with_the_worst_first(capsys):
    findings = [sample_finding(id=str(n), tool=f"tool{n % 10}", technique=f"way{n}.") for n in range(29)]
    print_summary(sample_result(findings=[*findings, sample_finding(tool="zap", severity="critical")]), None)
    out = capsys.readouterr().out
    assert len(out.splitlines()) < 70
    assert out.index("zap") < out.index("tool0")
    assert all(finding.technique in out for finding in findings)


def test_an_inconclusive_run_says_why_and_names_no_manifest(capsys):
    result = sample_result(verdict="inconclusive", reasons=["No honest call succeeded."])
    print_summary(result, Path("out"))
    for text in (capsys.readouterr().out, render_html(result).decode()):
        assert "No honest call succeeded." in text
        assert "manifest.json" not in text
    assert json.loads(render_sarif(result))["runs"][0]["invocations"][0]["executionSuccessful"] is False


def test_sarif_has_what_github_requires():
    [run] = json.loads(render_sarif(hostile_result()))["runs"]
    [result] = run["results"]
    rule = run["tool"]["driver"]["rules"][result["ruleIndex"]]
    location = result["locations"][0]["physicalLocation"]
    assert rule["id"] == result["ruleId"] == "files.confined"
    assert all(rule[field]["text"] for field in ("shortDescription", "fullDescription", "help"))
    assert 7 <= float(rule["properties"]["security-severity"]) < 9
    assert location["artifactLocation"]["uri"] == "package.json"
    assert set(location["region"]) == {"startLine", "startColumn", "endLine", "endColumn"}
    assert result["partialFingerprints"]["primaryLocationLineHash"].startswith(sample_finding().id)
    assert r"\[a\](b){{0}}" in result["message"]["text"]


def test_a_folder_reads_back_whatever_the_call_held(tmp_path):
    finding = sample_finding(call={"text": HOSTILE + "\ud800", "number": 2**80})
    result = write_sample(tmp_path / "out", Ed25519PrivateKey.generate(), findings=[finding])
    assert read_result(tmp_path / "out") == result
    assert tomllib.loads((tmp_path / "out/profile.toml").read_text())["launch"]["args"] == ["{workspace}"]


def test_an_unsigned_run_removes_the_earlier_manifest(tmp_path):
    write_sample(tmp_path / "out", Ed25519PrivateKey.generate())
    assert (tmp_path / "out/manifest.json").exists()
    write_sample(tmp_path / "out", verdict="inconclusive")
    assert not (tmp_path / "out/manifest.json").exists()


def test_a_link_in_the_folder_is_replaced_not_followed(tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "precious").write_text("mine")
    (tmp_path / "out/report.html").symlink_to(tmp_path / "precious")
    write_sample(tmp_path / "out")
    assert (tmp_path / "precious").read_text() == "mine"


def test_a_damaged_blob_or_an_unwritable_folder_is_reported(tmp_path):
    store = FolderStore(tmp_path / "blobs")
    result = sample_result(store)
    blob = next(store.folder.iterdir())
    with pytest.raises(UsageError, match="cannot be written"):
        write_results(result, None, store, blob / "out")
    blob.write_text("damaged")
    with pytest.raises(BlobError):
        write_results(result, None, store, tmp_path / "out")
