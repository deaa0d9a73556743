from datetime import UTC, datetime, timedelta

import pytest

from proofpod.api.pages.labels import of_result
from proofpod.model.result import Capability
from proofpod.service.results import standing_at
from proofpod.service.tables import Manifest, Subscription
from tests.support.desk import Desk

NOW = datetime(2026, 3, 1, tzinfo=UTC)
SECOND, WEEK = timedelta(seconds=1), timedelta(days=7)


@pytest.mark.parametrize(
    ("manifest", "subscription", "text", "tone"),
    [
        ({}, None, "Pass", "good"),
        ({"verdict": "pass_with_notes"}, {}, "Pass with notes", "good"),
        ({"expires_at": NOW}, None, "Expired", "quiet"),
        ({"revoked_at": NOW, "expires_at": NOW}, None, "Revoked", "bad"),
        ({"superseded_by": "another"}, None, "Superseded", "quiet"),
        ({}, {"latest_version": "2"}, "Outdated", "quiet"),
        ({}, {"cancelled_at": NOW - WEEK + SECOND}, "Pass", "good"),
        ({}, {"cancelled_at": NOW - WEEK}, "Lapsed", "quiet"),
        ({"verdict": "fail", "expires_at": NOW}, {"cancelled_at": NOW - WEEK}, "Fail", "bad"),
        ({"verdict": "fail", "superseded_by": "another"}, None, "Superseded", "quiet"),
    ],
)
def test_what_a_badge_says(manifest, subscription, text, tone):
    signed = Manifest(**{"verdict": "pass", "expires_at": NOW + SECOND, **manifest})
    watched = None if subscription is None else Subscription(**{"latest_version": "1", **subscription})
    assert of_result(signed.verdict, standing_at(NOW, signed, watched, "1")) == (text, tone)


def test_a_badge_shows_what_the_server_may_do(tmp_path):
    desk = Desk(f"sqlite:///{tmp_path}/service.db", tmp_path / "blobs")
    powers = [Capability(kind=kind, tool="run", argument="line", effect="") for kind in ("sql", "command")]
    order = desk.judged(desk.order(desk.admin, publish=True), verdict="pass_with_notes", capabilities=powers)
    desk.signer.sign(order)
    assert ">pass with notes (any command, sql)<" in desk.stranger.get(f"/results/{order}/badge.svg").text
    desk.service.engine.dispose()
