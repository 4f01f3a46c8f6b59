"""What a measure is given if it is a Python function of a whole pair, once the kernel has been over it."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from importlib import import_module
from typing import Any, Protocol

from streamndr.catalogue import MEASURES
from streamndr.measures.family import Family


class GivenSignal(Protocol):
    @property
    def name(self) -> str: ...
    @property
    def rate(self) -> int: ...
    def blocks(self) -> Iterator[Any]: ...


@dataclass(frozen=True)
class WholePair:
    signals: Sequence[GivenSignal]
    """Clean and processed as they were given: neither aligned nor resampled."""
    seconds: Sequence[float]
    """How much of each is to be judged, from its start."""
    families: dict[type[Family], Any]
    """Each family of the kernel, as the signals left it."""
    values: dict[str, float]
    """The summaries that are known so far."""
    steady_delay: float | None
    """The delay, if it never changed and processed lacks none of the speech."""

    def __getitem__(self, name: str) -> float:
        """Return a measure's summary. A function runs once, however many measures are derived from it."""
        if name not in self.values:
            function: Callable[[WholePair], float] = find(str(MEASURES[name].function))
            self.values[name] = function(self)
        return self.values[name]


def find(path: str) -> Any:
    """Import what the catalogue names as "module.name"."""
    module, name = path.split(".")
    return getattr(import_module(f"streamndr.measures.{module}"), name)
