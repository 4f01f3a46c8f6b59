"""Formats of PCM without a header. Importing this loads no NumPy, so that `--help` can list them."""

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
