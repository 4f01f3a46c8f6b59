"""The keywords that say where a run's audio comes from."""

import numbers
from collections.abc import Callable, Sequence
from typing import Any, TypedDict

from streamndr.options import HIGHEST_RATE, LOWEST_RATE, checked_number, checked_whole
from streamndr.saving import FilePath

SNR_RANGE = -100, 100
_WHOLE_NUMBERS = {
    "rate": (LOWEST_RATE, HIGHEST_RATE, "Hz"),
    "block_size": (1, 1 << 20, "samples"),
    "channel": (0, 1023, "(counting from 0)"),
}


class Inputs(TypedDict, total=False):
    """Where the audio comes from, beside the names of files. Channels count from 0."""

    device: str | int | Sequence[str | int] | None
    """An input device: its number, its name or part of it. Or two, the clean and the processed one."""
    channels: tuple[int, int] | None
    """The clean and the processed channel of a device or of one file, (0, 1) by default, or of two devices, (0, 0)."""
    channel: int | None
    """Where an input holds one stream, its only channel to use. A rig takes a file's average, or a device's first."""
    rate: int | None
    """The rate of devices, of raw PCM or of an enhancer. By default a device's or a file's own."""
    raw: str | None
    """The files have no header, and this format, such as "s16le"."""
    play: str | int | None
    """The output device that leads into a black box, whose output `device` captures."""
    enhancer: str | Callable[..., Any] | None
    """A function, a class or "module:name", as `streamndr.audio.enhancer` describes."""
    block_size: int | None
    """Samples per call of the enhancer. 10 ms by default."""
    noise: FilePath | None
    """What a rig adds to the speech: "pink" (the default), "white", "none" or a file."""
    snr_db: float | None
    """5 by default."""
    loop: bool | None
    """A rig repeats its speech file until it is stopped."""


def checked(inputs: Inputs) -> dict[str, Any]:
    """Return the keywords that were given, with `device` as a list of names."""
    given: dict[str, Any] = {name: value for name, value in inputs.items() if value is not None and value is not False}
    for name, limits in _WHOLE_NUMBERS.items():
        if name in given:
            given[name] = checked_whole(name, given[name], *limits)
    if "device" in given:
        devices = given["device"] if isinstance(given["device"], list | tuple) else [given["device"]]
        if len(devices) not in (1, 2):
            raise ValueError(f"Give one --device with both streams, or two with one each, not {len(devices)}.")
        given["device"] = list(map(str, devices))
    channels = given.get("channels", (0, 1))
    if len(channels) != 2 or not all(isinstance(n, numbers.Integral) and int(n) >= 0 for n in channels):
        raise ValueError(f"channels must be the clean and the processed one, such as (0, 1), not {channels!r}.")
    if channels[0] == channels[1] and len(given.get("device", ())) != 2:
        raise ValueError("Clean and processed must be on two different channels.")
    if isinstance(given.get("enhancer"), list | tuple):
        raise ValueError("watch runs one enhancer at a time. batch compares several.")
    checked_number("The SNR", given.get("snr_db", 0), *SNR_RANGE, "dB")
    return given
