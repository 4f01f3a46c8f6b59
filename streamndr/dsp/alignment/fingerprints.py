"""What the coarse search compares: 256 bits for each frame, which noise, level and filters mostly leave alone.

Each bin gives one bit for standing above its neighbours, which traces the harmonics, and one for having risen, which
traces the timing. Only the bits where clean is strong count.
"""

import math
from typing import Any

import numpy as np

from streamndr.dsp.fft import ROW
from streamndr.dsp.frame import BINS, ROWS, Frame
from streamndr.dsp.ring import power_of_two
from streamndr.native.bits import as_bits, count_ones, count_ones_in_lanes
from streamndr.native.compiler import compiled
from streamndr.native.structs import Bytes, Doubles, Floats, Ints, Struct
from streamndr.native.tracing import unrolled
from streamndr.native.vectors import (
    LANES,
    Vector,
    as_double,
    count,
    floats,
    load,
    load_repeated,
    maximum,
    pick,
    sqrt,
    store,
    total,
    where,
)

NOTHING, ROOM_TONE, SPEECH = range(3)
LEAK = 10 ** (-30 / 10)
"""What is this much fainter than the chain's usual output is crosstalk or the like, and must not be followed."""
WORDS = 4
AT_ONCE = 8
"""The frames that are compared with one other together."""
_STRONG = 0.5  # Of the frame's RMS magnitude.
_FEWEST_BITS = 32
_HUM_BINS = 4
_RISE = 4  # Frames. Over fewer, the noise of a vocoder hides how its envelope moves.


class Fingerprints(Struct):
    """Rings, by frame."""

    clean: Ints
    strong: Ints
    processed: Ints
    strong_bits: Floats
    content: Bytes
    """What clean has to match: NOTHING, ROOM_TONE or SPEECH."""
    clean_energy: Floats
    processed_energy: Floats
    delays: Doubles
    """The delay that had been taken out."""
    earlier: Floats
    """The magnitudes of both signals in the last few frames."""
    gain: float
    """The chain's usual gain in energy, or 0 until that is known."""

    def __init__(self, frames: int) -> None:
        frames = power_of_two(frames)
        self.clean, self.strong, self.processed = (np.zeros(WORDS * frames, np.int64) for _ in range(3))
        self.strong_bits, self.content = np.zeros(frames, np.float32), np.zeros(frames, np.uint8)
        self.clean_energy, self.processed_energy = (np.zeros(frames, np.float32) for _ in range(2))
        self.delays = np.zeros(frames)
        self.earlier, self.gain = np.zeros(2 * _RISE * BINS, np.float32), 0.0

    @compiled
    def add(self, frame: Frame, content: int) -> None:
        slot, strong_bits = self.slot(frame.index), 0
        clean, strong, processed = _take(frame.magnitudes, self.earlier, 2 * BINS * (frame.index % _RISE))
        for word in range(WORDS):
            at = WORDS * slot + word
            self.clean[at], self.strong[at], self.processed[at] = clean[word], strong[word], processed[word]
            strong_bits += count_ones(strong[word])
        self.strong_bits[slot], self.content[slot], self.delays[slot] = strong_bits, content, frame.timeline.delay
        self.clean_energy[slot], self.processed_energy[slot] = frame.clean_energy, frame.processed_energy

    @compiled
    def take_all_as_speech(self) -> None:
        for slot in range(len(self.content)):
            self.content[slot] = SPEECH if self.clean_energy[slot] else NOTHING

    @compiled
    def forget_room_tone(self, now: int) -> None:
        """A stream's first sound may be speech, until a frame shows it to be far too faint."""
        for earlier in range(now):
            if self.clean_energy[earlier] < LEAK * self.clean_energy[now]:
                self.content[earlier] = NOTHING

    @compiled
    def slot(self, index: int) -> int:
        return index & (len(self.strong_bits) - 1)

    @compiled
    def can_match(self, clean_index: int, processed_index: int) -> bool:
        return bool(count(_can_match(self._levels(), self.slot(clean_index), 1, self.slot(processed_index), 1)))

    @compiled
    def match(self, clean_index: int, processed_index: int) -> float:
        """Return 1 if the frames agree in every bit that counts, and about 0 if they are unrelated."""
        match: float = total(_match(self._bits(), self.slot(clean_index), 1, self.slot(processed_index), 1))
        return match

    @compiled
    def matches_with_clean(self, index: int, first: int) -> Vector:
        """Return `match` for AT_ONCE frames of processed from a multiple of that, or NaN where it cannot match."""
        x, y = self.slot(index), self.slot(first)
        return where(_can_match(self._levels(), x, 1, y, AT_ONCE), _match(self._bits(), x, 1, y, AT_ONCE), np.nan)

    @compiled
    def matches_with_processed(self, index: int, first: int) -> Vector:
        x, y = self.slot(first), self.slot(index)
        return where(_can_match(self._levels(), x, AT_ONCE, y, 1), _match(self._bits(), x, AT_ONCE, y, 1), np.nan)

    @compiled
    def likeness(self, clean_index: int, processed_index: int, floor: float) -> float:
        """Like `match`, but for a pause too, where all that tells two frames apart may be their energy."""
        x, y = self.slot(clean_index), self.slot(processed_index)
        ratio = (self.processed_energy[y] + floor) / (self.clean_energy[x] * self.gain + floor)
        return self.match(clean_index, processed_index) - min(abs(math.log10(ratio)) / 6, 0.5)

    @compiled
    def _levels(self) -> Any:
        return self.content, self.clean_energy, self.processed_energy, self.gain

    @compiled
    def _bits(self) -> Any:
        return self.clean, self.strong, self.processed, self.strong_bits


