"""Tries a lag on the waveforms without moving to it, by going over the recent speech again."""

from streamndr.dsp.alignment.envelopes import EnvelopeSearch
from streamndr.dsp.alignment.waveforms import NOTHING, STRONG, STRONG_ENOUGH, Sighting, WaveformSearch
from streamndr.dsp.fft import Fft
from streamndr.dsp.frame import FRAME, HOP, HOP_SECONDS, WINDOW, Frame
from streamndr.native.compiler import compiled, outlined
from streamndr.native.structs import Struct

PROBE_HISTORY = 256
"""The most hops that a probe looks back."""

_STRIDE = 2
_FEWEST_FRAMES, _MOST_FRAMES = 12, 128


class Probe(Struct):
    frame: Frame
    envelopes: EnvelopeSearch
    running: bool
    lag: int
    hop: int
    """The later of the next two frames to compare."""
    fft: Fft
    waveforms: WaveformSearch

    def __init__(self, frame: Frame, envelopes: EnvelopeSearch) -> None:
        self.frame, self.envelopes = frame, envelopes
        self.running, self.lag, self.hop = False, 0, 0
        self.fft, self.waveforms = Fft(WINDOW, FRAME), WaveformSearch()

    @compiled
    def begin(self, lag: int, look_back: int) -> None:
        frame = self.frame
        self.running, self.lag = True, lag
        self.hop = frame.index - min(look_back, frame.age - abs(lag))
        self.waveforms.clear()

    @compiled
    def is_near(self, lag: int) -> bool:
        """Tell whether going on would test `lag`. One that has long found nothing should begin again."""
        return self.running and abs(lag - self.lag) <= 1 and self.waveforms.frames < _MOST_FRAMES

    @outlined
    def advance(self, most_frames: int) -> None:
        frame = self.frame
        clean, processed = frame.resampler.clean.output, frame.resampler.processed.output
        for _ in range(most_frames):
            if not self.running or self.hop >= frame.index:
                return
            clean_hop, processed_hop = self.hop - max(self.lag, 0), self.hop + min(self.lag, 0)
            # A short clip may be all speech, with no pause to tell it by.
            if frame.timeline.ended or self.envelopes.was_speech(clean_hop):
                clean_at, processed_at = clean.index(HOP * clean_hop), processed.index(HOP * processed_hop)
                self.fft.transform(clean.samples, clean_at, processed.samples, processed_at)
                delay = frame.timeline.delay + self.lag * HOP_SECONDS
                self.waveforms.add(self.fft.spectra, frame.centre(clean_hop), delay)
            self.hop += _STRIDE

    @compiled
    def sight(self) -> Sighting:
        """Measure the delay, once the probe has caught up."""
        if self.hop < self.frame.index or self.waveforms.frames < _FEWEST_FRAMES:
            return NOTHING
        return self.waveforms.sight(STRONG_ENOUGH if self.frame.timeline.ended else STRONG, False)
