"""The report, in a real browser."""

import os
import shutil

import polars as pl
import pytest
from running import fit, sample
from selenium import webdriver
from selenium.webdriver.common.by import By

from bigkpca.errors import UserError
from bigkpca.report.page import write_report

HOSTILE = ["<script>document.title='x'</script>", "</svg><img src=x>", "$\\frac$", "a&amp;b", "中文"]


@pytest.fixture(scope="module")
def run():
    nouns = sample("de_nouns", 180).with_columns(
        part=pl.when(pl.int_range(180) < 60).then(pl.lit("test")).otherwise(pl.lit("train"))
    )
    odd = pl.DataFrame({"singular": HOSTILE, "plural": ["<b>x</b>"] * 5, "gender": ["<i>"] * 5, "part": ["test"] * 5})
    keys = {"input": "singular", "target": "plural", "given": ["gender"]}
    return fit("inflect", pl.concat([nouns, odd]), keys, evaluate={"column": "part"}, sweep={"size": [30, 120]})


@pytest.fixture(scope="module")
def browser():
    chromium, driver = shutil.which("chromium"), shutil.which("chromedriver")
    if not (chromium and driver):
        pytest.skip("needs chromium and chromedriver")
    options = webdriver.ChromeOptions()
    options.binary_location = chromium
    disabled = ["gpu", "quic", "background-networking", "component-update", "sync"]
    for flag in ["headless", "no-first-run", *(f"disable-{name}" for name in disabled)] + ["no-sandbox"] * (
        hasattr(os, "geteuid") and os.geteuid() == 0
    ):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(driver)) as opened:
        yield opened


def test_the_page_shows_every_section_keeps_text_as_text_and_searches_errors(run, browser, tmp_path):
    write_report(run, "<nouns>", tmp_path / "report.html", tmp_path / "figures")
    browser.get((tmp_path / "report.html").as_uri())
    titles = [
        "Scores",
        "Learning curve",
        "Confusion",
        "Errors",
        "Spectrum",
        "Map of the words",
        "Components",
        "Job and versions",
    ]
    assert [heading.text for heading in browser.find_elements(By.TAG_NAME, "h2")] == titles
    assert browser.title == "<nouns> · bigkpca"
    assert len(browser.find_elements(By.CSS_SELECTOR, "script, img, b, i")) == 1
    assert browser.get_log("browser") == []
    browser.find_element(By.CSS_SELECTOR, "#errors input").send_keys("<SCRIPT> title")
    shown = browser.find_elements(By.CSS_SELECTOR, "#errors tbody tr:not([hidden]) td:first-child")
    assert [cell.text for cell in shown] == HOSTILE[:1]
    assert {path.name for path in (tmp_path / "figures").glob("map.*")} == {"map.svg", "map.pdf"}


def test_without_words_no_word_of_the_lexicon_is_in_the_page_or_its_figures(run, tmp_path):
    lexicon = run.task.rows.read(run.store).frame
    words = [word for word in (*lexicon["singular"], *lexicon["plural"]) if len(word) > 8]
    for allowed in (True, False):
        write_report(run, "nouns", tmp_path / "report.html", tmp_path, words=allowed)
        text = "".join(path.read_text(encoding="utf-8") for path in (tmp_path / "report.html", *tmp_path.glob("*.svg")))
        assert any(word in text for word in words) == allowed


def test_another_file_is_not_overwritten(run, tmp_path):
    (tmp_path / "thesis.html").write_text("mine")
    with pytest.raises(UserError, match="is not an earlier report"):
        write_report(run, "nouns", tmp_path / "thesis.html")
