"""Saves everything cumulative now and then, so that frames can be scored again once their true delay is known.

Windows are too large to save. They are filled again instead, by starting a window's length too early.
"""

import numpy as np

from streamndr.dsp.alignment.course import NEVER
from streamndr.dsp.alignment.walk import Walk
from streamndr.dsp.frame import HOP
from streamndr.native.compiler import compiled, outlined
from streamndr.native.structs import Ints, Struct
from streamndr.native.vectors import copy

EVERY = 32
"""The hops from one checkpoint to the next."""


class Checkpoints(Struct):
    walk: Walk
    window: int
    current: Ints
    """The bytes of every `Cumulative` struct, where they lie in the state."""
    saved: Ints
    indices: Ints
    clean_positions: Ints
    processed_positions: Ints
    """Rings: those bytes, the frame's index and where it began in each stream."""
    visited: int
    newest: int
    """The hops of the checkpoint that was last passed, and of the last that was saved."""
    true_until: int
    """The checkpoints up to this hop still hold, so they are restored and not saved."""

    def __init__(self, walk: Walk, window: int, hops: int) -> None:
        """`hops` is how far back they go."""
        self.walk, self.window = walk, window
        self.indices, self.clean_positions, self.processed_positions = (
            np.zeros(-(-hops // EVERY), np.int64) for _ in range(3)
        )
        self.visited = self.newest = self.true_until = -1
        self.make_room(0)

    def make_room(self, words: int) -> None:
        self.current, self.saved = np.zeros(words, np.int64), np.zeros(words * len(self.indices), np.int64)

    @compiled
    def keep_up(self) -> None:
        """Call this before each hop. It goes back if the course asks for that, and saves or restores."""
        hop = self.walk.hop
        if self.will_go_back() or (hop % EVERY == 0 and hop != self.visited and len(self.indices)):
            self._visit()

    @compiled
    def will_go_back(self) -> bool:
        return self.walk.course.mend_from != NEVER

    @outlined
    def _visit(self) -> None:
        walk, frame, timeline = self.walk, self.walk.frame, self.walk.frame.timeline
        hop = walk.hop
        if walk.course.mend_from != NEVER:
            hop, walk.course.mend_from = self._rewound(walk.course.mend_from), NEVER
            frame.age, timeline.ended, timeline.intrusion_hops = 0, False, 0
            timeline.rewinds += 1
        self.visited, slot, words = hop, self._slot(hop), len(self.current)
        if hop <= self.true_until:
            copy(self.saved, slot * words, self.current, 0, words)
            walk.resume()
            return
        copy(self.current, 0, self.saved, slot * words, words)
        self.newest, self.indices[slot] = hop, frame.index
        self.clean_positions[slot] = frame.resampler.clean.position_for(HOP * frame.index)
        self.processed_positions[slot] = frame.resampler.processed.position_for(HOP * frame.index)

    @compiled
    def _rewound(self, mend_from: int) -> int:
        """Return the hop to go back to. Where the audio is no longer held, that is as far as it is."""
        oldest = self.newest
        while oldest > 0 and self.newest - oldest < EVERY * (len(self.indices) - 1) and self._is_held(oldest - EVERY):
            oldest -= EVERY
        hop = self.true_until = min(max(mend_from // EVERY * EVERY, oldest), self.newest)
        while hop > oldest and self.indices[self._slot(self.true_until)] - self.indices[self._slot(hop)] < self.window:
            hop -= EVERY
        self.walk.course.known = max(self.walk.course.known, self.true_until)
        return hop

    @compiled
    def _is_held(self, hop: int) -> bool:
        timeline, slot = self.walk.frame.timeline, self._slot(hop)
        return timeline.clean.holds(self.clean_positions[slot]) and timeline.processed.holds(
            self.processed_positions[slot]
        )

    @compiled
    def _slot(self, hop: int) -> int:
        return hop // EVERY % len(self.indices)
