"""`watch`: any source through a monitor, as an iterator of readings."""

import math
import time
from collections.abc import Iterator
from contextlib import ExitStack
from typing import Any, NamedTuple, Self, Unpack

import numpy as np
from numpy.typing import NDArray

from streamndr.audio.blocks import TICK, Block
from streamndr.live.rigs.untreated import Untreated
from streamndr.live.sources import Inputs, open_source
from streamndr.monitor import Monitor
from streamndr.options import LONGEST_MISSING, Options, resolve
from streamndr.saving import FilePath
from streamndr.scores import Scores

FILE_STEP = 8.0
LIVE_STEP = 0.25
"""Seconds of audio per push, at most. A loss is placed no more finely than this."""

_CLEAN, _PROCESSED = range(2)


class Arguments(Inputs, Options, total=False):
    """The keywords of `watch`: where the audio comes from, and the monitor's options."""


class Update(NamedTuple):
    """One step of a run: the audio that came, and the readings that it completed. Both may be empty."""

    block: Block
    readings: NDArray[Any]


class Session:
    """A run of `watch`. Iterate over it for one reading after another, or over `updates()` for arrays."""

    def __init__(
        self, paths: list[FilePath], arguments: Arguments, *, duration: float | None, paced: bool, trim: bool
    ) -> None:
        if duration is not None and not duration > 0:
            raise ValueError(f"The duration must be more than 0 seconds, not {duration}.")
        given: dict[str, Any] = dict(arguments)
        inputs: Any = {name: given.pop(name) for name in Inputs.__annotations__ if name in given}
        options: Any = given
        settings = resolve(options, streaming=True)
        with ExitStack() as resources:
            self.source = open_source(paths, inputs, settings, resources, measure_gain=options.get("gain_db") is None)
            if self.source.gain_db is not None:
                options["gain_db"] = self.source.gain_db
            self.monitor = Monitor(self.source.rates, **options)
            self._untreated = None
            if self.source.has_untreated:
                self._untreated = Untreated(self.monitor, self.source.rates[_CLEAN], options)
            self._resources = resources.pop_all()
        self.dtype = self._untreated.dtype if self._untreated else self.monitor.dtype
        self.lost_seconds = 0.0
        self.dropouts = 0
        """How often audio was lost. A device may flag a dropout and not tell its length."""
        self._duration, self._trim = duration or math.inf, trim
        self._paced = paced and not self.source.is_live
        self._counts = [0, 0]
        self._delay = settings.delay or 0.0
        self._last_loss = -math.inf
        self._stopped = self._begun = False
        self._rows = (reading for update in self.updates() for reading in update.readings)

    @property
    def seconds(self) -> float:
        """How much of the clean stream has come."""
        return self._counts[_CLEAN] / self.source.rates[_CLEAN]

    def updates(self, step: float | None = None) -> Iterator[Update]:
        """Run the source to its end, at most `step` seconds at a time."""
        if self._begun:
            raise ValueError("This session has run or is closed. Call watch again for another.")
        self._begun = True
        usual = TICK if self._paced else LIVE_STEP if self.source.is_live else FILE_STEP
        failure = None
        with self._resources:
            try:
                for block in self._blocks(min(usual, step or usual)):
                    yield Update(block, self._push(block))
            except (ValueError, TypeError, OSError) as error:
                failure = error  # It is raised once the readings up to it are out.
            if self._untreated:
                self._untreated.finish()
            yield Update(Block(), self._completed(self.monitor.finish()))
        if failure:
            raise failure

    def summary(self) -> Scores:
        """Each measure's mean over the speech so far."""
        return self.monitor.summary(speech_only=True)

    def untreated_summary(self) -> Scores | None:
        """The means over the same readings for what an enhancer was given, or None if there is no enhancer."""
        return self._untreated.summary() if self._untreated else None

    def stop(self) -> None:
        """End the iteration after its present step. Safe from another thread or a signal handler."""
        self._stopped = True

    def close(self) -> None:
        """Let go of the files and devices."""
        self._stopped = self._begun = True
        self._resources.close()

    def __iter__(self) -> Self:
        return self

    def __next__(self) -> np.void:
        reading: np.void = next(self._rows)
        return reading

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _blocks(self, step: float) -> Iterator[Block]:
        began = time.monotonic()
        for whole in self.source.blocks(step):
            block = self._within_duration(whole)
            if block.is_tail and self._has_outrun(block):
                return
            yield block
            if self._paced:
                time.sleep(max(began + self.seconds - time.monotonic(), 0))
            if self._stopped or not self._room(_CLEAN):
                return

    def _room(self, stream: int) -> int:
        """How many more samples of a stream the duration allows."""
        return max(round(min(self._duration, 1e9) * self.source.rates[stream]) - self._counts[stream], 0)

    def _within_duration(self, block: Block) -> Block:
        if len(block.clean) < self._room(_CLEAN):
            return block
        clean, processed = slice(self._room(_CLEAN)), slice(self._room(_PROCESSED))
        return block._replace(
            clean=block.clean[clean], processed=block.processed[processed], untreated=block.untreated[clean]
        )

    def _has_outrun(self, tail: Block) -> bool:
        """Tell whether the longer stream has passed the end of the other, allowing for the delay."""
        clean_end = self.seconds + len(tail.clean) / self.source.rates[_CLEAN]
        processed_end = self._counts[_PROCESSED] / self.source.rates[_PROCESSED] - self._delay
        if not len(tail.clean):
            return processed_end > clean_end + TICK
        if clean_end > processed_end + LONGEST_MISSING and not self._trim:
            raise ValueError(
                f"The processed audio ended at {max(processed_end, 0):.1f} s, over {LONGEST_MISSING:g} s before "
                "the clean audio. If that is expected, give --trim."
            )
        return clean_end > processed_end + LONGEST_MISSING

    def _push(self, block: Block) -> NDArray[Any]:
        # The loss may be anywhere in the block, so it is marked on both sides.
        self._mark_gap(block)
        readings = self.monitor.push(block.clean, block.processed)
        if self._untreated:
            self._untreated.push(block)
        self._mark_gap(block)
        if block.lost is not None:
            self.dropouts += self.seconds - self._last_loss > 1
            self.lost_seconds += block.lost
            self._last_loss = self.seconds
        self._counts[_CLEAN] += len(block.clean)
        self._counts[_PROCESSED] += len(block.processed)
        return self._completed(readings)

    def _mark_gap(self, block: Block) -> None:
        if block.lost is not None:
            self.monitor.mark_gap()
            if self._untreated:
                self._untreated.monitor.mark_gap()

    def _completed(self, readings: NDArray[Any]) -> NDArray[Any]:
        if len(readings):
            self._delay = float(readings["delay"][-1])
        return self._untreated.beside(readings) if self._untreated else readings


def watch(
    clean: FilePath | None = None,
    processed: FilePath | None = None,
    *,
    duration: float | None = None,
    paced: bool = False,
    trim: bool = False,
    **arguments: Unpack[Arguments],
) -> Session:
    """Monitor files, pipes, a device, a black box or an enhancer, and iterate over the readings.

        watch("clean.wav", "enhanced.wav")                      two files or FIFOs
        watch("both.wav"), watch("-")                           stereo, with clean on the left
        watch(device="USB", channels=(0, 1))                    two channels of an input
        watch("clean.wav", play="Speaker", device="Mic")        a black box between two devices
        watch("clean.wav", enhancer=denoise, snr_db=0)          a function, on a file or on a `device`

    `duration` ends the run after that many seconds of audio, `paced` reads files at their real speed, and
    `trim` accepts a processed stream that ends early. `streamndr.live.sources.Inputs` describes the source's
    keywords, and the rest are those of `Monitor`. A source that fails raises OSError or ValueError.
    """
    paths = [path for path in (clean, processed) if path is not None]
    return Session(paths, arguments, duration=duration, paced=paced, trim=trim)
