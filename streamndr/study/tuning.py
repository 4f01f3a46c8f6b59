"""A tuning run: every speech file, in every noise at every SNR, through every system."""

import os
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from numbers import Real
from pathlib import Path
from typing import Any, TypedDict

from streamndr.audio.command import command_words
from streamndr.audio.enhancer import EnhancerLike, enhancer_name
from streamndr.audio.mixing import NOISE_SLOPES, NoiseSource
from streamndr.audio.mono_files import file_rate
from streamndr.options import HIGHEST_RATE, LOWEST_RATE, checked_number, checked_whole
from streamndr.saving import FilePath
from streamndr.study.pairs import CLASH_PREFIX, Pair
from streamndr.study.trial import Trial

_UNTREATED_SYSTEM = "untreated"
_LONGEST_TIMEOUT = 7 * 24 * 3600


class Tuning(TypedDict, total=False):
    """Each of the first four takes one value or a list."""

    enhancer: EnhancerLike | Iterable[EnhancerLike] | None
    command: str | Iterable[str] | None
    noise: FilePath | Iterable[FilePath] | None
    snr_db: float | Iterable[float] | None
    rate: int | None
    block_size: int | None
    timeout: float | None


_Condition = tuple[dict[str, str | float], str, float]
"""A mixture's columns, noise and SNR."""
_AS_MIXED: _Condition = ({}, "none", 0.0)


def is_tuning(given: Tuning) -> bool:
    """Tell whether anything is to be mixed or run, and refuse an option that would do nothing."""
    for option, needs in {"block_size": ["enhancer"], "timeout": ["command"], "rate": ["enhancer", "command"]}.items():
        if given.get(option) is not None and all(given.get(need) is None for need in needs):
            raise ValueError(f"--{option.replace('_', '-')} applies only with --{' or --'.join(needs)}.")
    return any(value is not None for value in given.values())


def trials(speech: Sequence[Pair], given: Tuning, reference: str) -> list[Pair]:
    """Return a pair for each combination, with the untreated ones first."""
    if len({pair.system for pair in speech if pair.processed}) > 1:
        raise ValueError("An enhancer or a command runs on one system's files. Name one folder of noisy speech.")
    is_mixed = any(pair.processed for pair in speech)
    if is_mixed and (given.get("noise") is not None or given.get("snr_db") is not None):
        raise ValueError("--noise and --snr mix clean speech, and these pairs are mixed already. Name clean alone.")
    # Where the speech is declared to be noisy, it needs no more noise.
    usual_noise = "none" if reference == "noisy" else "pink"
    systems = _systems(given)
    rate = systems[_UNTREATED_SYSTEM].rate
    conditions = [_AS_MIXED] if is_mixed else _conditions(given, usual_noise, rate or _rate(speech))
    return [
        replace(pair, system=system, carried=_joined(pair.carried, columns), trial=trial)
        for system, treatment in systems.items()
        for columns, noise, snr_db in conditions
        for trial in [replace(treatment, noise=noise, snr_db=snr_db)]
        for pair in speech
    ]


def _systems(given: Tuning) -> dict[str, Trial]:
    rate, block_size, timeout = given.get("rate"), given.get("block_size"), given.get("timeout")
    plain = Trial(
        rate=None if rate is None else checked_whole("rate", rate, LOWEST_RATE, HIGHEST_RATE, "Hz"),
        block_size=None if block_size is None else checked_whole("block_size", block_size, 1, 1 << 20, "samples"),
        timeout=None if timeout is None else checked_number("timeout", timeout, 0.1, _LONGEST_TIMEOUT, "s"),
    )
    systems = [(_UNTREATED_SYSTEM, plain)]
    systems += [(enhancer_name(one), replace(plain, enhancer=one)) for one in _listed(given.get("enhancer"))]
    for command in _listed(given.get("command")):
        command_words(command)
        systems.append((command, replace(plain, command=command)))
    _refuse_repeats("The system", [name for name, _ in systems])
    return dict(systems)


def _conditions(given: Tuning, usual_noise: str, rate: int) -> list[_Condition]:
    ratios = [checked_number("The SNR", snr_db, -100, 100, "dB") for snr_db in _listed(given.get("snr_db"))]
    noises = [os.fspath(noise) for noise in _listed(given.get("noise"))] or ["pink" if ratios else usual_noise]
    _refuse_repeats("The noise", noises)
    _refuse_repeats("The SNR", [f"{snr_db:g}" for snr_db in ratios])
    names = [Path(noise).name for noise in noises]
    conditions: list[_Condition] = []
    for noise, name in zip(noises, names if len(set(names)) == len(names) else noises, strict=True):
        if noise == "none":
            conditions.append(({"noise": name, "snr_db": ""}, noise, 0.0))
            continue
        # This refuses a bad file once, and not for every pair. Forked workers also find the noise ready.
        NoiseSource(noise, 0, rate)
        place = noise if noise in NOISE_SLOPES else str(Path(noise).absolute())
        for snr_db in ratios or [5.0]:
            conditions.append(({"noise": name, "snr_db": snr_db if snr_db % 1 else int(snr_db)}, place, snr_db))
    return conditions


def _rate(speech: Sequence[Pair]) -> int:
    """The rate that most of the speech is likely to have."""
    with suppress(OSError, ValueError):
        if (paths := speech[0].paths()) and paths[0].is_file():
            return file_rate(paths[0])
    return LOWEST_RATE


def _joined(carried: Mapping[str, str | float], columns: dict[str, str | float]) -> dict[str, str | float]:
    own = {CLASH_PREFIX + title if title.casefold() in columns else title: cell for title, cell in carried.items()}
    return own | columns


def _listed(value: Any) -> list[Any]:
    if value is None:
        return []
    return [value] if isinstance(value, str | os.PathLike | Real) or callable(value) else list(value)


def _refuse_repeats(what: str, names: Iterable[str]) -> None:
    for name, count in Counter(names).items():
        if count > 1:
            raise ValueError(f"{what} {name} is named {count} times. Its rows could not be told apart.")
