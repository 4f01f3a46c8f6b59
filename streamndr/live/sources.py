"""Which source a run's arguments describe."""

import dataclasses
from contextlib import ExitStack, closing
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any

from streamndr.audio.blocks import Feed
from streamndr.audio.devices.finding import Device, find_device
from streamndr.audio.enhancer import load_enhancer
from streamndr.audio.file_feeds import FileFeed, open_feeds
from streamndr.audio.mixing import Mixer, NoiseSource
from streamndr.audio.mono_files import Level, MonoFile, file_rate
from streamndr.audio.paths import STANDARD_INPUT, comparison_title, is_pipe, name_of
from streamndr.audio.raw_formats import describe_raw
from streamndr.audio.samples import channel_pairs
from streamndr.live import pairing
from streamndr.live.inputs import Inputs, checked
from streamndr.live.rigs.enhancer_rig import EnhancerRig
from streamndr.live.source import Source
from streamndr.options import Settings
from streamndr.saving import FilePath

if TYPE_CHECKING:
    from streamndr.audio.devices.streams import DeviceFeed


@dataclass(frozen=True)
class _Request:
    paths: list[FilePath]
    inputs: dict[str, Any]
    settings: Settings
    resources: ExitStack
    trim: bool

    def expect(self, kind: str, path_count: int, *allowed: str) -> None:
        """Refuse what this kind of source would otherwise ignore."""
        if len(self.paths) != path_count:
            raise ValueError(f"With {kind}, name {'one file of clean speech' if path_count else 'no file'}.")
        if unused := [name for name in self.inputs if name not in allowed]:
            raise ValueError(f"--{unused[0].replace('_', '-')} does not apply to {kind}. Leave it out.")

    def open_feeds(self, raw_channels: int) -> list[Feed]:
        raw, rate = self.inputs.get("raw"), self.inputs.get("rate")
        if rate and not raw:
            raise ValueError("A header gives its own rate. Leave --rate out, or give --raw for raw PCM.")
        return open_feeds(self.paths, describe_raw(raw, rate, raw_channels), self.resources, trim=self.trim)

    def only_device(self) -> Device:
        if len(names := self.inputs["device"]) > 1:
            raise ValueError("A rig takes one --device. Two are for a reference and its processed stream.")
        return find_device(names[0], "input")

    def open_device(self, device: Device, picked: tuple[int, ...]) -> "DeviceFeed":
        from streamndr.audio.devices.streams import DeviceFeed

        return self.resources.enter_context(closing(DeviceFeed(device, self.inputs.get("rate"), picked)))

    def mixer(self, rate: int, level: Level | None) -> Mixer:
        return Mixer(NoiseSource(self.inputs.get("noise") or "pink", self.inputs.get("snr_db", 5), rate), rate, level)


def open_source(
    paths: list[FilePath], inputs: Inputs, settings: Settings, resources: ExitStack, *, measure_gain: bool, trim: bool
) -> Source:
    """Open a source that `resources` will close. No audio flows yet, except to measure a gain."""
    given = checked(inputs)
    request = _Request(paths, given, settings, resources, trim)
    if "play" in given:
        return _black_box(request, measure_gain)
    if "enhancer" in given:
        return _enhancer_rig(request)
    if "device" in given:
        return _one_device(request) if len(given["device"]) == 1 else _two_devices(request)
    if not paths:
        raise ValueError("Nothing to watch. Name two files, one stereo file, - for standard input, or a --device.")
    return _one_file(request) if len(paths) == 1 else _two_files(request)


def _two_files(request: _Request) -> Source:
    request.expect("two files", 2, "channel", "raw", "rate")
    clean, processed = request.open_feeds(raw_channels=1)
    channel = request.inputs.get("channel")
    for feed in clean, processed:
        if channel is not None and channel >= feed.channels > 1:
            raise ValueError(f"{feed.name} has only {feed.channels} channels. Choose one of them.")
    return Source(
        comparison_title(clean.name, processed.name),
        (clean.rate, processed.rate),
        partial(pairing.from_feeds, (clean, processed)),
        is_live=any(map(is_pipe, request.paths)),
        channels=channel_pairs(clean.channels, processed.channels, channel),
        gain_db=processed.gain_db,
    )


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
    return Source(Path(feed.name).name, (feed.rate, feed.rate), blocks, is_pipe(request.paths[0]), gain_db=feed.gain_db)


