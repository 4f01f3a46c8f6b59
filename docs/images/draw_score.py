"""Draw score.png and page.png: the bundled speech in noise, through a Wiener filter turned up too far halfway.

The second needs Chromium and playwright.
"""

import contextlib
import shutil
import tempfile
from importlib.resources import files
from pathlib import Path

import numpy as np
import soundfile
from playwright.sync_api import sync_playwright

from streamndr.audio.wiener import WienerFilter
from streamndr.cli import main

here = Path(__file__).resolve().parent
clean, rate = soundfile.read(str(files("streamndr") / "data" / "speech.flac"))
noise = np.random.default_rng(0).standard_normal(len(clean)) * clean.std() * 10 ** (-15 / 20)
first, second = np.array_split(clean + noise, 2)
wiener = WienerFilter(rate)
gentle = wiener(first)
wiener.strength_db = 20
enhanced = np.concatenate([gentle, wiener(second)])

with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
    soundfile.write("clean.wav", clean, rate)
    soundfile.write("enhanced.wav", enhanced, rate)
    main(["score", "clean.wav", "enhanced.wav", "--plot", str(here / "score.png")])
    main(["score", "clean.wav", "enhanced.wav", "--max", "lost=0.2", "--report", "page.html"])
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"))
        tab = browser.new_page(viewport={"width": 1000, "height": 800})
        tab.goto(Path("page.html").resolve().as_uri())
        tab.wait_for_selector("body[data-drawn]")
        first_row = tab.locator("article").first.bounding_box()
        clip = {"x": 0, "y": 0, "width": 1000, "height": first_row["y"] + first_row["height"] + 10}
        tab.screenshot(path=here / "page.png", full_page=True, clip=clip)
