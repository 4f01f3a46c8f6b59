"""The pages in headless Chromium."""

import csv
import shutil
from contextlib import contextmanager

import numpy as np
import pytest
import soundfile

from tests import commands, pages, signals
from tests.pages import HOSTILE

pages.require_extra()
playwright = pytest.importorskip("playwright.sync_api")

PLAYING = "[...document.querySelectorAll('audio')].filter((audio) => !audio.paused && audio.currentTime > 0)"


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium")):
        pytest.skip("Chromium is not installed")
    with playwright.sync_playwright() as driver:
        yield driver.chromium.launch(executable_path=chromium)


@contextmanager
def opened(browser, path):
    """Yield a tab with the page, which must fit a phone, log nothing and ask for nothing."""
    tab, complaints = browser.new_page(offline=True), []
    for event in "console", "pageerror", "dialog":
        tab.on(event, lambda complaint: complaints.append(complaint))
    tab.on("request", lambda request: request.url.startswith(("data:", path.as_uri())) or complaints.append(request))
    tab.goto(path.as_uri())
    tab.wait_for_selector("body[data-drawn]")
    yield tab
    tab.set_viewport_size({"width": 360, "height": 740})
    tab.wait_for_function("document.documentElement.scrollWidth <= 360")
    assert tab.locator("main a[href], main img:not([src^='data:'])").count() == 0
    assert complaints == []
    tab.close()


def heard(tab):
    tab.wait_for_function(f"{PLAYING}.length == 1")
    return pages.decode(tab.evaluate(f"{PLAYING}[0].src"))


def test_a_click_on_a_moment_plays_its_audio_and_the_timeline_zooms(browser, tmp_path):
    words = "--min", "ndr=0.7", "--log", tmp_path / "a.csv", "--clips", tmp_path / "clips"
    commands.run("watch", *pages.muted_pair(tmp_path), *words)
    page = pages.report(tmp_path / "a.csv")
    first, second = (soundfile.read(path)[0] for path in sorted((tmp_path / "clips").iterdir()))
    with opened(browser, page.path) as tab:
        later = tab.locator("article", has_text="0:1").last
        later.get_by_role("button", name="Clean").click()
        np.testing.assert_allclose(heard(tab), second[:, 0], atol=1e-4)
        tab.evaluate(f"{PLAYING}[0].currentTime = 2")
        later.get_by_role("button", name="Processed").click()
        np.testing.assert_allclose(heard(tab), second[:, 1], atol=1e-4)
        assert tab.evaluate(f"{PLAYING}[0].currentTime") >= 2

        tab.locator("#timeline .point").first.click(force=True)
        tab.wait_for_function("document.querySelector('article').matches('.chosen')")
        np.testing.assert_allclose(heard(tab), first[:, 1], atol=1e-4)

        later.get_by_role("button", name="Show on the timeline").click()
        tab.wait_for_function(
            "timeline.layout.xaxis.range[0] > 12 && timeline.layout.xaxis.ticktext.some((t) => /^0:17/.test(t))"
        )


def test_an_events_text_stays_text(browser, tmp_path):
    news = {5: {"events": [{"kind": HOSTILE, "time": 5, "text": HOSTILE}], "run": {"status": 2, "reasons": [HOSTILE]}}}
    page = pages.report(pages.write_log(tmp_path / "a.jsonl", range(6), news))
    with opened(browser, page.path) as tab:
        assert tab.locator(".verdict li").first.inner_text() == HOSTILE
        tab.locator("#timeline .point").last.hover(force=True)
        assert tab.locator(".hovertext").text_content() == HOSTILE


def test_a_systems_name_stays_text(browser, tmp_path):
    clean = signals.speech(2)
    signals.write(tmp_path / "clean.wav", clean)
    signals.write(tmp_path / "noisy.wav", signals.mix(clean))
    rows = [(HOSTILE, "noisy.wav"), ("<b>bold</b>", "clean.wav"), ("absent", "absent.wav")]
    with (tmp_path / "pairs.csv").open("w", newline="", encoding="utf-8") as file:
        csv.writer(file).writerows([("system", "processed", "clean"), *((*row, "clean.wav") for row in rows)])
    commands.run("batch", tmp_path / "pairs.csv", "--report", tmp_path / "a.html")
    with opened(browser, tmp_path / "a.html") as tab:
        assert tab.locator("td").first.inner_text() == HOSTILE
        assert "<b>bold</b>" in tab.locator(".ytick").all_text_contents()