def _one_device(request: _Request) -> Source:
    request.expect("a device alone", 0, "device", "channels", "rate")
    clean, processed = request.inputs.get("channels", (0, 1))
    feed = request.open_device(request.only_device(), (clean, processed))
    title = f"{feed.name}, channel {processed + 1} against {clean + 1}, at {feed.rate} Hz"
    return Source(title, (feed.rate, feed.rate), partial(pairing.from_channels, feed, (0, 1)), is_live=True)


def _two_devices(request: _Request) -> Source:
    request.expect("two devices", 0, "device", "channels", "rate")
    devices = [find_device(name, "input") for name in request.inputs["device"]]
    if devices[0] == devices[1]:
        raise ValueError(f"Both devices are {devices[0].name}. Name it once, and its two channels with --channels.")
    picks = zip(devices, request.inputs.get("channels", (0, 0)), strict=True)
    clean, processed = (request.open_device(device, (channel,)) for device, channel in picks)
    title, blocks = f"{processed.name} against {clean.name}", partial(pairing.from_devices, (clean, processed))
    return Source(title, (clean.rate, processed.rate), blocks, is_live=True, has_own_clocks=True)


def _enhancer_rig(request: _Request) -> Source:
    inputs, paths = request.inputs, request.paths
    common = ("enhancer", "block_size", "noise", "snr_db", "channel", "rate")
    channel, level = None, None
    if "device" in inputs:
        request.expect("an enhancer on a microphone", 0, *common, "device")
        feed: Feed = request.open_device(request.only_device(), (inputs.get("channel", 0),))
    elif paths and ("raw" in inputs or paths[0] == STANDARD_INPUT or is_pipe(paths[0])):
        request.expect("an enhancer on a pipe or raw PCM", 1, *common, "raw")
        [feed], channel = request.open_feeds(raw_channels=1), inputs.get("channel")
    else:
        request.expect("an enhancer", 1, *common, "loop")
        speech = MonoFile(paths[0], inputs.get("rate") or file_rate(paths[0]), inputs.get("channel"), request.trim)
        level = speech.level(loop="loop" in inputs)
        blocks = request.resources.enter_context(closing(speech.blocks(loop="loop" in inputs)))
        feed = FileFeed(name_of(paths[0]), speech.rate, 1, (block[:, None] for block in blocks))
    enhancer = load_enhancer(inputs["enhancer"], feed.rate)
    mixer = request.mixer(feed.rate, level)
    rig = EnhancerRig(feed, channel, mixer, enhancer, inputs.get("block_size"), request.settings.reference)
    return rig.source(is_live=not isinstance(feed, FileFeed))


def _black_box(request: _Request, measure_gain: bool) -> Source:
    from streamndr.live.rigs.black_box import BlackBox

    inputs = request.inputs
    request.expect("--play", 1, "play", "device", "noise", "snr_db", "channel", "rate", "loop")
    if "device" not in inputs:
        raise ValueError("--play needs --device too: the input on which the sound comes back.")
    output, returning = find_device(str(inputs["play"]), "output"), request.only_device()
    box = BlackBox(output, returning, inputs.get("channel", 0), inputs.get("rate"), request.settings.reference)
    speech, loop = MonoFile(request.paths[0], box.rate or output.rate, trim=request.trim), "loop" in inputs
    level = speech.level(loop=loop)
    mixer = request.mixer(speech.rate, level)
    gain_db = box.measure_gain(speech, level, mixer, request.settings) if measure_gain else None
    source = box.open(map(mixer.mix, speech.blocks(loop=loop)), mixer, request.resources)
    return dataclasses.replace(source, gain_db=gain_db)
