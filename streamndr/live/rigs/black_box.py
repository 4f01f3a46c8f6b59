"""A black box in the loop: speech plus noise is played to one device, and comes back on another."""

import itertools
import math
from collections.abc import Iterator
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial

import numpy as np

from streamndr.audio.blocks import TICK, SampleQueue, Samples
from streamndr.audio.devices.finding import Device
from streamndr.audio.devices.streams import DeviceFeed, Playback
from streamndr.audio.mixing import Mixer
from streamndr.audio.mono_files import Level, MonoFile
from streamndr.live.pairing import from_devices
from streamndr.live.patient import PatientMonitor
from streamndr.live.source import Rig, Source
from streamndr.offline.scoring import score
from streamndr.options import Settings

CALIBRATION_SECONDS = 4


@dataclass(frozen=True)
class BlackBox:
    """The two devices on either side of it."""

    output: Device
    input: Device
    channel: int
    rate: int | None
    reference: str

    def open(self, programme: Iterator[tuple[Samples, Samples]], mixer: Mixer, resources: ExitStack) -> Source:
        """Make ready to play blocks of (clean, mixture), and to pair the clean with what comes back."""
        capture = resources.enter_context(closing(DeviceFeed(self.input, self.rate, (self.channel,))))
        playback = resources.enter_context(closing(Playback(self.output, self.rate, self.reference)))
        playback.load(programme)
        blocks = partial(from_devices, (playback, capture))
        title = f"{self.output.name} to {self.input.name} with {mixer.noise.description}"
        rig = Rig(mixer, playback.scale_noise)
        return Source(title, (playback.rate, capture.rate), blocks, is_live=True, has_own_clocks=True, rig=rig)

    def measure_gain(self, speech: MonoFile, level: Level, mixer: Mixer, settings: Settings) -> float:
        """Play some of the speech without noise, and return the dB that bring it back to its own level."""
        excerpt = _excerpt(speech, level) * np.float32(mixer.scale)
        max_delay = max(settings.max_delay, abs(settings.delay or 0))
        played, returned = SampleQueue(), SampleQueue()
        with ExitStack() as resources:
            source = self.open(iter([(excerpt, excerpt)]), mixer, resources)
            listener = PatientMonitor(source.rates, {"max_delay": max_delay})
            is_locked = False
            for block in source.blocks(TICK, listener.lead):
                clean, processed = block.clean.ravel(), block.processed.ravel()
                played.put(clean)
                returned.put(processed)
                for readings in listener.push(clean, processed):
                    is_locked |= bool(readings["locked"].any())
                has_waited = len(returned) > (CALIBRATION_SECONDS + max_delay) * source.rates[1]
                if block.is_tail and (has_waited or (is_locked and listener.lead() < 0)):
                    break
        scores = score(
            played.take(len(played)),
            returned.take(len(returned)),
            source.rates,
            max_delay=max_delay,
            trim=True,
            gain_db=0,
        )
        if not scores.locked or not math.isfinite(scores.level_db):
            raise OSError(
                f"The speech played to {self.output.name} did not come back on channel {self.channel + 1} of "
                f"{self.input.name}.\nCheck the routing and the volume. Give --max-delay if it takes over "
                f"{max_delay:g} s, or --gain-db to go on regardless."
            )
        return round(-scores.level_db, 2)


def _excerpt(speech: MonoFile, level: Level) -> Samples:
    """The first few seconds from where the speech begins."""
    count = CALIBRATION_SECONDS * speech.rate
    excerpt = SampleQueue()
    for block in itertools.takewhile(lambda _: len(excerpt) < count, speech.blocks(loop=True)):
        if excerpt:
            excerpt.put(block)
        elif len(loud := np.flatnonzero(np.abs(block) >= level.rms / 2)):
            excerpt.put(block[loud[0] :])
    return excerpt.take(count)
