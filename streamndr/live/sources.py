"""Which source a run's arguments describe."""

import dataclasses
import numbers
from collections.abc import Callable
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any, TypedDict

from streamndr.audio.blocks import Feed, Source
from streamndr.audio.devices.finding import find_device
from streamndr.audio.enhancer import load_enhancer
from streamndr.audio.file_feeds import FileFeed, Raw, open_feeds
from streamndr.audio.files import open_audio
from streamndr.audio.mixing import Level, Mixer, MonoFile, Noise
from streamndr.audio.paths import STANDARD_INPUT, comparison_title, is_pipe, name_of
from streamndr.audio.raw_formats import RAW_FORMATS
from streamndr.live import pairing
from streamndr.live.rigs.enhancer_rig import EnhancerRig
from streamndr.options import HIGHEST_RATE, LOWEST_RATE, Settings, checked_number, checked_whole
from streamndr.saving import FilePath

_WHOLE_NUMBERS = {
    "rate": (LOWEST_RATE, HIGHEST_RATE, "Hz"),
    "block_size": (1, 1 << 20, "samples"),
    "channel": (0, 1023, "(counting from 0)"),
}


class Inputs(TypedDict, total=False):
    """Where the audio comes from, beside the names of files. Channels count from 0."""

    device: str | int | None
    """An input device: its number, its name or part of it."""
    channels: tuple[int, int] | None
    """The clean and the processed channel of a device or of one file. (0, 1) by default."""
    channel: int | None
    """Where an input holds one stream, its channel. By default a file's average, and a device's first."""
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


@dataclass(frozen=True)
class _Request:
    paths: list[FilePath]
    inputs: Inputs
    settings: Settings
    resources: ExitStack

    def expect(self, kind: str, path_count: int, *allowed: str) -> None:
        """Refuse what this kind of source would otherwise ignore."""
        if len(self.paths) != path_count:
            raise ValueError(f"With {kind}, name {'one file of clean speech' if path_count else 'no file'}.")
        if unused := [name for name in self.inputs if name not in allowed]:
            raise ValueError(f"--{unused[0].replace('_', '-')} does not apply to {kind}. Leave it out.")

    def open_feeds(self, raw_channels: int) -> list[Feed]:
        raw, rate = self.inputs.get("raw"), self.inputs.get("rate")
        if raw and not rate:
            raise ValueError("Raw PCM does not tell its rate. Give --rate too.")
        if rate and not raw:
            raise ValueError("A header gives its own rate. Leave --rate out, or give --raw for raw PCM.")
        return open_feeds(self.paths, Raw(raw, rate, raw_channels) if raw and rate else None, self.resources)

    def open_device(self, picked: tuple[int, ...]) -> Feed:
        from streamndr.audio.devices.streams import DeviceFeed

        device = find_device(str(self.inputs["device"]), "input")
        return self.resources.enter_context(closing(DeviceFeed(device, self.inputs.get("rate"), picked)))

    def mixer(self, rate: int, level: Level | None) -> Mixer:
        snr_db = self.inputs.get("snr_db")
        return Mixer(Noise(self.inputs.get("noise") or "pink", 5 if snr_db is None else snr_db, rate), rate, level)


def open_source(
    paths: list[FilePath], inputs: Inputs, settings: Settings, resources: ExitStack, *, measure_gain: bool
) -> Source:
    """Open a source that `resources` will close. No audio flows yet, except to measure a gain."""
    given: Any = {name: value for name, value in inputs.items() if value is not None and value is not False}
    _check_values(given)
    request = _Request(paths, given, settings, resources)
    if "play" in given:
        return _black_box(request, measure_gain)
    if "enhancer" in given:
        return _enhancer_rig(request)
    if "device" in given:
        return _device(request)
    if not paths:
        raise ValueError("Nothing to watch. Name two files, one stereo file, - for standard input, or a --device.")
    return _one_file(request) if len(paths) == 1 else _two_files(request)


def _two_files(request: _Request) -> Source:
    request.expect("two files", 2, "channel", "raw", "rate")
    clean, processed = request.open_feeds(raw_channels=1)
    blocks = partial(pairing.from_feeds, (clean, processed), request.inputs.get("channel"))
    is_live = any(map(is_pipe, request.paths))
    title = comparison_title(clean.name, processed.name)
    return Source(title, (clean.rate, processed.rate), blocks, is_live)


