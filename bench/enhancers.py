"""Real enhancers and a codec for the benchmarks. Each takes a whole signal and its rate, and keeps its own delay.

pip install pyrnnoise webrtc-noise-gain
"""

import io

import av
import numpy as np
from scipy.signal import resample_poly


def rnnoise(noisy, rate):
    from pyrnnoise import rnnoise as library

    state = library.create()
    try:
        return _in_blocks(lambda block: library.process_mono_frame(state, block)[0], noisy, rate, 48_000)
    finally:
        library.destroy(state)


def webrtc(noisy, rate, level=2):
    """WebRTC's suppressor at a level from 1 to 4, with no gain control."""
    from webrtc_noise_gain import AudioProcessor

    process = AudioProcessor(0, level).Process10ms
    return _in_blocks(lambda block: np.frombuffer(process(block.tobytes()).audio, np.int16), noisy, rate, 16_000)


def opus(noisy, rate, bit_rate=24_000):
    frame = av.AudioFrame.from_ndarray(_pcm(noisy, rate, 48_000)[None], layout="mono")
    frame.sample_rate, coded = 48_000, io.BytesIO()
    with av.open(coded, "w", format="ogg") as file:
        stream = file.add_stream("libopus", rate=48_000, layout="mono", options={"application": "voip"})
        stream.bit_rate = bit_rate
        file.mux([*stream.encode(frame), *stream.encode(None)])
    with av.open(io.BytesIO(coded.getvalue())) as file:
        decoded = np.concatenate([frame.to_ndarray()[0] for frame in file.decode(audio=0)])
    return resample_poly(decoded.astype(float), rate, 48_000)[: len(noisy)]


def _in_blocks(process, signal, rate, own_rate):
    """Feed int16 blocks of 10 ms at an enhancer's own rate."""
    pcm, size = _pcm(signal, rate, own_rate), own_rate // 100
    blocks = np.pad(pcm, (0, -len(pcm) % size)).reshape(-1, size)
    return resample_poly(np.concatenate([process(block) for block in blocks]) / 2**15, rate, own_rate)[: len(signal)]


def _pcm(signal, rate, new_rate):
    return np.clip(np.round(resample_poly(signal, new_rate, rate) * 2**15), -(2**15), 2**15 - 1).astype(np.int16)
