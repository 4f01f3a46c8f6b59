"""An enhancer in the loop: speech plus noise goes through the user's function."""

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from streamndr.audio.blocks import Block, Feed, SampleQueue, Source, total_loss
from streamndr.audio.enhancer import BLOCK_SECONDS, Enhancer
from streamndr.audio.mixing import Mixer
from streamndr.audio.samples import mono
from streamndr.live.pairing import pieces

LONGEST_STEP = 0.25
"""An enhancer may be slow, and a run can only stop between steps."""
LONGEST_BUFFERING = 5.0


class EnhancerRig:
    """Cuts the mixture into the enhancer's blocks, and keeps its output in step with the speech."""

    def __init__(
        self, speech: Feed, channel: int | None, mixer: Mixer, enhancer: Enhancer, block_size: int | None
    ) -> None:
        self._speech, self._channel, self._mixer, self._enhancer = speech, channel, mixer, enhancer
        self._block_size = block_size or round(BLOCK_SECONDS * speech.rate)
        self._clean, self._untreated, self._unsent, self._enhanced = (SampleQueue() for _ in range(4))
        self._given = self._returned = 0

    def source(self, *, is_live: bool) -> Source:
        title = f"{self._enhancer.name} on {Path(self._speech.name).name} with {self._mixer.noise.description}"
        return Source(title, (self._speech.rate,) * 2, self._blocks, is_live, has_untreated=True)

    def _blocks(self, seconds: float) -> Iterator[Block]:
        suspect = 0
        for piece in pieces(self._speech, min(seconds, LONGEST_STEP)):
            clean, noisy = self._mixer.mix(mono(piece.frames, self._channel, self._speech.name))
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
        self._unsent.put(np.zeros(-len(self._unsent) % self._block_size, np.float32))
        self._enhance()
        yield self._in_step(None)
        unanswered = min(len(self._clean), 2 * self._speech.rate)
        yield Block(self._clean.take(unanswered), untreated=self._untreated.take(unanswered), is_tail=True)

    def _enhance(self) -> None:
        while len(self._unsent) >= self._block_size:
            # Copies both ways, since an enhancer may work in place and reuse its output's memory.
            output = self._enhancer(self._unsent.take(self._block_size).copy()).copy()
            self._enhanced.put(output)
            self._given += self._block_size
            self._returned += len(output)
            if abs(self._returned - self._given) > LONGEST_BUFFERING * self._speech.rate:
                raise ValueError(
                    f"The enhancer {self._enhancer.name} has returned {self._returned:,} samples for "
                    f"{self._given:,}. Its output must keep up with its input, at {self._speech.rate} Hz."
                )

    def _in_step(self, lost: float | None) -> Block:
        count = min(len(self._clean), len(self._enhanced))
        return Block(self._clean.take(count), self._enhanced.take(count), self._untreated.take(count), lost)
