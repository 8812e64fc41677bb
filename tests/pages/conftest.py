import os
import shutil
from pathlib import Path

import pytest

QUIET = [
    *("--disable-gpu", "--disable-quic", "--no-first-run", "--disable-sync"),
    *(
        "--disable-background-networking",
        "--disable-component-update",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ),
]


@pytest.fixture(scope="module")
def browser():
    playwright = pytest.importorskip("playwright.sync_api")
    if not (program := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on PATH")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=program, args=QUIET)


@pytest.fixture
def visit(browser, request):
    """Open a page from disk. The test fails if it has a script error, or asks for anything but a local file or page.

    With KEEPSIGHT_SCREENSHOTS set to a folder, each page is saved there as the test leaves it.
    """
    from playwright.sync_api import expect

    expect.set_options(timeout=120_000)
    pages, problems = [], []

    def open_page(path, phone=False, dark=False):
        size = {"width": 360, "height": 740} if phone else {"width": 1400, "height": 900}
        page = browser.new_page(viewport=size, color_scheme="dark" if dark else "light", has_touch=phone)
        page.set_default_timeout(120_000)
        page.on("pageerror", lambda error: problems.append(error))
        page.on("console", lambda line: "Content Security" in line.text and problems.append(line.text))
        page.on(
            "request",
            lambda sent: sent.url.startswith(("file:", "data:", "http://127.0.0.1:")) or problems.append(sent.url),
        )
        pages.append(page)
        if isinstance(path, str):  # a live view's picture never finishes loading
            page.goto(path, wait_until="domcontentloaded")
        else:
            page.goto(path.resolve().as_uri())
        return page

    yield open_page
    for number, page in enumerate(pages):
        if folder := os.environ.get("KEEPSIGHT_SCREENSHOTS"):
            page.screenshot(path=Path(folder) / f"{request.node.name}-{number}.png")
        assert page.evaluate("document.documentElement.scrollWidth <= innerWidth"), "the page scrolls sideways"
        page.close()
    assert not problems


@pytest.fixture
def video_time():
    """The time at which a page's video stands, once it has finished seeking."""

    def read(page):
        for _ in range(2400):
            if page.eval_on_selector("video", "video => video.readyState >= 2 && !video.seeking"):
                return page.eval_on_selector("video", "video => video.currentTime")
            page.wait_for_timeout(50)
        raise AssertionError("the video did not load")

    return read
