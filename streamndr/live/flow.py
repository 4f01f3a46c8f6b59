"""A source's blocks in time: cut to a duration, paced, and with its stalls and losses counted."""

import math
import time
from collections.abc import Iterator
from datetime import UTC, datetime, timedelta

from streamndr.audio.blocks import TICK, Block
from streamndr.live.patient import LONGEST_LEAD
from streamndr.live.source import Lead, Source
from streamndr.live.updates import Event

FILE_STEP = 8.0
LIVE_STEP = 0.25
"""Seconds of audio per block, at most. A loss is placed no more finely than this."""
NOTABLE_STALL = 2.0
"""Seconds. Some writers send a second or so at a time."""
LONGEST_CATCH_UP = 0.5
"""Seconds. A paced file that is further behind was paused, and goes on from there."""


class Flow:
    """Counts what has come."""

    def __init__(self, source: Source, duration: float | None, *, paced: bool) -> None:
        self._source, self._duration = source, duration or math.inf
        self._paced = paced and not source.is_live
        self._counts = [0, 0]
        self._began = time.monotonic()
        self._waiting_since: float | None = None
        self._last_loss = -math.inf
        self.has_processed_ended = False
        """And clean has gone on."""
        self.lost_seconds, self.dropouts = 0.0, 0
        self.events: list[Event] = []
        """Those that have yet to be handed on."""

    @property
    def seconds(self) -> float:
        """How much of the clean stream has come."""
        return self._counts[0] / self._source.rates[0]

    @property
    def has_cut(self) -> bool:
        """The duration has cut a stream short."""
        return not self._room(0) or not self._room(1)

    @property
    def waited(self) -> float:
        """The seconds for which the source has given nothing."""
        return 0.0 if self._waiting_since is None else time.monotonic() - self._waiting_since

    @property
    def started(self) -> datetime | None:
        """When the audio began, unless it is a recording, which a pipe gives away by its speed."""
        if self._source.is_live and self.seconds < 1.1 * (time.monotonic() - self._began) + 2:
            return datetime.now(UTC) - timedelta(seconds=self.seconds)
        return None

    def blocks(self, longest_step: float | None, lead: Lead) -> Iterator[Block]:
        usual = TICK if self._paced else LIVE_STEP if self._source.is_live else FILE_STEP
        self._began = origin = time.monotonic()
        for whole in self._source.blocks(min(usual, longest_step or usual), lead):
            block = self._within_duration(whole)
            self._count(block)
            yield block
            if self._has_lasted(lead):
                return
            if self._paced:
                early = origin + self.seconds - time.monotonic()
                origin -= early if early < -LONGEST_CATCH_UP else 0
                time.sleep(max(early, 0))

    def end_stall(self) -> None:
        if (waited := self.waited) > NOTABLE_STALL:
            self.events.append(Event("stall", self.seconds, waited))
        self._waiting_since = None

    def _room(self, stream: int) -> int:
        """How many more samples of a stream the duration allows."""
        return max(round(min(self._duration, 1e9) * self._source.rates[stream]) - self._counts[stream], 0)

    def _has_lasted(self, lead: Lead) -> bool:
        """One stream may have been read further than the other, which then need not catch up."""
        if self._room(0):
            return not self._room(1) and lead() > LONGEST_LEAD
        return not self._room(1) or lead() < 0 or self._source.is_live

    def _within_duration(self, block: Block) -> Block:
        clean, processed = slice(self._room(0)), slice(self._room(1))
        streams = block.clean[clean], block.processed[processed], block.untreated[clean], block.speech[clean]
        return Block(*streams, block.lost, block.is_tail)

    def _count(self, block: Block) -> None:
        self.has_processed_ended |= block.is_tail and len(block.clean) > 0
        if len(block.clean) or len(block.processed):
            self.end_stall()
        elif self._waiting_since is None and any(self._counts):
            self._waiting_since = time.monotonic()
        if block.lost is not None:
            if self.seconds - self._last_loss > 1:
                self.dropouts += 1
                self.events.append(Event("lost_audio", self.seconds, block.lost))
            self.lost_seconds += block.lost
            self._last_loss = self.seconds
        self._counts[0] += len(block.clean)
        self._counts[1] += len(block.processed)
