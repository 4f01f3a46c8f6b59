"""Every measure's name, range and needs. Importing this loads neither NumPy nor Numba."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any


@dataclass(frozen=True)
class Measure:
    """One entry of the catalogue."""

    name: str
    label: str
    family: str | None = None
    """The class under `streamndr.measures` that computes it in the kernel."""
    worst: float = 0.0
    best: float = 1.0
    bounded: bool = True
    """Otherwise `worst` and `best` are only the ends of a display's scale, and values can lie far past them."""
    streaming: bool = True
    """It has a running value. Otherwise it scores whole signals only."""
    live: str | None = None
    """The streaming form of a whole-signal measure."""
    extra: str | None = None
    """The optional package that it needs. "all" leaves such a measure out."""
    unit: str = ""
    window: str = "l_frames"
    """The option that sets how many frames its running value covers."""
    band_field: str | None = None
    """The field of `Monitor.bands` that holds its value in each band."""
    grades: tuple[float, float] | None = None
    """The worst values that are good, and fair. None where that depends on the noise."""
    in_pauses: bool = False
    """It judges the pauses, so its limit applies there too."""
    reference: str = "clean"
    """What it compares processed with: "clean" speech, or the "noisy" input of an enhancer."""
    function: str | None = None
    """The function under `streamndr.measures` that gives its summary, from a `whole.WholePair`."""
    parts: tuple[str, ...] = ()
    """The kernel's measures that its function is derived from."""
    longest: float = math.inf
    """The seconds of signal that it takes at most."""
    least_speech: str | None = None
    """What it needs of clean, if too little is to be refused."""

    @property
    def higher_is_better(self) -> bool:
        return self.best > self.worst

    def share(self, value: float) -> float:
        """Return where a value lies on a display's scale, from 0 at the low end of the range to 1 at the high."""
        return (value - min(self.worst, self.best)) / abs(self.best - self.worst)

    def badness(self, values: Any) -> Any:
        """Return 0 at the best end of the scale and 1 at the worst, whichever way it runs, for a value or an array."""
        return (values - self.best) / (self.worst - self.best)


_LIKE_NDR: dict[str, Any] = {"window": "k_frames", "band_field": "q", "grades": (0.9, 0.7)}
_LIKE_STOI: dict[str, Any] = {"streaming": False, "least_speech": "0.4 s without silence"}
_LIKE_PESQ: dict[str, Any] = {"worst": 1.0, "streaming": False, "extra": "pesq", "longest": 30.0}
_QUALITY: dict[str, Any] = {"family": "quality.Quality", "streaming": False}