@unrolled
def _can_match(levels: Any, x: int, x_frames: int, y: int, y_frames: int) -> Vector:
    """Compare some frames of clean from the slot `x` with some of processed from `y`. One frame meets each of many."""
    (content, clean, processed, gain), lanes = levels, max(x_frames, y_frames)
    least = LEAK * gain * as_double(load_repeated(clean, x, x_frames, lanes))
    is_audible: Vector = as_double(load_repeated(processed, y, y_frames, lanes)) > least
    return is_audible & (load_repeated(content, x, x_frames, lanes) > NOTHING)


@unrolled
def _match(rings: Any, x: int, x_frames: int, y: int, y_frames: int) -> Vector:
    lanes = max(x_frames, y_frames)
    clean, strong = (load_repeated(ring, WORDS * x, WORDS * x_frames, WORDS * lanes) for ring in rings[:2])
    processed = load_repeated(rings[2], WORDS * y, WORDS * y_frames, WORDS * lanes)
    differing = count_ones_in_lanes((clean ^ processed) & strong)
    while differing.lanes > lanes:
        evens = np.arange(0, differing.lanes, 2)
        differing = pick(differing, differing, evens) + pick(differing, differing, evens + 1)
    bits = as_double(load_repeated(rings[3], x, x_frames, lanes))
    match: Vector = (bits - 2 * as_double(differing)) / maximum(bits, _FEWEST_BITS)
    return match


@unrolled
def _take(magnitudes: Floats, earlier: Floats, at: int) -> Any:
    """Return the words of clean, of where it is strong and of processed, and keep the magnitudes at `at`."""
    rows = [load(magnitudes, LANES * row, LANES) for row in range(ROWS)]
    words = []
    for side in 0, 1:
        lanes = np.r_[0:ROW, LANES : LANES + ROW] + ROW * side
        now = [pick(low, high, lanes) for low, high in zip(rows[::2], rows[1::2], strict=True)]
        before = [load(earlier, at + BINS * side + LANES * part, LANES) for part in range(len(now))]
        for part, values in enumerate(now):
            store(earlier, at + BINS * side + LANES * part, values)
        around = _mean_of_seven(now)
        words.append(_words([a > b for a, b in zip(now + now, around + before, strict=True)]))
        if not side:
            is_above_hum = np.arange(LANES) >= _HUM_BINS
            above_hum = now[0] * is_above_hum
            least = _STRONG * sqrt(total(sum((m * m for m in now[1:]), above_hum * above_hum)) / BINS)
            sizes = around + list(map(maximum, now, before))
            for lowest in 0, len(now):
                sizes[lowest] = sizes[lowest] * is_above_hum
            words.append(_words([size > least for size in sizes]))
    return words


def _mean_of_seven(bins: list[Vector]) -> list[Vector]:
    def moved(vectors: list[Vector], by: int) -> list[Vector]:
        padded = [floats(0, LANES), *vectors, floats(0, LANES)]
        pairs = zip(padded[by > 0 : -2 + (by > 0)], padded[1 + (by > 0) :], strict=False)
        return [pick(a, b, np.arange(LANES) + by % LANES) for a, b in pairs]

    twos = list(map(Vector.__add__, bins, moved(bins, 1)))
    fours = list(map(Vector.__add__, twos, moved(twos, 2)))
    return [(up + down - both) * (1 / 7) for up, down, both in zip(fours, moved(fours, -3), bins, strict=True)]


def _words(marks: list[Vector]) -> list[Vector]:
    return [as_bits(marks[at : at + 4]) for at in range(0, len(marks), 4)]
