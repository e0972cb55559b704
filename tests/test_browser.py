"""The built book in a real browser, which may reach nothing but a server on loopback."""

import functools
import http.server
import shutil
import threading
from pathlib import Path
from urllib.parse import unquote, urldefrag, urlparse

import pytest
from playwright.sync_api import expect, sync_playwright

HTML = Path(__file__).parents[1] / "_build" / "html"
BROWSER = next(filter(None, map(shutil.which, ("google-chrome", "chromium", "chrome"))), None)
PAGES = [p.relative_to(HTML).as_posix() for p in sorted(HTML.glob("**/*.html"))]
PAGES = [
    name for name in PAGES if not name.startswith(("_", "search", "genindex", "py-mod", "prf"))
]
PHONE = {"width": 390, "height": 800}
expect.set_options(timeout=30_000)  # notebooks may be running on every core
pytestmark = [
    pytest.mark.skipif(not PAGES, reason="the book is not built; run `make book`"),
    pytest.mark.skipif(not BROWSER, reason="neither Chromium nor Chrome is on the PATH"),
]


class Quiet(http.server.SimpleHTTPRequestHandler):
    def log_message(self, *arguments):
        pass


@pytest.fixture(scope="module")
def site():
    handler = functools.partial(Quiet, directory=HTML)
    with (
        http.server.ThreadingHTTPServer(("127.0.0.1", 0), handler) as server,
        sync_playwright() as p,
    ):
        threading.Thread(target=server.serve_forever, daemon=True).start()
        yield p.chromium.launch(executable_path=BROWSER), f"http://127.0.0.1:{server.server_port}/"
        server.shutdown()


@pytest.fixture
def page(site):
    browser, address = site
    page, troubles = browser.new_page(base_url=address, viewport=PHONE), []

    def refuse(route):
        troubles.append(route.request.url)
        route.abort()

    page.route(lambda url: not url.startswith(address), refuse)
    page.on("response", lambda response: response.status >= 400 and troubles.append(response.url))
    yield page
    page.close()
    assert not troubles


@pytest.mark.parametrize("name", PAGES)
def test_a_page_renders_whole(page, name):
    page.goto(name)
    expect(page.locator("article .math:not(:has(mjx-container))")).to_have_count(0)
    expect(page.locator("mjx-merror")).to_have_count(0)
    assert "{glue" not in page.locator("article.bd-article").inner_text()
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    for image in page.locator("article img").all():
        assert image.evaluate(
            "i => i.naturalWidth && i.closest('figure').querySelector('figcaption') && 1"
        )
        assert " " in image.get_attribute("alt")
    for link in set(page.eval_on_selector_all("a[href]", "links => links.map(a => a.href)")):
        url, anchor = urldefrag(link)
        if urlparse(url).hostname == "127.0.0.1":
            target = (HTML / unquote(urlparse(url).path[1:])).read_bytes()
            assert not anchor or f'id="{unquote(anchor)}"'.encode() in target, link


def test_search(page):
    page.goto("search.html?q=hapax")
    expect(page.locator("#search-results a[href*='good-turing']").first).to_be_visible()


def test_the_sidebar_button(page):
    page.goto("problem.html")
    link = page.locator(".bd-sidebar-primary a[href='lsvi.html']")
    expect(link).not_to_be_in_viewport()
    page.locator("button.primary-toggle:visible").click()
    link.click()
    expect(page.locator("article h1").first).to_contain_text("Least-squares")


def test_a_solution_unfolds(page):
    page.goto("problem.html")
    answer = page.get_by_text("chance 0.5: after 4 plays")
    expect(answer).to_be_hidden()
    page.get_by_text("Show a solution").first.click()
    expect(answer).to_be_visible()
