"""One Chromium for all the tests of pages, and axe-core's verdict on a page."""

import shutil

import pytest
from axe_playwright_python.sync_playwright import Axe
from playwright.sync_api import expect, sync_playwright

from tests.conftest import require

PATIENCE_MS = 90_000
DESKTOP, PHONE = {"width": 1366, "height": 768}, {"width": 390, "height": 664}


@pytest.fixture(scope="session")
def browser():
    path = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    require(path, "Chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path)


@pytest.fixture
def page(browser):
    """A desktop page that also takes touches. An error in its scripts fails the test."""
    with browser.new_context(viewport=DESKTOP, has_touch=True) as context:
        context.set_default_timeout(PATIENCE_MS)
        page, errors = context.new_page(), []
        page.on("pageerror", lambda error: errors.append(error))
        yield page
    assert errors == []


def assert_accessible(page):
    violations = Axe().run(page).response["violations"]
    assert [(found["id"], node["html"]) for found in violations for node in found["nodes"]] == []


def assert_accessible_file(page, path):
    """On a desktop and on a phone, at whose size the page is left open."""
    page.goto(path.as_uri())
    for size in (DESKTOP, PHONE):
        page.set_viewport_size(size)
        assert_accessible(page)
