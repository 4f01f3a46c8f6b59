"""`watch`: any source through a monitor and its alarms, as an iterator of readings."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack
from typing import Any, Self, Unpack

import numpy as np

from streamndr.audio.blocks import TICK, Block
from streamndr.live.alarms import Alarm
from streamndr.live.channels import Channels, Scored
from streamndr.live.controls import Controls
from streamndr.live.flow import Flow
from streamndr.live.inputs import Inputs
from streamndr.live.sources import open_source
from streamndr.live.updates import RunSetup, Update
from streamndr.live.verdict import as_limits, failures, with_limited_measures
from streamndr.options import LONGEST_MISSING, Options, checked_number, resolve
from streamndr.readings import UNTREATED
from streamndr.report.limits import HOLD_SECONDS, Limit
from streamndr.saving import FilePath
from streamndr.scores import Scores


class Arguments(Inputs, Options, total=False):
    """The keywords of `watch`: where the audio comes from, and the monitor's options."""


class Session(Controls):
    """A run of `watch`. Iterate over it for one reading after another, or over `updates()` for arrays and events."""

    def __init__(
        self,
        paths: list[FilePath],
        arguments: Arguments,
        *,
        duration: float | None,
        paced: bool,
        trim: bool,
        limits: Sequence[Limit] = (),
        hold: float = HOLD_SECONDS,
    ) -> None:
        if duration is not None and not duration > 0:
            raise ValueError(f"The duration must be more than 0 seconds, not {duration}.")
        hold, limits = checked_number("hold", hold, 0, 1e9, "s"), tuple(dict.fromkeys(limits))
        given: dict[str, Any] = dict(arguments)
        inputs: Any = {name: given.pop(name) for name in Inputs.__annotations__ if name in given}
        options = with_limited_measures(given, limits)
        settings = resolve(options, streaming=True)
        has_gain = options.get("gain_db") not in (None, "auto")
        with ExitStack() as resources:
            source = open_source(paths, inputs, settings, resources, measure_gain=not has_gain, trim=trim)
            if source.gain_db is not None and not has_gain:
                options["gain_db"] = source.gain_db
            channels = Channels(source, options, limits, hold)
            self._resources = resources.pop_all()
        super().__init__(source, Flow(source, duration, paced=paced), channels)
        self.monitor, self.dtype = channels.first.monitor, channels.first.dtype
        self.setup = RunSetup.of(source, self.dtype, self.monitor.settings, limits, hold)
        self.reading_count = 0
        self._trim, self._begun = trim, False
        self._rows = (reading for update in self.updates() for reading in update.readings)

    @property
    def dropouts(self) -> int:
        """How often audio was lost. A device may flag a dropout and not tell its length."""
        return self._flow.dropouts

    @property
    def lost_seconds(self) -> float:
        return self._flow.lost_seconds

    @property
    def alarms(self) -> list[Alarm]:
        """Every alarm so far, in the order in which they began. One that is still on has not `ended`."""
        everyone = (channel.alarms for channel in self._channels.each.values())
        return sorted((alarm for its in everyone for alarm in (*its.past, *its.sounding)), key=lambda a: a.began)

    @property
    def passed(self) -> bool:
        return not self.failures()

    def failures(self) -> list[str]:
        """Return a sentence for each reason why the run, as far as it has come, does not meet its limits."""
        return failures(self.setup.limits, self.alarms, self.summary())

    def summary(self) -> Scores:
        """Each measure's mean over the speech so far."""
        return self._channels.summary()

    def untreated_summary(self) -> Scores | None:
        """The means over the same readings for what an enhancer was given, or None if there is no enhancer."""
        return self.companion_summaries().get(UNTREATED)

    def companion_summaries(self) -> dict[str, Scores]:
        """The means of an enhancer rig's further fields, by their prefix."""
        return {prefix: companion.summary() for prefix, companion in self._channels.first.companions.items()}

    def updates(self, step: float | None = None) -> Iterator[Update]:
        """Run the source to its end, at most `step` seconds at a time."""
        if self._begun:
            raise ValueError("This session has run or is closed. Call watch again for another.")
        self._begun = True
        failure = None
        with self._resources:
            try:
                yield from self._steps(step)
            except (ValueError, TypeError, OSError) as error:
                failure = error  # It is raised once the readings up to it are out.
            self._flow.end_stall()
            last = self._channels.finish(trim=self._trim or self._is_cut or failure is not None)
            last.events.extend(self.end_alarms())
            yield self._update(*self._channels.split(Block()), last)
        if failure:
            raise failure
        if not self._trim and not self._is_cut and (missing := self._channels.missing()) > LONGEST_MISSING:
            raise ValueError(
                f"The processed audio ended at {self.seconds - missing:.1f} s, over {LONGEST_MISSING:g} s before "
                "the clean audio. If that is expected, give --trim."
            )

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

    @property
    def _is_cut(self) -> bool:
        """The end is the user's choice, so nothing that follows it is missing."""
        return (self._stopped or self._flow.has_cut) and not self._flow.has_processed_ended

    def _steps(self, step: float | None) -> Iterator[Update]:
        channels = self._channels
        for block in self._flow.blocks(step, channels.lead):
            whole, parts = channels.split(block)
            yield self._update(whole, parts, channels.push(parts))
            self._apply_controls()
            if self._stopped or (block.is_tail and self._has_outrun(block)):
                break

    def _has_outrun(self, tail: Block) -> bool:
        """Tell whether the longer stream has gone as far past the end of the other as can matter."""
        if not self._flow.has_processed_ended:
            return bool(len(tail.processed)) and max(self._channels.leads()) < -TICK
        # Processed may end early because it dropped something, which shows only in the clean that follows.
        longest_cut = 0 if self._flow.waited > LONGEST_MISSING else self.setup.settings.max_delay
        return self._channels.missing() > longest_cut + LONGEST_MISSING

    def _update(self, whole: Block, parts: Mapping[int, Block], scored: Scored) -> Update:
        flow, channels, rig = self._flow, self._channels, self.source.rig
        events, flow.events = [*flow.events, *scored.events], []
        self.reading_count += len(scored.readings)
        sounding = tuple(alarm for channel in channels.each.values() for alarm in channel.alarms.sounding)
        return Update(
            block=whole,
            channels=parts,
            readings=scored.readings,
            channel_readings=scored.channel_readings,
            events=tuple(sorted(events, key=lambda event: event.time)),
            seconds=flow.seconds,
            started=flow.started,
            gain_db=channels.gain_db(),
            gains={number: channel.monitor.gain_db for number, channel in channels.each.items()},
            bands=channels.bands(),
            sounding=sounding,
            alarm_count=len(sounding) + sum(len(channel.alarms.past) for channel in channels.each.values()),
            dropouts=flow.dropouts,
            lost_seconds=flow.lost_seconds,
            snr_db=rig.mixer.snr_db if rig else None,
            is_bypassed=bool(rig and rig.is_bypassed),
        )


