"""Moving charts in a real browser, from a file and with no network."""

import json
import shutil

import numpy as np
import pandas as pd
import pytest
import vl_convert
from playwright.sync_api import expect, sync_playwright

from ecimp.book import charts

BROWSER = next(filter(None, map(shutil.which, ("google-chrome", "chromium", "chrome"))), None)
ODD = "=<b>\"mine'</b>"
PHONE = {"width": 390, "height": 800}


def tidy(campaigns, margin=2.0):
    """Each policy's mean is its slope times the campaign."""
    slopes = {"lsvi-gt-ucb": 10, ODD: 7, "random": -1000}
    rows = [(p, c, s * c) for p, s in slopes.items() for c in range(1, campaigns + 1)]
    table = pd.DataFrame(rows, columns=["policy", "campaign", "mean"])
    return table.assign(low=table["mean"] - margin, high=table["mean"] + margin)


@pytest.fixture
def output(monkeypatch):
    """Gives the bundle and the caption's metadata that `curves` displays for a table."""

    def show(table):
        shown = []
        monkeypatch.setenv("ECIMP_AS_PUBLISHED", "1")
        monkeypatch.setattr("IPython.display.display", lambda d, **k: shown.append((d, k)))
        charts.curves(table, "Users", "A caption.")
        return shown[0][0], shown[1][1]["metadata"]["ecimp"]

    return show


@pytest.fixture(scope="module")
def browser():
    if not BROWSER:
        pytest.skip("neither Chromium nor Chrome is on the PATH")
    with sync_playwright() as p:
        yield p.chromium.launch(executable_path=BROWSER), vl_convert.javascript_bundle()


@pytest.fixture
def page(browser, output, root, tmp_path):
    bundle, _ = output(tidy(9))
    spec = json.dumps(bundle[charts.MIME]).replace("<", r"\u003c")
    static = (root / "book" / "_static").as_uri()
    (tmp_path / "vega.js").write_text(browser[1], encoding="utf-8")
    (tmp_path / "page.html").write_text(
        f"""<!doctype html><meta charset="utf-8"><link rel="stylesheet" href="{static}/charts.css">
        <script src="vega.js"></script><script src="{static}/charts.js"></script>
        <div class="chart"><script type="application/json">{spec}</script>
        <img class="still" src="data:image/png;base64,{bundle["image/png"]}"></div>""",
        encoding="utf-8",
    )
    page, errors = browser[0].new_page(viewport=PHONE, has_touch=True, offline=True), []
    page.on("pageerror", lambda error: errors.append(error))
    page.goto((tmp_path / "page.html").as_uri())
    page.wait_for_selector(".chart.live")
    yield page
    page.close()
    assert not errors


def test_values_are_read_off_by_mouse_touch_and_keyboard(page):
    picture = page.locator("svg.marks")
    expect(picture).to_contain_text("90 ± 2")
    page.get_by_role("slider").press("ArrowLeft")
    expect(picture).to_contain_text("80 ± 2")
    box = page.locator(".mark-line").first.bounding_box()
    page.mouse.move(box["x"] + box["width"] / 2, box["y"] + 20)
    expect(picture).to_contain_text("50 ± 2")
    page.touchscreen.tap(box["x"] + box["width"] / 4, box["y"] + 20)
    expect(picture).to_contain_text("30 ± 2")
    expect(page.get_by_role("slider")).to_have_value("3")


def test_policies_are_switched_by_touch_and_keyboard(page):
    lines = page.locator(".mark-line path")
    expect(lines).to_have_count(2)  # random would flatten the others
    page.get_by_role("checkbox", name="random").tap()
    expect(lines).to_have_count(3)
    page.get_by_role("checkbox", name=ODD).press("Space")
    expect(lines).to_have_count(2)
    expect(page.locator("svg.marks")).to_contain_text(ODD)
    expect(page.locator("svg.marks")).to_contain_text("(not drawn) 63 ± 2")


def test_it_fits_a_phone_and_prints_as_a_picture(page):
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]
    assert page.locator("svg text").first.bounding_box()["height"] >= 12
    expect(page.locator("img.still")).to_be_hidden()
    page.emulate_media(media="print")
    expect(page.locator("img.still")).to_be_visible()
    expect(page.locator("svg.marks")).to_be_hidden()


def test_a_long_curve_is_thinned_but_its_csv_is_whole(output):
    bundle, caption = output(tidy(1501))
    [rows] = [
        data["values"] for data in bundle[charts.MIME]["data"] if len(data.get("values", ())) > 1
    ]
    assert len(rows) <= 3 * charts.MOST_POINTS and rows[-1]["campaign"] == 1501
    assert caption["csv"].count("\n") == 1 + 3 * 1501
    assert "'=<b>" in caption["csv"]


def test_one_campaign_with_no_interval(output):
    bundle, _ = output(tidy(1, margin=np.nan))
    picture = vl_convert.vega_to_svg(json.dumps(bundle[charts.MIME], allow_nan=False))
    assert ">10<" in picture and "±" not in picture and "NaN" not in picture


def test_every_chart_of_the_built_book_starts_and_keeps_the_arrow_keys(browser, root):
    built = (root / "_build" / "html").glob("*.html")
    paths = [path for path in built if b'<div class="chart"' in path.read_bytes()]
    if not paths:
        pytest.skip("the book is not built; run `make book`")
    page = browser[0].new_page(viewport=PHONE, color_scheme="dark", offline=True)
    for path in paths:
        page.goto(path.as_uri())
        expect(page.locator("div.chart:not(.live)")).to_have_count(0, timeout=30_000)
        for slider in page.locator("div.chart").get_by_role("slider").all():
            slider.press("End")
            slider.press("ArrowLeft")  # elsewhere on a page, this goes to the chapter before
            assert page.url == path.as_uri()
    page.close()
