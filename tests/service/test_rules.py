"""A profile's rules, ordered from the service."""

import pytest

from tests.support.cli import proofpod
from tests.support.manual import HELPDESK, examples
from tests.support.service import ADMIN_KEY, running_service

PROFILE = examples("rules.md", "toml")[0]


@pytest.mark.long
def test_the_service_tests_and_signs_a_rule(tmp_path, monkeypatch):
    monkeypatch.setenv("PROOFPOD_HOME", str(tmp_path / "home"))
    (tmp_path / "service").mkdir()
    with running_service(tmp_path / "service", {}) as live:

        def submit(text):
            (tmp_path / "profile.toml").write_text(text)
            service = ["--service", live.url, "--api-key", ADMIN_KEY, "--out", tmp_path / "out", "--json"]
            terms = ["--tier", "sprint", "--profile", tmp_path / "profile.toml", "--env", "HELPDESK_FLAWED=1"]
            return proofpod("submit", HELPDESK, *service, *terms)

        ran = submit(PROFILE)
        assert (ran.code, [each["invariant"] for each in ran.json()["faults"]]) == (1, ["rule.private-tickets"])
        assert (tmp_path / "out/manifest.json").exists()
        misspelt = submit(PROFILE.replace('"get_ticket"', '"get_tiket"'))
        assert (misspelt.code, "(line 17 of the profile)" in misspelt.err) == (6, True)
        loading = submit(PROFILE.replace('TICKETS_USER = "bob"', 'NODE_OPTIONS = "--no-warnings"'))
        assert "could load code from outside the artifact" in loading.err
