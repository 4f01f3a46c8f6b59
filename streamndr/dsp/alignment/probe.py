"""Tries a lag on the waveforms without moving to it, by going over the recent speech again."""

from streamndr.dsp.alignment.fingerprints import Fingerprints
from streamndr.dsp.alignment.waveforms import Sighting, WaveformSearch
from streamndr.dsp.fft import Fft
from streamndr.dsp.frame import FRAME, HOP, HOP_SECONDS, WINDOW, Frame
from streamndr.native.compiler import outlined
from streamndr.native.structs import Struct

LOOK_BACK = 384
"""The most frames that a probe goes back, beyond its lag."""


class Probe(Struct):
    frame: Frame
    prints: Fingerprints
    fft: Fft
    waveforms: WaveformSearch

    def __init__(self, frame: Frame, prints: Fingerprints) -> None:
        self.frame, self.prints, self.fft, self.waveforms = frame, prints, Fft(WINDOW, FRAME), WaveformSearch()

    @outlined
    def sight(self, lag: int, after: int, until: int, most_frames: int, caution: float) -> Sighting:
        """Measure the delay on the latest speech of a leg of the path, which spans the frames (after, until]."""
        frame, prints, waveforms = self.frame, self.prints, self.waveforms
        clean, processed = frame.resampler.clean.output, frame.resampler.processed.output
        waveforms.clear()
        for now in range(until, max(after, frame.index - LOOK_BACK), -2):  # Neighbours say nearly the same.
            x, y = now - max(lag, 0), now + min(lag, 0)
            if prints.can_match(x, y) and waveforms.frames < most_frames:
                self.fft.transform(clean.samples, clean.index(HOP * x), processed.samples, processed.index(HOP * y))
                waveforms.add(self.fft.spectra, frame.centre(x), frame.timeline.delay + lag * HOP_SECONDS)
        return waveforms.sight(False, caution)
