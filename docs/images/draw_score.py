"""Draw score.png: the bundled speech in noise, through a Wiener filter that is turned up too far halfway."""

import contextlib
import tempfile
from importlib.resources import files
from pathlib import Path

import numpy as np
import soundfile

from streamndr.audio.wiener import WienerFilter
from streamndr.cli import main

picture = Path(__file__).resolve().with_name("score.png")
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
    main(["score", "clean.wav", "enhanced.wav", "-m", "ndr,c_short,stoi", "--plot", str(picture)])
