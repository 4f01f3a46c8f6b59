"""An enhancer in the loop: speech plus noise goes through the user's function."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from streamndr.audio.blocks import Block, Feed, SampleQueue, total_loss
from streamndr.audio.enhancer import BLOCK_SECONDS, Enhancer
from streamndr.audio.mixing import Mixer
from streamndr.audio.samples import mono
from streamndr.live.pairing import pieces
from streamndr.live.source import Lead, Rig, Source

LONGEST_STEP = 0.25
"""An enhancer may be slow, and a run can only stop between steps."""


class EnhancerRig:
    """Cuts the mixture into the enhancer's blocks, and keeps its output in step with the speech."""

    def __init__(
        self,
        speech: Feed,
        channel: int | None,
        mixer: Mixer,
        enhancer: Enhancer,
        block_size: int | None,
        reference: str,
    ) -> None:
        self._speech, self._channel, self._rig, self._enhancer = speech, channel, Rig(mixer), enhancer
        self._is_noisy = reference == "noisy"
        self._block_size = block_size or round(BLOCK_SECONDS * speech.rate)
        self._clean, self._untreated, self._unsent, self._enhanced = (SampleQueue() for _ in range(4))
        self._given = self._returned = 0

    def source(self, *, is_live: bool) -> Source:
        title = f"{self._enhancer.name} on {Path(self._speech.name).name} with {self._rig.mixer.noise.description}"
        rates = self._speech.rate, self._speech.rate
        # There is no volume setting to undo: whatever the enhancer does to the level is its work.
        return Source(title, rates, self._blocks, is_live, has_untreated=True, gain_db=0.0, rig=self._rig)

    def _blocks(self, seconds: float, _: Lead) -> Iterator[Block]:
        suspect = 0
        for piece in pieces(self._speech, min(seconds, LONGEST_STEP)):
            clean, noisy = self._rig.mixer.mix(mono(piece.frames, self._channel, self._speech.name))
            self._clean.put(clean)
            self._untreated.put(noisy)
            self._unsent.put(noisy)
            self._enhance()
            # A loss stays marked until the audio around it has come out of the enhancer.
            suspect = suspect if piece.lost is None else len(self._clean)
            lost = total_loss(piece.lost, 0.0 if suspect > 0 else None)
            block = self._in_step(lost)
            suspect -= len(block.clean)
            yield block
        while len(self._enhanced) < len(self._clean):  # Silence brings out what an enhancer has buffered.
            self._unsent.put(np.zeros(self._block_size - len(self._unsent), np.float32))
            self._enhance()
        yield self._in_step(None)

    def _enhance(self) -> None:
        while len(self._unsent) >= self._block_size:
            output = self._enhancer(self._unsent.take(self._block_size).copy())  # It may work in place.
            self._enhanced.put(output)
            self._given += self._block_size
            self._returned += len(output)
            self._enhancer.check_pace(self._given, self._returned, self._speech.rate)

    def _in_step(self, lost: float | None) -> Block:
        count = min(len(self._clean), len(self._enhanced))
        speech, untreated, enhanced = (queue.take(count) for queue in (self._clean, self._untreated, self._enhanced))
        processed = untreated if self._rig.is_bypassed else enhanced
        return Block(untreated if self._is_noisy else speech, processed, untreated, speech, lost)
