"""STOI and ESTOI: the 10 kHz front end, and the two ways to judge which frames are silent."""

import numpy as np

from streamndr.dsp import frame as paper
from streamndr.dsp.polyphase import TO_10_KHZ
from streamndr.dsp.resampler import ResamplerInFives
from streamndr.measures.family import Family, Setup, WindowMean
from streamndr.measures.results import SLOTS
from streamndr.measures.stoi_segments import FRAME, HOP, Segments
from streamndr.native.compiler import compiled
from streamndr.native.structs import Floats
from streamndr.native.vectors import largest, load, total

_STOI, _ESTOI, _STOI_LIVE, _ESTOI_LIVE = (SLOTS[name] for name in ("stoi", "estoi", "stoi_live", "estoi_live"))
_SILENCE = 10 ** (-40 / 10)
_LAG = 52
"""The longer filter stays this many samples behind the paper's frame, so it needs no input that a hop lacks.

A group of outputs ends there.
"""


class StoiFamily(Family):
    resampler: ResamplerInFives
    segments: Segments
    plain: bool
    extended: bool
    start: int
    """Where the next frame starts."""

    def __init__(self, setup: Setup, plain: str, extended: str, whole_seconds: float) -> None:
        super().__init__(setup)
        history = max(int(whole_seconds * TO_10_KHZ.rate), 4 * FRAME)
        self.resampler = ResamplerInFives(setup.frame.timeline, TO_10_KHZ, history)
        self.segments = Segments()
        self.plain, self.extended = setup.wants(plain), setup.wants(extended)
        self.start = 0

    @compiled
    def resample(self, to_the_end: bool) -> int:
        """Catch up with the paper's frame. Return the position before which whole frames start."""
        available = self.frame.end() * TO_10_KHZ.rate // paper.RATE - _LAG
        if to_the_end:
            available = self.resampler.final_length()
        self.resampler.advance(available)
        return available - FRAME  # Like its MATLAB original, pystoi leaves out a frame that just fits.

    @compiled
    def energy(self) -> float:
        clean = self.resampler.clean.output
        frame = load(clean.samples, clean.index(self.start), FRAME) * load(self.segments.window, 0, FRAME)
        energy: float = total(frame * frame)
        return energy

    @compiled
    def keep_frame(self) -> tuple[float, float]:
        """Return STOI and ESTOI for the segment that the frame ends. They are NaN if it ends none."""
        clean, processed = self.resampler.clean.output, self.resampler.processed.output
        whole = self.segments.add(clean.samples, processed.samples, clean.index(self.start))
        plain = self.segments.stoi() if whole and self.plain else np.nan
        return plain, self.segments.estoi() if whole and self.extended else np.nan


class Stoi(StoiFamily):
    """Judges silence against the loudest frame of the whole signal, so it must see the signal twice."""

    loudest: float
    carried = ("loudest",)

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, "stoi", "estoi", setup.whole_seconds)
        self.loudest = 0.0

    @compiled
    def step(self) -> None:
        stop = self.resample(self.frame.timeline.ended)
        if not self.is_second_pass:
            while self.start < stop:
                self.loudest = max(self.loudest, self.energy())
                self.start += HOP
            if self.frame.timeline.ended:
                self.needs_second_pass = self.resampler.made > self.resampler.clean.output.capacity
                if not self.needs_second_pass:  # The rings still hold all of it.
                    self.is_second_pass, self.start = True, 0
        while self.start < stop:
            if self.energy() > _SILENCE * self.loudest:
                plain, extended = self.keep_frame()
                self.results.average(_STOI, plain)
                self.results.average(_ESTOI, extended)
            self.start += HOP

    finish = step


_BLOCK, _BLOCKS = 78, 30  # About a second of frames, and so about 30 s.


class LiveStoi(StoiFamily):
    """Judges silence against the loudest frame of about the last 30 s."""

    loudest: Floats
    """The loudest frame of each recent block."""
    plain_mean: WindowMean
    extended_mean: WindowMean

    def __init__(self, setup: Setup) -> None:
        super().__init__(setup, "stoi_live", "estoi_live", whole_seconds=0)
        self.loudest = np.zeros(32, np.float32)
        self.plain_mean, self.extended_mean = (WindowMean(setup.settings.l_frames) for _ in range(2))

    @compiled
    def step(self) -> None:
        stop = self.resample(False)
        if not self.frame.age:
            self.segments.restart()
            self.start = -(-stop // HOP) * HOP if self.frame.index else 0
        self._score_until(stop)
        self.results.report(_STOI_LIVE, self.plain_mean.close_frame(self.frame.age))
        self.results.report(_ESTOI_LIVE, self.extended_mean.close_frame(self.frame.age))

    @compiled
    def _score_until(self, stop: int) -> None:
        while self.start < stop:
            energy, (block, position) = self.energy(), divmod(self.start // HOP, _BLOCK)
            self.loudest[block % _BLOCKS] = max(energy, self.loudest[block % _BLOCKS] if position else 0)
            if energy > _SILENCE * largest(load(self.loudest, 0, 32)):
                plain, extended = self.keep_frame()
                self.plain_mean.add(plain)
                self.extended_mean.add(extended)
                self.results.average(_STOI_LIVE, plain)
                self.results.average(_ESTOI_LIVE, extended)
            self.start += HOP
