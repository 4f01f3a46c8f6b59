"""A volume setting turns all channels down alike, so it must not excuse an ear that only leaks."""

from collections.abc import Mapping

_FAINT = 10 ** (-15 / 10)  # From here on, `lost` counts speech as removed.


def faint_channels(energies: Mapping[int, tuple[float, float]]) -> set[int]:
    """Return the channels that get no gain, given each one's energy in clean and in processed."""
    levels = {number: processed / clean for number, (clean, processed) in energies.items() if clean}
    return {number for number, level in levels.items() if level < _FAINT * max(levels.values())}
