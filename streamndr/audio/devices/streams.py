"""Feeds from sound devices: what an input captured, and what an output has played."""

import atexit
import logging
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np

from streamndr.audio.blocks import TICK, Piece, SampleQueue, Samples
from streamndr.audio.devices.finding import WASAPI, Device, Direction, portaudio
from streamndr.audio.devices.ring import FAULT, FIRST, RING_SECONDS, SECOND, DeviceRing, callback_address
from streamndr.audio.devices.timekeeper import Timekeeper

LATENCY = 0.1
"""A monitor is in no hurry, and small buffers drop audio."""
CLOSING_SECONDS = 0.5
_ONLY_ZEROS = (
    "The device %r gave only zeros, as every input does until macOS has given permission. "
    "Allow your terminal in System Settings > Privacy & Security > Microphone."
)


class DeviceFeed:
    """A PortAudio stream, which starts when it is first asked for audio.

    Silence stands in for what is lost, so that positions in the stream stay true to the clock.
    """

    gain_db: float | None = None

    def __init__(self, device: Device, rate: int | None, picked: tuple[int, ...] | None) -> None:
        """Open the input channels that are `picked`, one or two, or with None the device's output."""
        self.name, self.channels = device.name, len(picked) if picked else 1
        self.rate = rate or device.rate
        direction: Direction = "input" if picked else "output"
        # A sound server that is asked for one channel gives a mix of both, and not the first.
        opened = max(min(device.channels(direction), 2), max(picked or (0,)) + 1)
        if opened > device.channels(direction):
            raise ValueError(
                f"{device.name} has too few input channels: {device.inputs}, and this needs {opened}. "
                "`streamndr devices` lists the others."
            )
        if device.host == WASAPI:  # Its converter, which any rate but the mixer's needs, would mix the others in.
            opened = device.channels(direction)
        self._ring = DeviceRing(RING_SECONDS * self.rate, opened, (picked[0], picked[-1]) if picked else None)
        sounddevice = portaudio()
        with self._plain_errors():
            # sounddevice documents this class for callbacks that are C functions.
            self._stream = sounddevice._StreamBase(
                direction,
                samplerate=self.rate,
                device=device.number,
                channels=opened,
                dtype="float32",
                latency=LATENCY,
                extra_settings=sounddevice.WasapiSettings(auto_convert=True) if device.host == WASAPI else None,
                callback=callback_address(),
                userdata=sounddevice._ffi.cast("void *", self._ring.address),
            )
        self.rate = round(self._stream.samplerate)
        self._timekeeper = Timekeeper(self.rate, max(LATENCY, self._stream.latency))
        self._started = self.has_ended = False
        self._first_column = FIRST
        self._may_lack_permission = device.host == "Core Audio" and direction == "input"
        self._position = 0  # the next frame to take from the ring
        self._owed = 0  # frames of silence that come before it
        self._suspect_until = 0  # the owed frames were lost somewhere before this position

    def start(self) -> None:
        if not self._started:
            self._started = True
            with self._plain_errors():
                self._stream.start()

    def ready(self, wanted: int) -> int | None:
        self.start()
        if not self._backlog() and not self._poll():
            time.sleep(TICK)
            if not self._poll() and self._timekeeper.is_dead:
                raise OSError(f"The device {self.name} has stopped. It was unplugged, or its driver froze.")
        return min(wanted, self._backlog())

    def take(self, count: int) -> Piece:
        silent = min(count, self._owed)
        start, self._owed = self._position, self._owed - silent
        self._position += count - silent
        frames = self._ring.read(start, count - silent)
        # Checked after the copy, with a second to spare for a callback that is under way.
        stale = min(max(self._ring.done + self.rate - self._ring.capacity - start, 0), len(frames))
        samples = frames[stale:, self._first_column : self._first_column + self.channels]
        self._may_lack_permission = self._may_lack_permission and not samples.any()
        if missing := silent + stale:
            return Piece(np.pad(samples, ((missing, 0), (0, 0))), missing / self.rate)
        return Piece(samples, 0.0 if start < self._suspect_until or frames[:, FAULT].any() else None)

    def close(self) -> None:
        """Close the stream, or abandon it: PortAudio waits for ever on a device that has frozen."""
        if self._may_lack_permission and self._position:
            logging.getLogger("streamndr").warning(_ONLY_ZEROS, self.name)
        # The thread holds this feed, and so the ring, for as long as the callback might run.
        closing = threading.Thread(target=lambda: self._stream.close(), daemon=True)
        closing.start()
        closing.join(CLOSING_SECONDS)
        if closing.is_alive():
            atexit.unregister(portaudio()._exit_handler)

    def _backlog(self) -> int:
        return self._owed + self._timekeeper.vouched - self._position

    def _poll(self) -> int:
        # The count is read before the clock, so that a pause between the two cannot make the device early.
        if missing := self._timekeeper.check(self._ring.done, time.monotonic()):
            self._owed, self._suspect_until = missing, self._timekeeper.vouched
        return self._backlog()

    @contextmanager
    def _plain_errors(self) -> Iterator[None]:
        try:
            yield
        except portaudio().PortAudioError as error:
            reason = str(error.args[0]).rpartition(": ")[2]
            raise OSError(
                f"Cannot open {self.name} at {self.rate} Hz: {reason}. "
                "Check that no other program holds it, or give another --rate."
            ) from error


