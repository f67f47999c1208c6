"""Opens reports in headless Chromium."""

import os
import shutil
from contextlib import contextmanager

import pytest

NAMES = ("chromium", "chromium-browser", "google-chrome")
QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-quic"]


@contextmanager
def chromium():
    from playwright.sync_api import sync_playwright

    path = os.environ.get("CHROMIUM") or next(filter(None, map(shutil.which, NAMES)), None)
    if path is None:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("install Chromium, or set CHROMIUM")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@contextmanager
def opened(browser, path):
    """Yields the drawn page. It must have every chart, and neither complain nor fetch anything."""
    page = browser.new_page(viewport={"width": 1100, "height": 900}, offline=True)
    faults = []
    page.on("console", lambda message: faults.append(message.text))
    page.on("pageerror", lambda error: faults.append(str(error)))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("request", lambda request: request.url == path.as_uri() or faults.append(request.url))
    try:
        page.goto(path.as_uri())
        settle(page)
        assert not faults, faults
        for chart in page.locator("figure.chart").all():
            assert chart.locator("svg .role-mark > *").count() > 0, chart.get_attribute("id")
        yield page
        assert not faults, faults
    finally:
        page.close()


def settle(page):
    page.wait_for_selector("body[aria-busy=false]", timeout=120_000)


def choose(page, menu, option):
    page.locator(f"select[name={menu}]:visible").first.select_option(option)
    settle(page)


def column(table, title):
    """The texts under a heading."""
    place = table.locator("th").all_text_contents().index(title) + 1
    return table.locator(f"tbody td:nth-child({place})").all_text_contents()


def tooltip(page, mark):
    mark.hover(force=True)
    shown = page.locator("#vg-tooltip-element.visible")
    keys, values = (shown.locator(part) for part in ("td.key", "td.value"))
    keys.first.wait_for()
    return dict(zip(keys.all_text_contents(), values.all_text_contents(), strict=True))
