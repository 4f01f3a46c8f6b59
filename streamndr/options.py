"""The options that `Monitor`, `score` and `trace` share, and their limits."""

import math
import os
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from importlib.util import find_spec
from numbers import Real
from typing import Any, Literal, TypedDict, cast

from streamndr import catalogue
from streamndr.model import Model, load_model

LOWEST_RATE, HIGHEST_RATE = 8_000, 384_000
LONGEST_WINDOW = 4_096
LONGEST_DELAY = 60.0
LONGEST_MISSING = 1.0
"""Seconds of clean that processed may lack. More suggests an enhancer that crashed."""
_PAPER = {"k_frames": 192, "l_frames": 192, "snr_u_db": 4.0}


class Options(TypedDict, total=False):
    measures: str | Iterable[str]
    """Names from the catalogue, or "all" for all that apply. Default: ndr and c_short."""
    delay: float | Literal["auto"]
    """Seconds by which processed lags clean. The default, "auto", finds the delay and follows it."""
    max_delay: float
    """How far "auto" looks each way. Default: 10 s."""
    gain_db: float | Literal["auto"]
    """A known gain to apply to processed first. The default, "auto", undoes what is plainly a volume setting."""
    reference: Literal["clean", "noisy"]
    """What the first signal is: the clean speech, which is the default, or the noisy input of an enhancer."""
    k_frames: int
    """The frames that NDR averages. Default: 192."""
    l_frames: int
    """The frames in every other measure's window. Default: 192."""
    snr_u_db: float
    """The ratio above which NDR sees no loss. Default: 4."""
    model: Model | str | os.PathLike[str] | None
    """A fitted model, its file or a built-in's name. It adds the value `predicted`."""


@dataclass(frozen=True)
class Settings:
    """Options that have been checked, with every default filled in."""

    measures: tuple[str, ...]
    delay: float | None
    """None stands for "auto"."""
    max_delay: float
    gain_db: float
    """The gain that was given, or else 0."""
    finds_gain: bool
    reference: str
    k_frames: int
    l_frames: int
    snr_u_db: float
    model: Model | None

    @property
    def names(self) -> tuple[str, ...]:
        """The values that scores and readings hold."""
        return (*self.measures, catalogue.PREDICTED.name) if self.model else self.measures


def resolve(options: Options, *, streaming: bool) -> Settings:
    """Check the options. With `streaming`, every measure must have a running value."""
    given: dict[str, Any] = {name: value for name, value in options.items() if value is not None}
    if unknown := options.keys() - Options.__optional_keys__:
        raise TypeError(f"Unknown option {min(unknown)!r}. Choose from {', '.join(Options.__annotations__)}.")
    if (reference := given.get("reference", "clean")) not in ("clean", "noisy"):
        raise ValueError(f'reference must be "clean" or "noisy", not {reference!r}.')
    select = partial(catalogue.select, streaming=streaming, reference=reference)
    measures = select(given.get("measures", catalogue.DEFAULT_MEASURES[reference]))
    model = load_model(given["model"]) if "model" in given else None
    if model:
        model = model.for_scoring(streaming=streaming)
        measures = select(measures + model.measures)
        given |= _set_by(model, given)
    for measure in map(catalogue.describe, measures):
        if measure.extra and not find_spec(measure.extra):
            raise ImportError(
                f"{measure.name} needs the {measure.extra} package, which is not installed. "
                f"Run: pip install {measure.extra}"
            )
    given = _PAPER | {"max_delay": 10.0, "delay": "auto", "gain_db": "auto"} | given
    gain_db = _number_or_auto("gain_db", given["gain_db"], 100, "dB")
    return Settings(
        measures=measures,
        delay=_number_or_auto("delay", given["delay"], LONGEST_DELAY, "s"),
        max_delay=checked_number("max_delay", given["max_delay"], 0, LONGEST_DELAY, "s"),
        gain_db=gain_db or 0.0,
        # A model sees its measures as its fit did, and noise in a reference hides a volume setting.
        finds_gain=gain_db is None and (model is None or model.finds_gain) and reference == "clean",
        reference=reference,
        k_frames=checked_whole("k_frames", given["k_frames"], 1, LONGEST_WINDOW, "frames"),
        l_frames=checked_whole("l_frames", given["l_frames"], 1, LONGEST_WINDOW, "frames"),
        snr_u_db=checked_number("snr_u_db", given["snr_u_db"], 0.01, 100, "dB"),
        model=model,
    )


def resolve_rates(sample_rate: Any) -> tuple[int, int]:
    """Check one rate or a (clean, processed) pair of rates, and return the pair."""
    pair = sample_rate if isinstance(sample_rate, tuple | list) else (sample_rate, sample_rate)
    if len(pair) != 2:
        raise ValueError(f"sample_rate must be one rate or a (clean, processed) pair, not {sample_rate!r}.")
    clean, processed = (checked_whole("sample_rate", rate, LOWEST_RATE, HIGHEST_RATE, "Hz") for rate in pair)
    return clean, processed


def _set_by(model: Model, given: dict[str, Any]) -> dict[str, Any]:
    fitted = {name: getattr(model, name) for name in _PAPER if getattr(model, name) is not None}
    for name, value in fitted.items():
        if given.get(name, value) != value:
            raise ValueError(f"The model was fitted with {name}={value:g}, not {given[name]}. Leave {name} out.")
    return fitted


def _number_or_auto(name: str, value: Any, largest: float, unit: str) -> float | None:
    if not isinstance(value, str):
        return checked_number(name, value, -largest, largest, unit)
    if value != "auto":
        raise ValueError(f'{name} must be "auto" or a number, in {unit}, not {value!r}.')
    return None


def checked_number(name: str, value: Any, lowest: float, highest: float, unit: str) -> float:
    if isinstance(value, bool) or not isinstance(value, int | float | Real):
        raise TypeError(f"{name} must be a number, not {value!r}.")
    if not lowest <= (number := cast("float", value)) <= highest:
        raise ValueError(f"{name} must be from {lowest:g} to {highest:g} {unit}, not {value}.")
    return float(number)


def checked_whole(name: str, value: Any, lowest: int, highest: int, unit: str) -> int:
    number = checked_number(name, value, lowest, highest, unit)
    if number != math.floor(number):
        raise ValueError(f"{name} must be a whole number from {lowest} to {highest} {unit}, not {value}.")
    return int(number)
