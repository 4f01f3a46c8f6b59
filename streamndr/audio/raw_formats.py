"""Formats of PCM without a header. Importing this loads no NumPy, so that `--help` can list them."""

from typing import NamedTuple

RAW_FORMATS = {
    "s16le": ("PCM_16", "LITTLE"),
    "s16be": ("PCM_16", "BIG"),
    "s24le": ("PCM_24", "LITTLE"),
    "s32le": ("PCM_32", "LITTLE"),
    "f32le": ("FLOAT", "LITTLE"),
    "f64le": ("DOUBLE", "LITTLE"),
    "u8": ("PCM_U8", "LITTLE"),
    "alaw": ("ALAW", "LITTLE"),
    "mulaw": ("ULAW", "LITTLE"),
}
"""ffmpeg's name for each, and libsndfile's subtype and byte order."""


class Raw(NamedTuple):
    """What a header would have said."""

    format: str
    rate: int
    channels: int


def describe_raw(form: str | None, rate: int | None, channels: int) -> Raw | None:
    """Check a user's `--raw` and `--rate`. One input that holds both streams has 2 `channels`, and others have 1."""
    if form is None:
        return None
    if form not in RAW_FORMATS:
        raise ValueError(f"Unknown raw format {form!r}. Choose from {', '.join(RAW_FORMATS)}.")
    if not rate:
        raise ValueError("Raw PCM does not tell its rate. Give --rate too.")
    return Raw(form, rate, channels)
