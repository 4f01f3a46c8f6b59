"""The demo's speech, and an enhancer that someone keeps turning up."""

from typing import NamedTuple

from streamndr.audio.blocks import Samples
from streamndr.audio.wiener import WienerFilter

SNR_DB = 5


class Stage(NamedTuple):
    begins: float
    strength_db: float
    name: str
    caption: str
    of_estimate: str
    """The caption when NDR is estimated from the filter's input."""


STAGES = (
    Stage(
        0,
        -4,
        "gentle",
        "Some noise goes and the speech stays. NDR is 1 when none is removed.",
        "The estimate sees only the filter's input and output. Both are near 1.",
    ),
    Stage(
        7,
        2,
        "stronger",
        "More noise goes, but weak speech begins to go with it.",
        "Weak speech begins to go, and the estimate slips with the truth.",
    ),
    Stage(
        15,
        9,
        "too aggressive",
        "The noise is gone, but so is much of the speech: NDR falls.",
        "Much speech is gone, which shows without the clean signal.",
    ),
)


def stage_at(seconds: float) -> Stage:
    return next(stage for stage in reversed(STAGES) if seconds >= stage.begins)


class TighteningFilter:
    """A Wiener filter whose strength follows the stages."""

    def __init__(self, sample_rate: int) -> None:
        self._filter, self._rate, self._count = WienerFilter(sample_rate), sample_rate, 0

    def __call__(self, block: Samples) -> Samples:
        self._filter.strength_db = stage_at(self._count / self._rate).strength_db
        self._count += len(block)
        return self._filter(block)
