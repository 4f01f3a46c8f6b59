"""A real-time monitor of speech intelligibility, after Gómez, Schwerin and Paliwal (2012)."""

from importlib import import_module
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from streamndr.live.session import watch as watch
    from streamndr.model import Model as Model
    from streamndr.model import load_model as load_model
    from streamndr.monitor import Monitor as Monitor
    from streamndr.offline.many import score_many as score_many
    from streamndr.offline.scoring import score as score
    from streamndr.offline.scoring import stoi as stoi
    from streamndr.offline.scoring import trace as trace
    from streamndr.report.plots.score import plot as plot
    from streamndr.scores import Scores as Scores
    from streamndr.study.comparison import compare as compare
    from streamndr.study.corpus import batch as batch
    from streamndr.study.fitting import fit as fit

# Names load on first use, so that `streamndr --help` does not wait for Numba.
_HOMES = {
    "Model": "model",
    "load_model": "model",
    "Monitor": "monitor",
    "Scores": "scores",
    "score": "offline.scoring",
    "score_many": "offline.many",
    "plot": "report.plots.score",
    "compare": "study.comparison",
    "stoi": "offline.scoring",
    "trace": "offline.scoring",
    "watch": "live.session",
    "batch": "study.corpus",
    "fit": "study.fitting",
}
__all__ = list(_HOMES)


def __getattr__(name: str) -> object:
    if name not in _HOMES:
        raise AttributeError(f"module 'streamndr' has no attribute {name!r}")
    value = globals()[name] = getattr(import_module(f"streamndr.{_HOMES[name]}"), name)
    return value


def __dir__() -> list[str]:
    return sorted({*globals(), *_HOMES})
