"""The table of `devices`."""

from collections.abc import Sequence

from streamndr.audio.devices.finding import Device
from streamndr.report.text import columns


def table(devices: Sequence[Device]) -> str:
    heads = ["", "name", "inputs", "outputs", "rate", "host", "default"]
    return columns([heads, *map(_row, devices)], "><>>><<")


def _row(device: Device) -> list[str]:
    defaults = ["input"] * device.default_input + ["output"] * device.default_output
    cells = (device.number, device.name, device.inputs, device.outputs, device.rate, device.host)
    return [*map(str, cells), ", ".join(defaults)]
