"""Chromium, for the tests of pages. In CI they fail without it; elsewhere they skip."""

import os
import shutil
from contextlib import contextmanager

import pytest

IN_CI = os.environ.get("CI", "").lower() in ("true", "1")
OFFLINE = (
    "--disable-background-networking --disable-component-update --disable-sync --disable-quic "
    "--no-first-run"
)


@contextmanager
def chromium():
    if not IN_CI:
        pytest.importorskip("playwright", reason="needs the dev extra, for Playwright")
    from playwright import sync_api as playwright

    found = filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"]))
    if not (program := next(found, None)):
        (pytest.fail if IN_CI else pytest.skip)("needs Chromium or Chrome on the PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=OFFLINE.split())
        yield browser
        browser.close()
