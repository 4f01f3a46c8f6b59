"""The demo's captions, and its closing comparison of the stages."""

import math
from itertools import pairwise

from streamndr.live.demo.stages import STAGES, Stage, stage_at
from streamndr.live.updates import RunSetup, Update
from streamndr.readings import TRUE, UNTREATED, SpeechMeans
from streamndr.report.text import columns, figure, indented

WINDOW_SECONDS = 1.5
"""For this long after a stage begins, the readings still cover some of the stage before it."""


class Story:
    """Narrates a run of the demo."""

    def __init__(self, setup: RunSetup) -> None:
        self._is_estimated = setup.settings.reference == "noisy"
        truths = [field for field in setup.dtype.names or () if field.startswith(TRUE)]
        self._names = [*setup.settings.names, *truths]
        self._means = {stage: SpeechMeans(self._names) for stage in STAGES}
        self._untreated = SpeechMeans(UNTREATED + name for name in setup.settings.names)
        self._stage: Stage | None = None

    def follow(self, update: Update) -> str | None:
        """Return a caption when a stage begins."""
        readings, times = update.readings, update.readings["time"]
        self._untreated.add(readings)
        spans = pairwise([*(stage.begins for stage in STAGES), math.inf])
        for means, (begins, ends) in zip(self._means.values(), spans, strict=True):
            if len(part := readings[(begins + WINDOW_SECONDS < times) & (times < ends)]):
                means.add(part)
        previous, self._stage = self._stage, stage_at(update.seconds)
        if self._stage == previous:
            return None
        caption = self._stage.of_estimate if self._is_estimated else self._stage.caption
        return f"{self._stage.name.capitalize()}. {caption}"

    def ending(self) -> list[str]:
        """Return lines that compare the stages that were reached."""
        means = {} if self._is_estimated else {"no filter": self._untreated}
        means |= {stage.name: its for stage, its in self._means.items()}
        values = {name: list(its.values().values()) for name, its in means.items()}
        rows = [[name, *map(figure, row)] for name, row in values.items() if not all(map(math.isnan, row))]
        table = ["", "By the filter's strength:", *indented(columns([["", *self._names], *rows]))] if rows else []
        own = "input.wav output.wav --reference noisy" if self._is_estimated else "clean.wav enhanced.wav"
        return [*table, "", f"Try your own: streamndr watch {own}"]
