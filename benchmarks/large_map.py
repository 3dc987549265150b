"""The map's size, and how soon Chromium has drawn it without WebGL: `python benchmarks/large_map.py`."""

import os
import shutil
import sys
import time
from pathlib import Path

from harness import bigkpca, scratch, write_job
from lexicons import nouns
from selenium import webdriver
from selenium.webdriver.support.ui import WebDriverWait

_MOST_BYTES = {75_000: 15e6, 300_000: 30e6}
_MOST_SECONDS = 5


def seconds_to_draw(page: Path) -> float:
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    flags = ["headless", "disable-gpu", "disable-3d-apis", "disable-background-networking", "window-size=1400,1000"]
    for flag in flags + ["no-sandbox"] * (os.geteuid() == 0):
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as browser:
        start = time.perf_counter()
        browser.get(page.as_uri())
        WebDriverWait(browser, 120, 0.02).until(lambda _: browser.find_elements("css selector", "[aria-busy=false]"))
        return time.perf_counter() - start


def main() -> None:
    keys = {"input": "singular", "keep": ["plural", "gender"]}
    model = {"kernel": "normalized(ngram(4, shortest=2))", "components": 10}
    missed = False
    for count, most in _MOST_BYTES.items():
        with scratch() as folder:
            job, page = write_job(folder / "job.toml", "embed", nouns(count), keys, model=model), folder / "map.html"
            bigkpca("run", job, "--out", folder / "run")
            written = bigkpca("report", folder / "run", "--out", page)
            size, seconds = page.stat().st_size, seconds_to_draw(page)
        print(f"{count:,} words: written in {written}. It has {size / 1e6:.1f} MB, and is drawn in {seconds:.1f} s.")
        missed |= size > most or seconds > _MOST_SECONDS
    if missed:
        sys.exit("A page is too large or too slow.")


if __name__ == "__main__":
    main()
