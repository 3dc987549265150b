"""The report, in a real browser without WebGL."""

import os
import shlex
import shutil

import numpy as np
import polars as pl
import pytest
from running import fit, sample
from selenium import webdriver
from selenium.webdriver import ActionChains, Keys
from selenium.webdriver.common.by import By
from selenium.webdriver.support.ui import Select, WebDriverWait
from typer.testing import CliRunner

from bigkpca.cli import app

HOSTILE = ["<script>document.title='x'</script>", "</svg><img src=x>", "$$\\frac$$", "a&amp;b", "中文", "=1+1", "<!--"]
NOUNS = pl.concat(
    [
        sample("de_nouns", 180),
        pl.DataFrame({"singular": HOSTILE}).with_columns(plural=pl.lit("<b>x</b>"), gender=pl.lit("<i>")),
    ]
).with_columns(
    part=pl.when(pl.int_range(pl.len()) < 120).then(pl.lit("train")).otherwise(pl.lit("test")),
    frequency=(pl.int_range(pl.len()) ** 8).cast(pl.String),
)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("report")


@pytest.fixture(scope="module")
def run(folder):
    keys = {"input": "singular", "target": "plural", "given": ["gender"], "keep": ["frequency"]}
    run = fit("inflect", NOUNS, keys, folder / "<nouns>", evaluate={"column": "part"}, sweep={"size": [30, 120]})
    run.report(folder / "report.html")
    return run


@pytest.fixture(scope="module")
def points(run):
    return run.export("coordinates")