def watch(
    clean: FilePath | None = None,
    processed: FilePath | None = None,
    *,
    duration: float | None = None,
    paced: bool = False,
    trim: bool = False,
    min: Mapping[str, float] | None = None,
    max: Mapping[str, float] | None = None,
    hold: float = HOLD_SECONDS,
    **arguments: Unpack[Arguments],
) -> Session:
    """Monitor files, pipes, devices, a black box or an enhancer, and iterate over the readings.

        watch("clean.wav", "enhanced.wav")                      two files or FIFOs
        watch("both.wav"), watch("-")                           stereo, with clean on the left
        watch(device="USB", channels=(0, 1))                    two channels of an input
        watch(device=("Mic", "Virtual"), reference="noisy")     two inputs, each on its own clock
        watch("clean.wav", play="Speaker", device="Mic")        a black box between two devices
        watch("clean.wav", enhancer=denoise, snr_db=0)          a function, on a file or on a `device`

    `min` and `max` are limits, such as {"ndr": 0.7}, which raise an alarm when broken for `hold` seconds.
    `duration` ends the run after that many seconds of audio, `paced` reads files at their real speed, and
    `trim` accepts a processed stream that ends early. `streamndr.live.inputs.Inputs` describes the source's
    keywords, and the rest are those of `Monitor`. A source that fails raises OSError or ValueError.
    """
    paths = [path for path in (clean, processed) if path is not None]
    return Session(paths, arguments, duration=duration, paced=paced, trim=trim, limits=as_limits(min, max), hold=hold)