def _one_file(request: _Request) -> Source:
    request.expect("one stereo input", 1, "channels", "raw", "rate")
    [feed] = request.open_feeds(raw_channels=2)
    channels = request.inputs.get("channels")
    has = f"{feed.name} has {feed.channels} channels"
    if feed.channels == 1:
        raise ValueError(f"{feed.name} is mono. Name the processed file too, or give stereo with clean on the left.")
    if channels is None and feed.channels > 2:
        raise ValueError(f"{has}. Say which are clean and processed, as in --channels 1,2.")
    if channels and max(channels) >= feed.channels:
        raise ValueError(f"{has}, and this needs {max(channels) + 1}.")
    blocks = partial(pairing.from_channels, feed, channels or (0, 1))
    return Source(Path(feed.name).name, (feed.rate, feed.rate), blocks, is_pipe(request.paths[0]))


def _device(request: _Request) -> Source:
    request.expect("a device alone", 0, "device", "channels", "rate")
    clean, processed = request.inputs.get("channels") or (0, 1)
    feed = request.open_device((clean, processed))
    title = f"{feed.name}, channel {processed + 1} against {clean + 1}, at {feed.rate} Hz"
    return Source(title, (feed.rate, feed.rate), partial(pairing.from_channels, feed, (0, 1)), is_live=True)


def _enhancer_rig(request: _Request) -> Source:
    inputs, paths = request.inputs, request.paths
    common = ("enhancer", "block_size", "noise", "snr_db", "channel", "rate")
    channel, level = None, None
    if "device" in inputs:
        request.expect("an enhancer on a microphone", 0, *common, "device")
        feed = request.open_device((inputs.get("channel") or 0,))
    elif paths and ("raw" in inputs or paths[0] == STANDARD_INPUT or is_pipe(paths[0])):
        request.expect("an enhancer on a pipe or raw PCM", 1, *common, "raw")
        [feed], channel = request.open_feeds(raw_channels=1), inputs.get("channel")
    else:
        request.expect("an enhancer", 1, *common, "loop")
        with open_audio(paths[0]) as sound:
            speech = MonoFile(paths[0], inputs.get("rate") or sound.samplerate, inputs.get("channel"))
        level = speech.level()
        blocks = request.resources.enter_context(closing(speech.blocks(loop="loop" in inputs)))
        feed = FileFeed(name_of(paths[0]), speech.rate, 1, (block[:, None] for block in blocks))
    enhancer = load_enhancer(inputs["enhancer"] or "", feed.rate)
    rig = EnhancerRig(feed, channel, request.mixer(feed.rate, level), enhancer, inputs.get("block_size"))
    return rig.source(is_live=not isinstance(feed, FileFeed))


def _black_box(request: _Request, measure_gain: bool) -> Source:
    from streamndr.live.rigs.black_box import BlackBox

    inputs = request.inputs
    request.expect("--play", 1, "play", "device", "noise", "snr_db", "channel", "rate", "loop")
    if "device" not in inputs:
        raise ValueError("--play needs --device too: the input on which the sound comes back.")
    output, returning = find_device(str(inputs["play"]), "output"), find_device(str(inputs["device"]), "input")
    box = BlackBox(output, returning, inputs.get("channel") or 0, inputs.get("rate"))
    speech = MonoFile(request.paths[0], box.rate or output.rate)
    level = speech.level()
    mixer = request.mixer(speech.rate, level)
    gain_db = box.measure_gain(speech, level, mixer, request.settings) if measure_gain else None
    source = box.open(map(mixer.mix, speech.blocks(loop="loop" in inputs)), request.resources)
    return dataclasses.replace(source, title=f"{source.title} with {mixer.noise.description}", gain_db=gain_db)


def _check_values(inputs: dict[str, Any]) -> None:
    for name, limits in _WHOLE_NUMBERS.items():
        if name in inputs:
            inputs[name] = checked_whole(name, inputs[name], *limits)
    channels = inputs.get("channels", (0, 1))
    if len(channels) != 2 or not all(isinstance(n, numbers.Integral) and int(n) >= 0 for n in channels):
        raise ValueError(f"channels must be the clean and the processed one, such as (0, 1), not {channels!r}.")
    if channels[0] == channels[1]:
        raise ValueError("Clean and processed must be on two different channels.")
    checked_number("The SNR", inputs.get("snr_db", 0), -100, 100, "dB")
    if inputs.get("raw", "s16le") not in RAW_FORMATS:
        raise ValueError(f"Unknown raw format {inputs['raw']!r}. Choose from {', '.join(RAW_FORMATS)}.")