MEASURES = {
    measure.name: measure
    for measure in (
        Measure("ndr", "NDR", "ndr.Ndr", **_LIKE_NDR),
        Measure("c_short", "Cshort-time", "correlation.Correlation", band_field="r2"),
        Measure("lost", "Speech lost", "lost.Lost", worst=1.0, best=0.0, grades=(0.1, 0.2)),
        Measure(
            "noise_db", "Noise left", "noise.Noise", worst=0.0, best=-60.0, bounded=False, unit="dB", in_pauses=True
        ),
        Measure("c_short_lp", "Cshort-time (12.5 Hz)", "correlation.LowPassedCorrelation"),
        Measure("c_time", "Ctime", "correlation.Correlation"),
        Measure("c_time_lp", "Ctime (12.5 Hz)", "correlation.LowPassedCorrelation"),
        Measure("esc", "ESC", "framewise.Esc"),
        Measure("snr", "SNR", "framewise.Snr"),
        Measure("ncm", "NCM", "correlation.LowPassedCorrelation"),
        Measure("msc", "MSC", "coherence.Coherence"),
        Measure("csii", "CSII", "coherence.Coherence", streaming=False, live="csii_live"),
        Measure("csii_live", "CSII (live)", "coherence.Coherence"),
        Measure("fwsnrseg", "fwSNRseg", "segmental.FwSnrSeg", worst=-10.0, best=35.0, streaming=False, unit="dB"),
        Measure("snrloss", "SNRloss", "segmental.SnrLoss", worst=1.0, best=0.0, streaming=False),
        Measure("stoi", "STOI", "stoi.Stoi", **_LIKE_STOI, live="stoi_live"),
        Measure("estoi", "ESTOI", "stoi.Stoi", **_LIKE_STOI, live="estoi_live"),
        Measure("stoi_live", "STOI (live)", "stoi.LiveStoi"),
        Measure("estoi_live", "ESTOI (live)", "stoi.LiveStoi"),
        Measure("ndr_estimate", "NDR (estimate)", "estimate.NdrEstimate", **_LIKE_NDR, reference="noisy"),
        Measure("pesq", "PESQ (narrow-band)", function="pesq.narrow_band", **_LIKE_PESQ, best=4.55),
        Measure("pesq_wb", "PESQ (wide-band)", function="pesq.wide_band", **_LIKE_PESQ, best=4.64),
        Measure("si_sdr", "SI-SDR", "si_sdr.SiSdr", worst=-10.0, best=30.0, bounded=False, streaming=False, unit="dB"),
        Measure("segsnr", "segSNR", **_QUALITY, worst=-10.0, best=35.0, unit="dB"),
        Measure("llr", "LLR", **_QUALITY, function="quality.llr", worst=2.0, best=0.0),
        Measure("wss", "WSS", **_QUALITY, function="quality.wss", worst=100.0, best=0.0, bounded=False),
        Measure("csig", "CSIG", function="quality.csig", parts=("llr", "wss"), **_LIKE_PESQ, best=5.0),
        Measure("cbak", "CBAK", function="quality.cbak", parts=("segsnr", "wss"), **_LIKE_PESQ, best=5.0),
        Measure("covl", "COVL", function="quality.covl", parts=("llr", "wss"), **_LIKE_PESQ, best=5.0),
    )
}
DEFAULT_MEASURES = {"clean": ("ndr", "c_short"), "noisy": ("ndr_estimate",)}
"""For each kind of reference."""
COMMAND_MEASURES = DEFAULT_MEASURES | {"clean": ("ndr", "c_short", "lost", "noise_db")}
"""What the commands show unless they are told otherwise."""

LIMITED_FACTS = ("skipped", "inserted", "judged", "delay", "level_db")
"""The attributes of Scores that take limits, as measures do."""

PREDICTED = Measure("predicted", "Words correct")
"""What a model adds to scores and readings."""


def describe(name: str) -> Measure:
    """Return the entry for a measure, or for a model's `predicted`."""
    return PREDICTED if name == PREDICTED.name else MEASURES[name]


def in_kernel(measures: Iterable[str]) -> tuple[str, ...]:
    """Return what the kernel must compute for these measures: those that have a family, and their parts."""
    names = (name for given in measures for name in (given, *MEASURES[given].parts))
    return tuple(dict.fromkeys(name for name in names if MEASURES[name].family))


def select(measures: str | Iterable[str], *, streaming: bool, reference: str = "clean") -> tuple[str, ...]:
    """Check names, given as a list or as "a,b", and expand "all" to those that apply."""
    if isinstance(measures, str):
        measures = measures.split(",")
    if not isinstance(measures, Iterable):
        raise TypeError(f"measures must be names such as ['ndr', 'c_short'], not {measures!r}.")
    usable = (m for m in MEASURES.values() if m.reference == reference and not m.extra)
    everything = [m.name for m in usable if m.streaming or not streaming]
    names: list[str] = []
    for given in measures:
        name = str(given).strip().lower()
        names += everything if name == "all" else [_checked(name, streaming, reference)]
    if not names:
        raise ValueError(f"No measure was named. Choose from {', '.join(MEASURES)} or all.")
    return tuple(dict.fromkeys(names))


def _checked(name: str, streaming: bool, reference: str) -> str:
    if name not in MEASURES:
        raise ValueError(f"Unknown measure {name!r}. Choose from {', '.join(MEASURES)} or all.")
    measure = MEASURES[name]
    if measure.reference != reference:
        raise ValueError(
            f"{name} needs a {measure.reference} reference, and this one was given as {reference}. "
            f"Use {DEFAULT_MEASURES[reference][0]}, or give --reference {measure.reference}."
        )
    if streaming and not measure.streaming:
        instead = f"Use {measure.live} here" if measure.live else "Leave it out here"
        raise ValueError(f"{name} scores whole signals only, and has no running value. {instead}.")
    return name
