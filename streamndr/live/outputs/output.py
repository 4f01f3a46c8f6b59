"""What every output of a run is: something that reads each update, and is told how the run ended."""

from collections.abc import Callable
from typing import NamedTuple, Protocol

from streamndr.live.updates import Update
from streamndr.scores import Scores


class Ending(NamedTuple):
    """How a run ended."""

    error: str | None
    """What ended it, if a source or an output failed."""
    failures: list[str]
    """Sentences that say why the audio did not pass."""
    summary: Scores
    seconds: float


class Output(Protocol):
    """The meter, the lines, the log, the recording, the clips or the metrics."""

    def follow(self, update: Update) -> None:
        """Take the next step. To end the run, raise OSError."""

    def close(self, ending: Ending) -> None:
        """Write whatever is waiting. This is called however the run ends."""


class Stopping:
    """A request to end the run, from a key or a signal. After it, no output waits for a slow reader or stays paused."""

    def __init__(self, stop_session: Callable[[], None]) -> None:
        self._stop_session = stop_session
        self.is_asked = False

    def ask(self) -> None:
        self.is_asked = True
        self._stop_session()
