import os
import shutil

import pytest

from tests.support.site import serving_site


@pytest.fixture(scope="module")
def site(tmp_path_factory):
    with serving_site(tmp_path_factory.mktemp("site")) as site:
        yield site


# Playwright runs an event loop in this thread, so it must not outlast the module that uses it.
@pytest.fixture(scope="module")
def browser():
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        stop = pytest.fail if os.environ.get("PROOFPOD_REQUIRE_BROWSER") else pytest.skip
        stop("Chromium is not on PATH. Install Debian's package chromium.")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=program)
        yield browser
        browser.close()