class Playback(DeviceFeed):
    """Plays mixtures on an output, and feeds back their clean speech as the device gets to it."""

    def __init__(self, device: Device, rate: int | None, reference: str) -> None:
        """With a "noisy" `reference`, it feeds back the mixtures themselves."""
        super().__init__(device, rate, None)
        self._first_column = SECOND if reference == "noisy" else FIRST
        self._programme: Iterator[tuple[Samples, Samples]] = iter(())
        self._clean, self._noisy = SampleQueue(), SampleQueue()
        self._end: int | None = None

    def load(self, programme: Iterator[tuple[Samples, Samples]]) -> None:
        """Queue up blocks of (clean, mixture). Silence follows the last."""
        self._programme = programme
        self._top_up()

    def ready(self, wanted: int) -> int | None:
        self._top_up()
        if self._end is None:
            return super().ready(wanted)
        remaining = self._owed + self._end - self._position
        return super().ready(min(wanted, remaining)) if remaining > 0 else None

    def scale_noise(self, factor: float) -> None:
        """Turn the noise up or down in the half minute that has been mixed and has yet to be played."""
        start = min(self._ring.done + round(LATENCY * self.rate), self._ring.supplied)
        queued = self._ring.read(start, self._ring.supplied - start)
        self._ring.replace_audible(start, _remixed(queued[:, FIRST], queued[:, SECOND], factor))
        clean, noisy = (queue.take(len(queue)) for queue in (self._clean, self._noisy))
        self._clean.put(clean)
        self._noisy.put(_remixed(clean, noisy, factor))

    def _top_up(self) -> None:
        """Fill the ring a second at a time, up to the frames that have yet to be taken."""
        ring = self._ring
        while max(ring.supplied, ring.done) + self.rate <= self._position + ring.capacity:
            while len(self._clean) < self.rate:
                blocks = next(self._programme, None)
                if blocks is None and self._end is None:
                    self._end = max(ring.supplied, ring.done) + len(self._clean)
                clean, noisy = blocks or (np.zeros(self.rate, np.float32),) * 2
                self._clean.put(clean)
                self._noisy.put(noisy)
            ring.supply(self._clean.take(self.rate), self._noisy.take(self.rate))


def _remixed(clean: Samples, noisy: Samples, factor: float) -> Samples:
    return np.clip(clean + np.float32(factor) * (noisy - clean), -1, 1)
