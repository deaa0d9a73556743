"""A plan whose worlds are each shared out among several pods."""

import json

import pytest

from proofpod import sdk
from proofpod.engine.pipeline import direct
from proofpod.engine.planning import plan
from tests.support.verifying import NODE


@pytest.mark.parametrize(("version", "cores", "verdict"), [("mended", 6, "pass"), ("broken", 1, "fail")])
def test_it_gets_the_verdict_of_a_whole_one(version, cores, verdict, tmp_path, monkeypatch):
    monkeypatch.setenv("PROOFPOD_HOME", str(tmp_path / "home"))
    monkeypatch.setattr(plan, "count_shares", lambda *_: 2)
    monkeypatch.setattr(direct.os, "cpu_count", lambda: cores)
    sdk.verify(NODE, args=["annotations", version, "{workspace}"], backend="local", out=tmp_path / "out")
    result = json.loads((tmp_path / "out/result.json").read_text())
    operations = map(json.loads, (tmp_path / "out/history.jsonl").read_text().splitlines())
    starts = [each["seed"] for each in operations if (each["case"], each["phase"]) == ("start", "run")]
    assert (result["verdict"].removesuffix("_with_notes"), result["gaps"]) == (verdict, [])
    assert starts == [1, 1, 2, 2, 3, 3]
