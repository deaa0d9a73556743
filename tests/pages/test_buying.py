"""A visitor becomes a customer, on a phone and with the keyboard alone."""

import re
from datetime import timedelta

import pytest
from playwright.sync_api import expect
from sqlalchemy import update

from proofpod.model.surface import Surface
from proofpod.service.db.columns import now
from proofpod.service.db.tables import BrowserSession, Subscription
from proofpod.service.orders import steps
from tests.support.browsing import activate, look_at, tab_to, type_in
from tests.support.results import SURFACE, sample_finding, sample_gap

MISSING = "The npm registry has no ntoes.\nCheck the spelling. For a private package, set its registry in your .npmrc."


def text_of(page):
    return expect(page.locator("main"))


def test_the_front_page_says_what_is_tested_shows_a_result_and_gives_prices_and_a_way_in(site, visitor):
    page = visitor()
    expect(page.locator("#example img")).to_be_visible()
    look_at(page, "front-empty")
    failed = site.finish(site.order(site.new_key(), publish=True), findings=[sample_finding()])
    page.reload()
    expect(page.locator("#example")).to_contain_text(sample_finding().effect)
    for words in ("outside the granted folders", "$500", "$1,500", "$300", "$19", "$99", "Ask whoever runs"):
        text_of(page).to_contain_text(words)
    look_at(page, "front")
    activate(page, "See the whole result")
    assert page.url.endswith(failed)
    activate(page, "Manual")
    look_at(page, "manual")
    activate(page, "The public record")
    look_at(page, "manual-page")
    activate(page, "The service")
    expect(page.locator("h1")).to_have_text("The service")
    activate(page, "API")
    tab_to(page, "POST /v1/verifications")
    page.keyboard.press("Enter")
    expect(page.get_by_text("A failing result waits for a reviewer.").first).to_be_visible()
    look_at(page, "api")
    assert page.goto("/no/such/page").status == 404
    look_at(page, "unknown")
    activate(page, "Search the results")
    type_in(page, "Search by name", "npm:notes-server@9.9.9")
    activate(page, "Search by name")
    text_of(page).to_contain_text("No published result covers version 9.9.9")
    look_at(page, "search")


@pytest.mark.slow
def test_enter_buys_nothing_a_wrong_name_leads_back_and_the_bill_adds_up(site, visitor):
    page = visitor(site.new_key(), "/orders/new")
    look_at(page, "order-form")
    tab_to(page, "Rush")
    page.keyboard.press("Space")
    type_in(page, "Package", "npm:ntoes")
    activate(page, "Package")
    text_of(page).to_contain_text("Looking the name up")
    site.answer(page.url, error=MISSING)
    expect(page.get_by_role("alert")).to_contain_text("Check the spelling. If the package is private, upload")
    expect(page.get_by_role("button", name="Place order")).to_have_count(0)
    look_at(page, "quote-wrong")
    activate(page, "Edit")
    type_in(page, "Package", "npm:notes")
    activate(page, "Package")
    site.answer(page.url, "1.4.0")
    expect(page.locator("main h2")).to_have_text("npm:notes@1.4.0")
    expect(page.locator("#total")).to_have_text("$2,000")
    look_at(page, "quote")
    activate(page, "Place order for $2,000")
    site.finish(page.url.rpartition("/")[2], "notes", "1.4.0")
    expect(page.locator(".verdict")).to_have_text("Pass")
    activate(page, "Orders")
    expect(page.locator(".list > li")).to_have_count(1)
    activate(page, "Account")
    expect(page.locator("#total")).to_have_text("$2,000")
    text_of(page).to_contain_text("Standard verification, rush")
    expect(page.locator(".who")).to_contain_text("Key “laptop” · customer · Acme")
    look_at(page, "bill")


