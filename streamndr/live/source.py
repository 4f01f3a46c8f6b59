"""What a session needs of the place where its audio comes from."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field

from streamndr.audio.blocks import Block
from streamndr.audio.mixing import Mixer
from streamndr.live.inputs import SNR_RANGE

Lead = Callable[[], float]
"""Returns the seconds of clean that are waiting for processed, which is negative if processed is waiting."""


@dataclass
class Rig:
    """What can be changed while a rig runs."""

    mixer: Mixer
    scale_queued_noise: Callable[[float], None] | None = None
    """Turns up or down the noise in what was mixed ahead of time."""
    is_bypassed: bool = False

    def change_snr(self, by_db: float) -> float:
        """Return the new SNR."""
        before = self.mixer.snr_db or 0.0
        self.mixer.snr_db = min(max(before + by_db, SNR_RANGE[0]), SNR_RANGE[1])
        if self.scale_queued_noise:
            self.scale_queued_noise(10 ** ((before - self.mixer.snr_db) / 20))
        return self.mixer.snr_db


@dataclass(frozen=True)
class Source:
    """Clean and processed audio, wherever they come from."""

    title: str
    rates: tuple[int, int]
    blocks: Callable[[float, Lead], Iterator[Block]]
    """Starts the audio, and yields up to about this many seconds at a time."""
    is_live: bool
    """It comes at its own pace, unlike a file."""
    channels: Mapping[int, tuple[int | None, int | None]] = field(default_factory=lambda: {0: (None, None)})
    """For each channel that is scored, the column of a block's clean and processed, or None for their average."""
    has_own_clocks: bool = False
    has_untreated: bool = False
    gain_db: float | None = None
    """The gain to use if none is given: what was measured or recorded, or 0 where there is no volume setting."""
    rig: Rig | None = None
