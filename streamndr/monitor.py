"""`Monitor`: a reading every 8 ms from two live streams."""

import math
import threading
from typing import Any, Unpack

import numpy as np
from numpy.typing import ArrayLike, NDArray

from streamndr.audio.samples import as_signal, mono
from streamndr.dsp.bands import BANDS, CENTRES
from streamndr.dsp.frame import HOP_SECONDS
from streamndr.dsp.volume import Volume
from streamndr.kernel import codes
from streamndr.kernel.assembly import assemble, lay_out, reading_dtype
from streamndr.kernel.engine import TAG
from streamndr.kernel.entry import finish, hops_due, push, read_latest
from streamndr.kernel.summary import describe, summaries
from streamndr.measures.results import R2, VALUES, Q
from streamndr.options import Options, Settings, resolve, resolve_rates
from streamndr.readings import Readings, joined
from streamndr.scores import Scores

_WAITING = 2.0
_SHORT_PUSH = 16  # Hops.
_ROWS_AT_ONCE = 128  # Cutting rows off an array costs a third less than making one, when the caches are cold.
_BAND_DTYPE = np.dtype([("centre", float), ("q", float), ("r2", float)])


class Monitor:
    """Scores a processed stream against its clean original, as their samples arrive.

    `sample_rate` is one rate or a (clean, processed) pair, and `streamndr.options.Options` lists the options.
    All memory is allocated and all code compiled here. One thread at a time may push, while any other calls
    `latest` and `bands`.
    """

    def __init__(self, sample_rate: float | tuple[float, float], **options: Unpack[Options]) -> None:
        self._set_up(resolve_rates(sample_rate), resolve(options, streaming=True))

    def _set_up(self, rates: tuple[int, int], settings: Settings) -> None:
        self.sample_rates, self.settings, self.names = rates, settings, settings.names
        self.dtype = reading_dtype(settings.names)
        longest_wait = _WAITING + settings.max_delay + abs(settings.delay or 0)
        engine = assemble(rates, settings, self.dtype, longest_wait=longest_wait)
        if settings.delay is not None:
            engine.walk.begin_at(settings.delay)
        self._blueprint = lay_out(engine)
        self.state = self._blueprint.build()
        """Everything that the monitor knows, as the bytes that `streamndr.realtime.push` takes."""
        self._engine = self._blueprint.view_root(self.state)
        self._most_waiting = math.ceil(longest_wait / HOP_SECONDS)
        self._rows, self._used = np.empty(_ROWS_AT_ONCE, self.dtype), 0
        self._resetting = threading.Lock()  # Keeps readers out of `reset`. A push never takes it.
        self.reset()

    def push(self, clean: ArrayLike, processed: ArrayLike) -> Readings:
        """Add samples to each stream, and return a row for each hop that both have now reached."""
        if (start := self._used) > _ROWS_AT_ONCE - _SHORT_PUSH:
            self._rows, self._used, start = np.empty(_ROWS_AT_ONCE, self.dtype), 0, 0
        count = push(self.state, clean, processed, self._rows, start, False)
        if count < 0:
            return self._push_with_care(count, clean, processed)
        self._used = stop = start + count
        if stop < _ROWS_AT_ONCE or self._engine.is_outgrown:
            return self._rows[start:stop]
        return joined([self._rows[start:], self.push((), ())])  # A step in the delay may have set more rows free.

    def finish(self, *, trim: bool = False) -> Readings:
        """End both streams and return the last rows. With `trim`, an end that processed lacks is not scored."""
        engine = self._engine
        if engine.is_finished:
            return np.empty(0, self.dtype)
        engine.frame.timeline.excuses_end = trim
        readings = np.empty(engine.last_rows(), self.dtype)
        if (count := finish(self.state, readings)) < 0:
            raise self._refusal(count, 0, 0)
        return readings[:count]

    def reset(self) -> None:
        """Forget everything, as if newly made. `state` stays the same array."""
        with self._resetting:
            self._blueprint.restore(self.state)

    def mark_gap(self) -> None:
        """Say that audio was lost since the last push. Readings are not `ready` until a window has passed."""
        self._engine.mark_gap()

    def summary(self, *, speech_only: bool = False) -> Scores:
        """Return the scores so far. With `speech_only`, they are mean running values over ready, active hops."""
        values = summaries(self._engine, self.settings.measures, speech_only=speech_only)
        return describe(self._engine, values, self.settings.model, speech_only=speech_only)

    def latest(self) -> np.void | None:
        """Return the newest reading, or None before the first. Any thread may call this."""
        return self._read_latest()[0]

    def bands(self) -> NDArray[np.void]:
        """Return each band's `centre` in Hz, and its running `q` and `r2`. Any thread may call this."""
        bands, values = np.empty(BANDS, _BAND_DTYPE), self._read_latest()[1]
        bands["centre"], bands["q"], bands["r2"] = CENTRES, values[Q : Q + BANDS], values[R2 : R2 + BANDS]
        return bands

    def lead(self) -> float:
        """Return the seconds of clean that are waiting for processed. It is negative if processed is waiting."""
        return self._engine.lead(0, 0)

    @property
    def gain_db(self) -> float:
        """The gain in use, whether it was given or found."""
        return self._engine.frame.gain_db()

    def withhold_gain(self, is_withheld: bool) -> None:
        """Stop undoing the volume setting that is found, or go back to it. A gain that was given stays."""
        for plugin in self._blueprint.root.steering:
            if isinstance(plugin, Volume):
                volume = self._blueprint.view(self.state, plugin)
                volume.is_live = not is_withheld
                self._engine.frame.gain = 1.0 if is_withheld else 10 ** (volume.gain_db / 20)

    def allocate(self, block_size: int) -> Readings:
        """Return room for the readings of any `realtime.push` of up to `block_size` samples a stream."""
        if block_size < 0:
            raise ValueError(f"block_size must be 0 or more samples, not {block_size}.")
        return np.zeros(math.ceil(block_size / min(self.sample_rates) / HOP_SECONDS) + 1, self.dtype)

    def __getstate__(self) -> tuple[Any, ...]:
        return TAG, self.sample_rates, self.settings, self.state

    def __setstate__(self, saved: tuple[Any, ...]) -> None:
        if saved[0] != TAG:
            raise ValueError("This monitor was pickled by another version of streamndr. Make a new one.")
        _, rates, settings, state = saved
        self._set_up(rates, settings)
        self.state[:] = state

    def __repr__(self) -> str:
        return f"Monitor({self.sample_rates}, measures={self.settings.measures})"

    def _push_with_care(self, code: int, clean: ArrayLike, processed: ArrayLike) -> Readings:
        """Put right what made the kernel refuse a push, and try again."""
        if code == codes.BAD_BLOCK:
            clean = mono(as_signal(clean, "clean"), None, "clean")
            return self.push(clean, mono(as_signal(processed, "processed"), None, "processed"))
        if code != codes.NO_ROOM:
            raise self._refusal(code, np.size(clean), np.size(processed))
        # A step in the delay can set free rows of audio that was waiting.
        readings = np.empty(hops_due(self.state, clean, processed) + self._most_waiting, self.dtype)
        if (count := push(self.state, clean, processed, readings, 0, False)) < 0:
            raise self._refusal(count, np.size(clean), np.size(processed))
        return readings[:count]

    def _read_latest(self) -> tuple[np.void | None, NDArray[np.float64]]:
        row, values = np.empty(1, self.dtype), np.empty(VALUES)
        with self._resetting:
            return row[0] if read_latest(self.state, values, row) else None, values

    def _refusal(self, code: int, clean_length: int, processed_length: int) -> ValueError:
        if code == codes.FINISHED:
            return ValueError("This monitor has been finished. Call reset() to use it again.")
        if code == codes.OUTGROWN:
            return ValueError(
                f"The delay has grown to {self._engine.walk.course.onward:.1f} s, which is more than this monitor can "
                "hold. Give a larger max_delay, or push the stream that is behind sooner."
            )
        if code == codes.TOO_FAR_AHEAD:
            lead = self._engine.lead(clean_length, processed_length)
            ahead, behind = ("clean", "processed") if lead > 0 else ("processed", "clean")
            return ValueError(
                f"This push would put {ahead} {abs(lead):.2f} s ahead of {behind}, and a monitor holds "
                f"{self._engine.longest_wait:g} s. Push {behind} first, and check the sample rates."
            )
        return ValueError("This monitor's state has been overwritten. Call reset().")