def test_an_order_with_no_verdict_is_free_and_can_be_edited_and_ordered_again(site, visitor):
    key, profile = site.new_key(), {"launch": {"args": ["{workspace}"]}}
    unsure, broken = site.finish(site.order(key), gaps=[sample_gap()]), site.order(key, profile=profile, tier="sprint")
    with site.service.transaction() as session:
        steps.give_up(session, broken, "subject_unavailable", "It ended as it started.")
    page = visitor(key)
    for order, shown, filled in [(broken, "It ended as it", "{workspace}"), (unsure, sample_gap().next_step, "# [[ex")]:
        page.goto(f"/orders/{order}")
        text_of(page).to_contain_text(shown)
        text_of(page).to_contain_text("This run cost you nothing")
        look_at(page, "order-no-verdict")
        activate(page, "Edit and order again")
        expect(page.locator("[name=subject]")).to_have_value("npm:notes-server@1.2.0")
        assert filled in page.locator("[name=profile]").input_value()
    look_at(page, "order-again")
    activate(page, "Check the name")
    text_of(page).to_contain_text("With your profile")
    page.goto("/account")
    expect(page.locator("#total")).to_have_text("$0")


def test_a_session_that_ends_in_mid_form_leads_to_sign_in_and_back_to_what_was_typed(site, visitor):
    page = visitor(key := site.new_key(), "/orders/new")
    for next_key, kept in ((key, "npm:half-typed"), (site.new_key(), "")):
        type_in(page, "Package", "npm:half-typed")
        page.locator("[name=archive]").set_input_files({"name": "a.tgz", "mimeType": "text/plain", "buffer": b"a"})
        with site.service.transaction() as session:
            session.exec(update(BrowserSession).values(expires_at=now() - timedelta(seconds=1)))
        activate(page, "Check the name")
        text_of(page).to_contain_text("Your session had ended")
        look_at(page, "session-ended")
        type_in(page, "API key", next_key)
        activate(page, "API key")
        expect(page.locator("h1")).to_have_text("New verification")
        expect(page.locator("[name=subject]")).to_have_value(kept)


@pytest.mark.slow
def test_a_subscription_from_its_form_to_its_timeline_and_its_end(site, visitor):
    page, reader = visitor(site.new_key(), "/subscriptions"), site.client()
    type_in(page, "Package", "npm:watched")
    activate(page, "Package")
    site.answer(page.url, "1.0.0")
    text_of(page).to_contain_text("Its current release is 1.0.0")
    activate(page, "Subscribe for $300 a month")
    here, state = page.url, expect(page.locator("dd").first)
    subscription = here.rpartition("/")[2]

    def badge():
        return re.findall(r">([^<>]+)</text>", reader.get(f"{here}/badge.svg").text)[-1]

    state.to_have_text("Checking the name")
    site.look(subscription)
    state.to_have_text("No release found")
    site.finish(*site.look(subscription, "1.0.0"), "watched", "1.0.0")
    expect(page.locator(".timeline .pill")).to_have_text(["Pass"])
    assert badge() == "not verified"
    activate(page, "Publish results")
    assert badge() == "pass"

    activate(page, "Pause")
    assert (site.look(subscription, "1.0.0", "1.1.0"), badge()) == ([], "outdated")
    text_of(page).to_contain_text("It will be verified when you resume")
    activate(page, "Resume")
    grown = Surface(tools=[*SURFACE.tools, {"name": "export", "inputSchema": {"type": "object"}}])
    [broken] = site.look(subscription, "1.0.0", "1.1.0")
    site.finish(broken, "watched", "1.1.0", findings=[sample_finding()], surface=grown)
    expect(page.locator(".timeline .pill")).to_have_text(["Fail", "Pass"])
    expect(page.locator(".timeline")).to_contain_text(re.compile("New fault: .*Added: tool export", re.S))
    assert (badge(), reader.get(f"{here}/latest").headers["location"]) == ("fail", f"/results/{broken}")
    look_at(page, "subscription")

    activate(page, "Subscriptions")
    type_in(page, "Package", "npm:watched")
    activate(page, "Package")
    expect(page.get_by_role("alert")).to_contain_text("already subscribes")
    page.goto(here)
    activate(page, "Edit")
    tab_to(page, "Standard")
    page.keyboard.press("ArrowUp")
    look_at(page, "subscription-edit")
    activate(page, "Save")
    with site.service.transaction() as session:
        edited = session.get_one(Subscription, subscription)
    assert (edited.tier, edited.publish) == ("sprint", True)
    tab_to(page, "End it for good")
    page.keyboard.press("Enter")
    activate(page, "Cancel subscription")
    state.to_contain_text("Cancelled")
