"""Tries a lag on the waveforms without moving to it, by going over the recent speech again."""

import numpy as np

from streamndr.dsp.alignment.fingerprints import Fingerprints
from streamndr.dsp.alignment.path import frames_at
from streamndr.dsp.alignment.waveforms import MANY_FRAMES, Sighting, WaveformSearch
from streamndr.dsp.fft import Fft
from streamndr.dsp.frame import FRAME, HOP, HOP_SECONDS, Frame
from streamndr.native.compiler import compiled, outlined
from streamndr.native.structs import Struct

LOOK_BACK = 384
"""The most frames that a probe goes back, beyond its lag."""

_WINDOW = np.hanning(FRAME + 2)[1:-1]  # The edges of the paper's window would match at every lag.


class Probe(Struct):
    frame: Frame
    prints: Fingerprints
    fft: Fft
    waveforms: WaveformSearch

    def __init__(self, frame: Frame, prints: Fingerprints) -> None:
        self.frame, self.prints, self.fft, self.waveforms = frame, prints, Fft(_WINDOW, FRAME), WaveformSearch()

    @compiled
    def sight(self, lag: int, after: int, until: int, most_frames: int, caution: float) -> Sighting:
        """Measure the delay near a lag, on the latest speech in the frames (after, until]."""
        self._gather(lag, after, until, most_frames)
        return self.waveforms.sight(False, caution)

    @compiled
    def finds(self, delay: float, oldest: int, until: int) -> bool:
        """Tell whether the frames from `oldest` to `until` show a delay, even if they show another better."""
        lag = round((delay - self.frame.timeline.delay) / HOP_SECONDS)
        self._gather(lag, oldest + abs(lag) - 1, until, 2 * MANY_FRAMES)
        return self.waveforms.shows(delay)

    @outlined
    def _gather(self, lag: int, after: int, until: int, most_frames: int) -> None:
        frame, prints, waveforms = self.frame, self.prints, self.waveforms
        clean, processed = frame.resampler.clean.output, frame.resampler.processed.output
        waveforms.clear()
        for now in range(until, max(after, frame.index - LOOK_BACK), -2):  # Neighbours say nearly the same.
            x, y = frames_at(lag, now)
            if waveforms.frames == most_frames:
                break
            if prints.can_match(x, y):
                self.fft.transform(clean.samples, clean.index(HOP * x), processed.samples, processed.index(HOP * y))
                waveforms.add(self.fft.spectra, frame.centre(x), frame.timeline.delay + lag * HOP_SECONDS)