@pytest.fixture(scope="module")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    disabled = ["gpu", "3d-apis", "quic", "background-networking", "component-update", "sync"]
    flags = ["headless", "no-first-run", "window-size=1300,1000", *(f"disable-{name}" for name in disabled)]
    for flag in flags + ["no-sandbox"] * (hasattr(os, "geteuid") and os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


class Page:
    def __init__(self, browser, path):
        self.browser = browser
        browser.get(path.as_uri())
        self.plot = browser.find_element(By.ID, "map-plot")
        browser.execute_script("document.getElementById('map').scrollIntoView()")

    def __getitem__(self, name):
        """A part of the map, once that is drawn."""
        WebDriverWait(self.browser, 60, 0.03).until(lambda _: self.plot.get_attribute("aria-busy") == "false")
        return self.browser.find_element(By.ID, f"map-{name}")

    def texts(self, selector):
        self["plot"]
        script = "return [...document.querySelectorAll(arguments[0])].map((found) => found.textContent)"
        return self.browser.execute_script(script, selector)

    def drawn(self, glyph):
        """The data that Bokeh has for each glyph of a kind."""
        self["plot"]
        script = """return [...Bokeh.index][0].model.renderers.filter((one) => one.glyph.type === arguments[0])
            .map((one) => one.data_source.data)"""
        return self.browser.execute_script(script, glyph)

    def pointer_at(self, x, y):
        script = """const { frame } = [...Bokeh.index][0];
            return [frame.x_scale.compute(arguments[0]), frame.y_scale.compute(arguments[1])]"""
        size, (left, top) = self["plot"].size, self.browser.execute_script(script, x, y)
        offset = round(left - size["width"] / 2), round(top - size["height"] / 2)
        return ActionChains(self.browser, 0).move_to_element_with_offset(self.plot, *offset)

    def search(self, text):
        self["search"].clear()
        self["search"].send_keys(text)

    def choose(self, menu, value):
        Select(self[menu]).select_by_value(value)


@pytest.fixture
def page(run, browser, folder):
    yield Page(browser, folder / "report.html")
    assert [entry for entry in browser.get_log("browser") if entry["level"] == "SEVERE"] == []


def test_the_page_shows_every_section_and_searches_errors(page, browser):
    titles = ["Scores", "Learning curve", "Confusion", "Errors", "Map of the words", "Spectrum", "Components"]
    assert page.texts("h2") == [*titles, "Job and versions"]
    browser.find_element(By.CSS_SELECTOR, "#errors input").send_keys("<SCRIPT> title")
    assert page.texts("#errors tbody tr:not([hidden]) td:first-child") == HOSTILE[:1]


def test_words_stay_text(page, browser):
    for word in HOSTILE:
        page.search(word)
        assert page.texts("#map-panel h3")[0] == word
        assert page.texts("#map-panel td")[:4] == ["plural", "<b>x</b>", "gender", "<i>"]
    assert browser.title == "<nouns> · bigkpca"
    assert page.texts("img, b, i") == []


def test_features_on_an_axis_are_not_read_as_tex(browser, folder):
    words = [stem + letter for stem in ("$$x$$", "plain") for letter in "abcdef"]
    model = {"kernel": "ngram(5, shortest=5, edges=False)", "components": 2}
    Page(browser, fit("embed", words, model=model).report(folder / "tex.html"))["plot"]
    script = "const { model } = [...Bokeh.index][0].axis_views[0]._axis_label_view; return [model.type, model.text]"
    kind, text = browser.execute_script(script)
    assert kind == "PlainText" and "$$x$$" in text


def test_a_search_finds_endings_and_beginnings_and_what_they_share(page):
    for query, fits in [("be-", str.startswith), ("EI", str.__contains__), ("-ung", str.endswith)]:
        page.search(query)
        expected = [word for word in NOUNS["singular"] if fits(word, query.strip("-").lower())]
        assert sorted(page.texts("#map-panel .words:last-child button")) == sorted(expected) != []
    feature, here, elsewhere = page.texts("#map-panel td")[:3]
    assert "ung" in feature and (here, elsewhere) == ("100%", "0%")


def test_pointing_reads_a_word_and_a_click_lists_its_neighbours(page, points):
    values = points.select(f"pc{number}" for number in range(1, 11)).to_numpy()
    row = int(values[:, 0].argmax())
    page.pointer_at(*values[row, :2].tolist()).perform()
    WebDriverWait(page.browser, 30, 0.03).until(lambda _: page["tip"].is_displayed())
    assert page.texts("#map-tip h3, #map-tip td")[:3] == [points["singular"][row], "plural", points["plural"][row]]
    ActionChains(page.browser).click().perform()
    nearest = points["singular"].gather(np.argsort(np.square(values - values[row]).sum(axis=1))[1:9]).to_list()
    WebDriverWait(page.browser, 30, 0.03).until(lambda _: page.texts("#map-panel h3"))
    assert page.texts("#map-panel .words:last-child button") == nearest


def test_every_word_is_drawn_on_the_chosen_axes_in_the_chosen_colours(page, points):
    assert len(set(page.drawn("Scatter")[1]["fill_color"])) == 4
    page.choose("x", "2")
    page.choose("y", "9")
    page.choose("colour", "frequency")
    dots = page.drawn("Scatter")[1]
    for drawn, name in ((dots["x"], "pc3"), (dots["y"], "pc10")):
        np.testing.assert_allclose(np.sort(drawn), points[name].sort(), atol=1e-3 * points[name].abs().max())
    assert page.texts("#map-legend h3") == ["frequency (log scale)"]
    assert len(set(dots["fill_color"])) > 20
    page.choose("colour", "plural")
    assert "the 20 most frequent have colours" in page["legend"].text
    page["legend"].find_element(By.TAG_NAME, "button").click()
    assert sorted(page.texts("#map-panel .words button")) == sorted(HOSTILE)


@pytest.mark.parametrize("tool", ["box", "lasso"])
def test_a_region_lists_its_words(page, points, tool):
    x, y = points["pc1"].sort(), points["pc2"]
    gap = int(x.tail(30).diff().arg_max())
    left, right, margin = x.tail(30)[gap - 1 : gap + 1].mean(), x[-1] + 0.03 * x[-1], 0.03 * y.max()
    corners = [(left, y.max() + margin), (right, y.max() + margin), (right, y.min() - margin), (left, y.min() - margin)]
    page.choose("drag", tool)
    page.pointer_at(*corners[0]).click_and_hold().pause(0.4).perform()
    for corner in [(left, y.max()), *corners[: 3 if tool == "box" else 4]]:
        page.pointer_at(*corner).perform()
    ActionChains(page.browser).release().perform()
    assert sorted(page.texts("#map-panel .words button")) == sorted(points.filter(pl.col("pc1") > left)["singular"])


def test_the_keyboard_is_enough_and_the_view_becomes_a_figure(page, folder, monkeypatch):
    page["plot"].send_keys("+", Keys.ARROW_LEFT, "s")
    count = len(page.drawn("Scatter")[1]["x"])
    assert page["status"].text == f"{count} words in view, {len(NOUNS) - count} outside."
    assert page.texts("#map-panel h3") == [f"{count} words in the region"]
    page["plot"].send_keys(Keys.ESCAPE, Keys.ENTER)
    (word,) = page.texts("#map-panel h3")
    monkeypatch.chdir(folder)
    command = shlex.split(page.texts("#map-command")[0].replace("map.pdf", "map.svg"))
    CliRunner().invoke(app, command[1:], catch_exceptions=False)
    figure = (folder / "map.svg").read_text(encoding="utf-8")
    assert f">{word}<" in figure
    assert f"{len(NOUNS) - count} rows lie outside" in figure


def test_a_narrow_window_holds_the_whole_map(page, browser):
    metrics = {"width": 360, "height": 700, "deviceScaleFactor": 1, "mobile": False}
    browser.execute_cdp_cmd("Emulation.setDeviceMetricsOverride", metrics)
    try:
        page.search("-ung")
        assert page["plot"].size["width"] > 300
        assert browser.execute_script("return document.documentElement.scrollWidth") <= 360
    finally:
        browser.execute_cdp_cmd("Emulation.clearDeviceMetricsOverride", {})


def test_many_words_are_an_image_with_a_mark_for_each(page, browser, points):
    browser.execute_script("Plot.mostDots = 100")
    page["plot"].send_keys("a")
    assert page.drawn("Scatter")[1]["x"] == []
    script = """const { image: [image], x, y, dw, dh } = [...Bokeh.index][0].model.renderers[2].data_source.data;
        return [image.shape, [...image.keys()].filter((at) => image[at]), x[0], y[0], dw[0], dh[0]]"""
    (height, width), inked, x, y, dw, dh = browser.execute_script(script)
    across, up = ((points["pc1"] - x) / dw * width).floor(), ((points["pc2"] - y) / dh * height).floor()
    assert (up * width + across).cast(pl.Int64).is_in(inked).mean() > 0.9 and len(inked) <= 4 * len(points)
