"""Finding sound devices. PortAudio is loaded only here, and only when a device is wanted."""

from dataclasses import dataclass
from typing import Any, Literal

Direction = Literal["input", "output"]

WASAPI = "Windows WASAPI"
_WINDOWS_HOSTS = (WASAPI, "Windows DirectSound", "MME", "Windows WDM-KS")
"""Each of these lists every device again. The second and third run on the first, and the last locks others out."""


@dataclass(frozen=True)
class Device:
    number: int
    name: str
    host: str
    inputs: int
    outputs: int
    rate: int
    default_input: bool
    default_output: bool

    def channels(self, direction: Direction) -> int:
        return self.inputs if direction == "input" else self.outputs


def portaudio() -> Any:
    """Return the sounddevice module."""
    try:
        import sounddevice
    except OSError as error:
        raise OSError(
            "Sound devices need the PortAudio library, which was not found.\n"
            "Install it, on Debian or Ubuntu with: sudo apt install libportaudio2"
        ) from error
    return sounddevice


def list_devices() -> list[Device]:
    sounddevice = portaudio()
    default_input, default_output = sounddevice.default.device
    return [
        Device(
            number=number,
            name=info["name"],
            host=sounddevice.query_hostapis(info["hostapi"])["name"],
            inputs=info["max_input_channels"],
            outputs=info["max_output_channels"],
            rate=round(info["default_samplerate"]),
            default_input=number == default_input,
            default_output=number == default_output,
        )
        for number, info in enumerate(sounddevice.query_devices())
    ]


def find_device(wanted: str, direction: Direction) -> Device:
    """Select a device by its number, its name, part of its name or "default"."""
    devices = [device for device in list_devices() if device.channels(direction)]
    text = wanted.strip().casefold()
    matches = (
        [device for device in devices if text in (str(device.number), device.name.casefold())]
        or [device for device in devices if text == "default" and getattr(device, f"default_{direction}")]
        or [device for device in devices if not text.isdecimal() and text in device.name.casefold()]
    )
    if not matches:
        raise ValueError(f"No {direction} device matches {wanted!r}. `streamndr devices` lists them.")
    for host in _WINDOWS_HOSTS:
        matches = [device for device in matches if device.host == host] or matches
    if len(matches) > 1:
        names = ", ".join(f"{device.number} ({device.name})" for device in matches)
        raise ValueError(f"Several {direction} devices match {wanted!r}. Give the number of one: {names}.")
    return matches[0]
