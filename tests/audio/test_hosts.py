"""What the sound systems of Windows and macOS need, against a stand-in for sounddevice."""

import sys
from contextlib import closing
from types import SimpleNamespace
from unittest.mock import Mock

import numpy as np
import pytest

from streamndr.audio.devices import finding
from streamndr.audio.devices.finding import Device, find_device
from streamndr.audio.devices.streams import DeviceFeed
from tests.audio.test_parts import call_back

LISTED = [
    ("Line (Focusrite USB Audio 18i20", "MME"),  # MME cuts a name at 31 letters.
    ("Microphone (USB Headset)", "MME"),
    ("Line (Focusrite USB Audio 18i20)", "Windows DirectSound"),
    ("Microphone (USB Headset)", "Windows DirectSound"),
    ("Line (Focusrite USB Audio 18i20)", "Windows WASAPI"),
    ("Microphone (USB Headset)", "Windows WASAPI"),
    ("Analogue 1 + 2 (Focusrite wave)", "Windows WDM-KS"),
]
DEVICES = [Device(number, *listed, 8, 0, 48_000, number == 1, False) for number, listed in enumerate(LISTED)]


@pytest.fixture
def sounddevice(monkeypatch):
    module = Mock(WasapiSettings=dict)
    module._StreamBase.return_value = SimpleNamespace(samplerate=16_000, latency=0.1, start=Mock(), close=Mock())
    monkeypatch.setitem(sys.modules, "sounddevice", module)
    monkeypatch.setattr(finding, "list_devices", lambda: DEVICES)
    return module


@pytest.mark.parametrize(
    ("wanted", "number"), [("focusrite", 4), ("Microphone (USB Headset)", 5), ("analogue", 6), ("0", 0), ("default", 1)]
)
def test_a_device_that_each_windows_host_lists_is_one_device(sounddevice, wanted, number):
    assert find_device(wanted, "input").number == number


def test_two_devices_on_windows_are_still_two(sounddevice):
    with pytest.raises(ValueError, match=r"one: 4 \(Line .*\), 5 \(Microphone \(USB Headset\)\)\.$"):
        find_device("usb", "input")


@pytest.mark.parametrize(("number", "settings", "channels"), [(4, {"auto_convert": True}, 8), (0, None, 2)])
def test_wasapi_converts_the_rate_and_mixes_no_channels(sounddevice, number, settings, channels):
    DeviceFeed(DEVICES[number], 16_000, (0, 1)).close()
    opened = sounddevice._StreamBase.call_args.kwargs
    assert (opened["extra_settings"], opened["channels"]) == (settings, channels)


@pytest.mark.parametrize(
    ("host", "level", "told"), [("Core Audio", 0, True), ("Core Audio", 1e-5, False), ("ALSA", 0, False)]
)
def test_zeros_on_macos_are_put_down_to_permission(sounddevice, caplog, host, level, told):
    with closing(DeviceFeed(Device(0, "Microphone", host, 1, 0, 16_000, True, False), None, (0,))) as feed:
        for value in level, 0:
            call_back(feed._ring, 160, captured=np.full(160, value, np.float32))
            feed.take(feed.ready(160))
    assert ("Privacy & Security > Microphone" in caplog.text) == told
