"""The built book in a real browser, which may reach nothing but a server on loopback."""

import functools
import http.server
import re
import shutil
import threading
from pathlib import Path

import nbformat
import pandas as pd
import pytest
from playwright.sync_api import expect, sync_playwright

from ecimp.book.links import LOCAL_LINK

HTML = Path(__file__).parents[1] / "_build" / "html"
BROWSER = next(filter(None, map(shutil.which, ("google-chrome", "chromium", "chrome"))), None)
PAGES = [p.relative_to(HTML).as_posix() for p in sorted(HTML.glob("**/*.html"))]
PAGES = [name for name in PAGES if not name.startswith(("_", "search", "genindex", "py-mod"))]
PHONE, DESKTOP = {"width": 390, "height": 800}, {"width": 1280, "height": 800}
RAW_MARKUP = re.compile(r"\{[a-z:]+\}|\\[a-z]{2,}|\$|\*\*|\]\(|:::|NBVAL|-0%|nan%")
PROSE = """article => {
    const copy = article.cloneNode(true);
    const code = '.math, pre, code, script, .chart, .sig, .field-list strong';  // as **settings
    copy.querySelectorAll(code).forEach(part => part.remove());
    return copy.textContent;
}"""
CUT_OFF = "all => all.filter(e => e.scrollWidth > e.clientWidth + 2).map(e => e.textContent)"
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
    page.on("pageerror", lambda error: troubles.append(error.message))
    yield page
    page.close()
    assert not troubles


@pytest.mark.parametrize("name", PAGES)
def test_a_page_renders_whole(page, name):
    page.goto(name)
    article = page.locator("article.bd-article")
    article.locator("details").evaluate_all("all => all.forEach(box => box.open = true)")
    expect(article.locator(".math:not(:has(mjx-container))")).to_have_count(0)
    expect(article.locator("mjx-merror")).to_have_count(0)
    assert not RAW_MARKUP.findall(article.evaluate(PROSE))
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert not article.locator("div.math").evaluate_all(CUT_OFF)
    expect(article.locator("div.chart:not(.live)")).to_have_count(0)
    for image in article.locator("img").all():
        assert image.evaluate("image => image.naturalWidth") and " " in image.get_attribute("alt")
    assert article.locator("figure").count() == article.locator("figure figcaption").count()
    for link in article.locator("a.numbers").all():
        assert not pd.read_csv((HTML / name).parent / link.get_attribute("href")).empty
    page.set_viewport_size(DESKTOP)
    assert not article.locator(".pst-scrollable-table-container").evaluate_all(CUT_OFF)


@pytest.mark.parametrize("name", [name for name in PAGES if name.startswith("experiments/")])
def test_each_result_has_its_numbers(name):
    text = (HTML / name).read_text("utf-8")
    captions = re.findall(r"<figcaption>.*?</figcaption>", text, re.S)
    assert captions and all(".csv" in caption for caption in captions)


@pytest.mark.parametrize("name", ["bound", "experiments/travel-L1"])
def test_a_download_stands_alone(page, name):
    page.goto(f"{name}.html")
    address = page.locator("a.btn-download-source-button").get_attribute("href")
    notebook = nbformat.read((HTML / name).parent / address, 4)
    outputs = [output.get("data", {}) for c in notebook.cells for output in c.get("outputs", [])]
    prose = [cell.source for cell in notebook.cells if cell.cell_type == "markdown"]
    prose = "\n".join(prose + [data.get("text/markdown", "") for data in outputs])
    assert "**Figure.**" in prose and any("image/png" in data for data in outputs)
    assert not LOCAL_LINK.search(prose) and not re.search(r":::|\.html", prose)
    assert sum("parameters" in str(cell.metadata.get("tags")) for cell in notebook.cells) == 1


@pytest.mark.parametrize(
    ("query", "chapter"),
    [("Eq. 12", "algorithm"), ("β", "good-turing"), ("ζ", "lsvi"), ("θ", "lsvi")],
)
def test_search_finds_first_where_a_thing_is_taught(page, query, chapter):
    page.goto(f"search.html?q={query}")
    first = page.locator("#search-results li a").first
    expect(first).to_have_attribute("href", re.compile(rf"^{chapter}\.html#."))


def test_the_sidebar_button(page):
    page.goto("problem.html")
    link = page.locator(".bd-sidebar-primary a[href='lsvi.html']")
    expect(link).not_to_be_in_viewport()
    page.locator("button.primary-toggle:visible").click()
    link.click()
    expect(page.locator("article h1").first).to_contain_text("Least-squares")


def test_a_solution_unfolds(page):
    page.goto("problem.html")
    solution = page.locator("details", has=page.get_by_text("Solution", exact=True)).first
    expect(solution.locator("p").first).to_be_hidden()
    solution.locator("summary").click()
    expect(solution.locator("p").first).to_be_visible()
