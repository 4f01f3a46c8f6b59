"""What else an enhancer rig can tell: the scores of the mixture, and the true NDR beside an estimate."""

import dataclasses
from collections.abc import Callable, Iterable

import numpy as np

from streamndr.audio.blocks import Block, Samples
from streamndr.catalogue import MEASURES
from streamndr.live.patient import PatientMonitor
from streamndr.options import Options
from streamndr.readings import TRUE, UNTREATED, Readings, SpeechMeans, joined
from streamndr.scores import Scores


class Companion:
    """A second monitor, whose values join the first one's readings with a prefix, as `untreated_ndr`."""

    def __init__(
        self, prefix: str, rates: tuple[int, int], options: Options, streams: Callable[[Block], tuple[Samples, Samples]]
    ) -> None:
        self._prefix, self._streams = prefix, streams
        self._patient = PatientMonitor(rates, options)
        self.fields = {prefix + name: name for name in self._patient.monitor.names}
        self.reset()

    def reset(self) -> None:
        self._patient.reset()
        self._unclaimed = np.full(1, np.nan, self._patient.monitor.dtype)
        self._unclaimed["time"] = 0
        self._means = SpeechMeans(self.fields)

    def push(self, block: Block) -> None:
        self._keep(self._patient.push(*self._streams(block), is_suspect=block.lost is not None))

    def finish(self) -> None:
        self._keep(self._patient.finish(trim=True))

    def fill_in(self, readings: Readings) -> None:
        """Give each reading the latest of this monitor's values at its time."""
        matches = np.searchsorted(self._unclaimed["time"], readings["time"], "right") - 1
        for field, name in self.fields.items():
            readings[field] = self._unclaimed[name][matches]
        self._unclaimed = self._unclaimed[matches[-1] :]
        self._means.add(readings)

    def summary(self) -> Scores:
        """Each measure's mean over the first monitor's speech. This one may be ready sooner."""
        monitor, means = self._patient.monitor, self._means.values()
        own = monitor.summary(speech_only=True)
        names = monitor.settings.measures
        values = {name: own[name] if MEASURES[name].in_pauses else means[self._prefix + name] for name in names}
        if model := monitor.settings.model:
            values["predicted"] = model.predict(values)
        return dataclasses.replace(own, _values=values)

    def _keep(self, parts: Iterable[Readings]) -> None:
        self._unclaimed = joined([self._unclaimed, *parts])


def companions(rates: tuple[int, int], options: Options) -> dict[str, Companion]:
    """Return an enhancer rig's further monitors, by their prefixes."""
    aligned: Options = {**options, "delay": 0, "gain_db": 0}
    found = {UNTREATED: Companion(UNTREATED, rates, aligned, lambda block: (block.clean, block.untreated))}
    if options.get("reference") == "noisy":
        truth: Options = {**options, "reference": "clean", "measures": ["ndr"], "model": None}
        found[TRUE] = Companion(TRUE, rates, truth, lambda block: (block.speech, block.processed))
    return found
