"""Every measure's name, range and needs. Importing this loads neither NumPy nor Numba."""

from collections.abc import Iterable
from dataclasses import dataclass


@dataclass(frozen=True)
class Measure:
    """One entry of the catalogue."""

    name: str
    label: str
    family: str | None
    """The class under `streamndr.measures` that computes it in the kernel."""
    worst: float = 0.0
    best: float = 1.0
    streaming: bool = True
    """It has a running value. Otherwise it scores whole signals only."""
    live: str | None = None
    """The streaming form of a whole-signal measure."""
    extra: str | None = None
    """The optional package that it needs. "all" leaves such a measure out."""


MEASURES = {
    measure.name: measure
    for measure in (
        Measure("ndr", "NDR", "ndr.Ndr"),
        Measure("c_short", "Cshort-time", "correlation.Correlation"),
        Measure("c_short_lp", "Cshort-time (12.5 Hz)", "correlation.LowPassedCorrelation"),
        Measure("c_time", "Ctime", "correlation.Correlation"),
        Measure("c_time_lp", "Ctime (12.5 Hz)", "correlation.LowPassedCorrelation"),
        Measure("esc", "ESC", "framewise.Esc"),
        Measure("snr", "SNR", "framewise.Snr"),
        Measure("ncm", "NCM", "correlation.LowPassedCorrelation"),
        Measure("msc", "MSC", "coherence.Coherence"),
        Measure("csii", "CSII", "coherence.Coherence", streaming=False, live="csii_live"),
        Measure("csii_live", "CSII (live)", "coherence.Coherence"),
        Measure("fwsnrseg", "fwSNRseg", "segmental.FwSnrSeg", worst=-10.0, best=35.0, streaming=False),
        Measure("snrloss", "SNRloss", "segmental.SnrLoss", worst=1.0, best=0.0, streaming=False),
        Measure("stoi", "STOI", "stoi.Stoi", streaming=False, live="stoi_live"),
        Measure("estoi", "ESTOI", "stoi.Stoi", streaming=False, live="estoi_live"),
        Measure("stoi_live", "STOI (live)", "stoi.LiveStoi"),
        Measure("estoi_live", "ESTOI (live)", "stoi.LiveStoi"),
        Measure("pesq", "PESQ", "pesq.Pesq", worst=1.0, best=4.55, streaming=False, extra="pesq"),
    )
}
DEFAULT_MEASURES = ("ndr", "c_short")

PREDICTED = Measure("predicted", "Words correct", None)
"""What a model adds to scores and readings."""


def describe(name: str) -> Measure:
    """Return the entry for a measure, or for a model's `predicted`."""
    return PREDICTED if name == PREDICTED.name else MEASURES[name]


def select(measures: str | Iterable[str], *, streaming: bool) -> tuple[str, ...]:
    """Check names, given as a list or as "a,b", and expand "all" to those that apply."""
    if isinstance(measures, str):
        measures = measures.split(",")
    if not isinstance(measures, Iterable):
        raise TypeError(f"measures must be names such as ['ndr', 'c_short'], not {measures!r}.")
    everything = [m.name for m in MEASURES.values() if not m.extra and (m.streaming or not streaming)]
    names: list[str] = []
    for given in measures:
        name = str(given).strip().lower()
        names += everything if name == "all" else [_checked(name, streaming)]
    if not names:
        raise ValueError(f"No measure was named. Choose from {', '.join(MEASURES)} or all.")
    return tuple(dict.fromkeys(names))


def _checked(name: str, streaming: bool) -> str:
    if name not in MEASURES:
        raise ValueError(f"Unknown measure {name!r}. Choose from {', '.join(MEASURES)} or all.")
    measure = MEASURES[name]
    if streaming and not measure.streaming:
        instead = f"Use {measure.live} here" if measure.live else "Leave it out here"
        raise ValueError(f"{name} scores whole signals only, and has no running value. {instead}.")
    return name
