import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from filelock import FileLock

from concord._publish import sources
from tests.current_book import is_current

OWN_BOOK = sources.ROOT / ".pytest_cache" / "book"
SLOW_FIXTURES = {"built_book", "browser", "rerun", "command"}


def pytest_itemcollected(item):
    if SLOW_FIXTURES & set(item.fixturenames):
        item.add_marker(pytest.mark.slow)


@pytest.fixture(scope="session")
def built_book():
    """The output folder of a full default build. `_build` is only ever read."""
    if os.environ.get("CONCORD_BUILT_BOOK"):
        return Path(os.environ["CONCORD_BUILT_BOOK"]).resolve()
    if is_current(sources.ROOT / "_build"):
        return sources.ROOT / "_build"
    OWN_BOOK.parent.mkdir(exist_ok=True)
    with FileLock(OWN_BOOK.with_suffix(".lock")):  # the first worker to ask builds it for them all
        if not is_current(OWN_BOOK):
            build = [sys.executable, "-m", "concord", "build", "--strict", "--out", OWN_BOOK]
            subprocess.run(build, check=True, cwd=sources.ROOT)
    return OWN_BOOK


@pytest.fixture(scope="session")
def browser():
    """Playwright's handle on the Chromium that is installed here."""
    path = shutil.which("chromium") or shutil.which("chromium-browser")
    if not path:
        pytest.skip("the browser tests need Chromium on PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        chromium = playwright.chromium.launch(executable_path=path, args=["--disable-gpu"])
        yield chromium
        chromium.close()


@pytest.fixture(scope="session")
def only_tab(browser):
    """Opening a tab costs Chromium as much as loading a page, so the tests take turns with one."""
    with browser.new_context(offline=True, permissions=["clipboard-read"]) as context:
        yield context.new_page()


@pytest.fixture
def tab(only_tab):
    """A laptop's tab with no network. An error in a script fails the test, as does any request."""
    faults = []
    listeners = {
        "requestfailed": lambda request: faults.append(request.url),
        "request": lambda r: r.url.startswith(("file:", "data:", "blob:")) or faults.append(r.url),
        "pageerror": lambda error: faults.append(error.message),
        "console": lambda said: said.type == "error" and faults.append(said.text),
    }
    only_tab.goto("about:blank")
    only_tab.set_viewport_size({"width": 1280, "height": 700})
    only_tab.emulate_media(media="screen", color_scheme="light")
    for event, listener in listeners.items():
        only_tab.on(event, listener)
    yield only_tab
    for event, listener in listeners.items():
        only_tab.remove_listener(event, listener)
    assert faults == []
