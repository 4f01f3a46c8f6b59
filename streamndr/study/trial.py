"""One try of one system on one file: mix in the noise, and run the enhancer or the command."""

import threading
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from streamndr.audio.blocks import Samples
from streamndr.audio.command import run_command
from streamndr.audio.enhancer import EnhancerLike, find_enhancer, is_class, load_enhancer
from streamndr.audio.mixing import Mixer, NoiseSource
from streamndr.audio.mono_files import level_of, read_mono

TIMEOUT_SECONDS, TIMEOUT_PER_SECOND = 60, 10

# Only a class gives each file an instance of its own. Threads must not take turns at any other enhancer's state.
_SHARED_ENHANCER = threading.Lock()


class Audio(NamedTuple):
    samples: Samples
    rate: int


@dataclass(frozen=True)
class Trial:
    """With neither an enhancer nor a command, it is the untreated mixture."""

    enhancer: EnhancerLike | None = None
    command: str | None = None
    noise: str = "none"
    snr_db: float = 0.0
    rate: int | None = None
    block_size: int | None = None
    timeout: float | None = None

    @property
    def is_untreated(self) -> bool:
        return self.enhancer is None and self.command is None

    def refusal(self) -> str | None:
        """Say why no file could be put through the enhancer, if that is plain without running it."""
        try:
            if self.enhancer is not None:
                with _SHARED_ENHANCER:
                    find_enhancer(self.enhancer, 0)
        except ValueError as error:
            return str(error)
        return None

    def run(self, paths: Sequence[Path], channel: int | None, *, trim: bool) -> tuple[Audio, Audio, Audio]:
        """Return the clean speech, the noisy input and the output. A second file is an input that is mixed already."""
        clean, *mixed = (Audio(*read_mono(path, self.rate, channel, trim=trim)) for path in paths)
        if mixed:
            [noisy] = mixed
        else:
            level = level_of([clean.samples], str(paths[0]))
            mixer = Mixer(NoiseSource(self.noise, self.snr_db, clean.rate), clean.rate, level)
            clean, noisy = (Audio(samples, clean.rate) for samples in mixer.mix(clean.samples))
        return clean, noisy, self._treat(noisy)

    def _treat(self, noisy: Audio) -> Audio:
        if self.command is not None:
            timeout = self.timeout or TIMEOUT_SECONDS + TIMEOUT_PER_SECOND * len(noisy.samples) / noisy.rate
            return Audio(*run_command(self.command, *noisy, timeout))
        if self.enhancer is None:
            return noisy
        with _SHARED_ENHANCER:
            has_own_state = is_class(find_enhancer(self.enhancer, noisy.rate).target)
        with nullcontext() if has_own_state else _SHARED_ENHANCER:
            try:
                return Audio(load_enhancer(self.enhancer, noisy.rate).whole(*noisy, self.block_size), noisy.rate)
            except TypeError as error:
                raise ValueError(str(error)) from error
