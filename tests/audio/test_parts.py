"""The small parts of a live source, each against the obvious way to do the same."""

import ctypes
import itertools

import numpy as np
import pytest
import scipy.io.wavfile
import scipy.signal
from hypothesis import given
from hypothesis import strategies as st

from streamndr.audio.blocks import Piece, SampleQueue
from streamndr.audio.devices import ring
from streamndr.audio.devices.timekeeper import Timekeeper
from streamndr.audio.mixing import TalkerLevel
from streamndr.audio.resampling import RateConverter
from streamndr.audio.wiener import WienerFilter
from streamndr.live.pairing import from_devices
from tests import signals

cuts = st.lists(st.integers(0, 4000), max_size=12).map(sorted)
SPEECH = signals.speech(0.25, start=1).astype(np.float32)


@given(cuts, cuts)
def test_a_queue_gives_back_what_went_in(cuts_in, cuts_out):
    queue = SampleQueue()
    for part in np.split(SPEECH, cuts_in):
        queue.put(part)
    for part in np.split(SPEECH, cuts_out):
        np.testing.assert_array_equal(queue.take(len(part)), part)
    assert len(queue) == 0


@given(cuts, st.sampled_from([(16_000, 48_000), (44_100, 16_000), (22_050, 48_000), (8000, 8000)]))
def test_resampling_in_blocks_equals_resampling_whole(cuts, rates):
    resampler = RateConverter(*rates)
    parts = [*map(resampler.push, np.split(SPEECH, cuts)), resampler.finish()]
    np.testing.assert_allclose(np.concatenate(parts), scipy.signal.resample_poly(SPEECH, *rates[::-1]), atol=1e-6)


@given(cuts)
def test_the_wiener_filter_does_not_depend_on_its_blocks(cuts):
    parts = map(WienerFilter(16_000), np.split(SPEECH, cuts))
    np.testing.assert_array_equal(np.concatenate(list(parts)), WienerFilter(16_000)(SPEECH))


def test_the_wiener_filter_raises_the_snr_and_lags_by_16_ms():
    clean = signals.speech(6)
    output = WienerFilter(16_000)(signals.mix(clean, 0))[256:]
    clean = clean[: len(output)]
    assert 10 * np.log10(np.sum(clean**2) / np.sum((output - clean) ** 2)) > 6


def test_a_talkers_level_ignores_room_tone_before_and_after():
    speech, room = signals.speech(20), signals.noise(60 * 16_000, level_db=-60)
    talker = TalkerLevel(16_000)
    levels = [talker.follow(part.astype(np.float32)) for part in (room, speech, room)]
    assert 20 * np.log10(levels[1] / speech.std()) == pytest.approx(0, abs=1.5)
    assert levels[2] == levels[1]


def call_back(memory, frames, flags=0, captured=None, to_play=None):
    pointer, count = ctypes.c_void_p, ctypes.c_ulong
    callback = ctypes.CFUNCTYPE(ctypes.c_int, pointer, pointer, count, pointer, count, pointer)
    buffers = [None if buffer is None else buffer.ctypes.data for buffer in (captured, to_play)]
    assert callback(ring.callback_address())(*buffers, frames, None, flags, memory.address) == 0


def test_the_callback_captures_the_picked_channels_around_the_ring_and_marks_an_overflow():
    memory = ring.DeviceRing(10, 4, (3, 1))
    captured = np.arange(56, dtype=np.float32).reshape(14, 4)
    call_back(memory, 7, captured=captured)
    call_back(memory, 7, flags=2, captured=captured[7:])
    assert memory.done == 14
    np.testing.assert_array_equal(memory.read(5, 9), np.column_stack([captured[5:, [3, 1]], np.arange(5, 14) == 7]))


def test_the_callback_plays_what_was_supplied_and_then_marked_silence():
    memory = ring.DeviceRing(10, 2, None)
    memory.supply(np.float32([1, 2, 3]), np.float32([4, 5, 6]))
    to_play = np.full((4, 2), np.nan, np.float32)
    call_back(memory, 4, to_play=to_play)
    assert to_play.tolist() == [[4, 4], [5, 5], [6, 6], [0, 0]]
    assert memory.read(0, 4).tolist() == [[1, 4, 0], [2, 5, 0], [3, 6, 0], [0, 0, 1]]


def test_python_touches_the_frames_only_between_fences():
    memory, seen = ring.DeviceRing(10, 2, None), []
    memory._fence = lambda: seen.append((memory.supplied, memory._frames[0, ring.SECOND]))
    memory.supply(np.float32([1]), np.float32([4]))
    assert seen == [(0, 4)]
    memory._fence = lambda: np.add(memory._frames, 1, out=memory._frames)
    assert (memory.read(0, 1)[0, ring.SECOND], memory._frames[0, ring.SECOND]) == (5, 6)


def keep_time(seconds_done, until, polls=None):
    """Poll a device that has done `seconds_done(now)`, in 25 ms buffers. Return the losses too."""
    keeper, losses = Timekeeper(1000, 0.1), []
    for now in np.arange(0, until, 0.053) if polls is None else polls:
        position = keeper.vouched
        if missing := keeper.check(int(seconds_done(now) * 40) * 25, now):
            losses.append((position / 1000, missing / 1000))
    return keeper, losses


@pytest.mark.parametrize("ppm", [-1000, 0, 1000])
def test_a_drifting_clock_is_no_loss(ppm):
    keeper, losses = keep_time(lambda now: now * (1 + ppm * 1e-6), 1000)
    assert losses == []
    assert keeper.vouched > 998_000


def test_a_stall_that_catches_up_is_no_loss():
    keeper, losses = keep_time(lambda now: 5 if 5 < now < 7 else now, 10)
    assert losses == []
    assert not keeper.is_dead


@pytest.mark.parametrize("gap", [0.15, 0.5, 2.0])
def test_a_loss_without_a_flag_is_measured_and_placed(gap):
    _, [(position, seconds)] = keep_time(lambda now: now if now < 5 else max(5, now - gap), 12)
    assert position == pytest.approx(5, abs=0.06)
    assert seconds == pytest.approx(gap, abs=0.04)


def test_a_device_is_dead_after_silence_but_not_after_this_process_slept():
    assert keep_time(lambda now: min(now, 5), 8)[0].is_dead
    assert not keep_time(lambda now: min(now, 5), None, polls=[4, 5, 600, 600.05])[0].is_dead


def test_devices_with_their_own_clocks_leave_nothing_waiting():
    class Clocked:
        name, rate, channels = "device", 8000, 1

        def __init__(self, per_poll):
            self.per_poll, self.waiting = per_poll, 0

        def start(self):
            pass

        def ready(self, wanted):
            self.waiting += self.per_poll
            return min(wanted, self.waiting)

        def take(self, count):
            self.waiting -= count
            return Piece(np.zeros((count, 1), np.float32))

    feeds = Clocked(400), Clocked(401)
    blocks = list(itertools.islice(from_devices(feeds, 0.25, None), 1000))
    assert sum(len(block.processed) - len(block.clean) for block in blocks) == 1000
    assert [feed.waiting for feed in feeds] == [0, 0]
