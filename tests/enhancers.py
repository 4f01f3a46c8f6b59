"""Enhancers for the tests, good and bad."""

import ctypes
import itertools
import os
import threading
import time

import numpy as np

NOT_CALLABLE = 3


def unchanged(block):
    return block


def quartered_in_place(block):
    block *= 0.25
    return block


def scaled(block, gain=1.0, label=""):
    return gain * block


def wordy(block):
    return "done"


def crashing(block):
    os._exit(1)


class Muting:
    """Passes this many seconds, and nothing after."""

    def __init__(self, seconds, sample_rate):
        self.left = round(seconds * sample_rate)

    def __call__(self, block):
        self.left -= len(block)
        return block * (self.left >= 0)


def chatty(block):
    print("working")
    return block


def forgetful(block):
    block * 2


def halved_rate(block):
    return block[::2]


def broken(block):
    raise RuntimeError("no weights\nwere loaded")


class BreaksLater:
    def __init__(self):
        self.calls = itertools.count()

    def __call__(self, block):
        return block if next(self.calls) < 300 else block[len(block)]


class Stalling:
    def __init__(self):
        self.calls = itertools.count()

    def __call__(self, block):
        time.sleep(2 if next(self.calls) == 200 else 0)
        return block


class Hanging(Stalling):
    def __call__(self, block):
        if next(self.calls) == 200:
            print("hanging", flush=True)
            time.sleep(600)
        return block


class Buffering:
    """Returns whole half seconds, as int16 in memory that it reuses, after 20 ms of silence."""

    def __init__(self, sample_rate):
        self.waiting = np.zeros(sample_rate // 50, np.float32)
        self.output = np.empty(sample_rate // 2, np.int16)

    def __call__(self, block):
        self.waiting = np.concatenate([self.waiting, block])
        if len(self.waiting) < len(self.output):
            return self.output[:0]
        self.output[:], self.waiting = (
            32767 * self.waiting[: len(self.output)],
            self.waiting[len(self.output) :],
        )
        return self.output


class WebRtc:
    """WebRTC's noise suppressor, which takes 10 ms of 16-bit samples at 16 kHz."""

    def __init__(self):
        from webrtc_noise_gain import AudioProcessor

        self.processor = AudioProcessor(0, 4)

    def __call__(self, block):
        pcm = (block * 32767).astype(np.int16).tobytes()
        return np.frombuffer(self.processor.Process10ms(pcm).audio, np.int16)


def hog_the_gil():
    """From now on, hold the GIL for 0.3 s of every second."""

    def hog():
        while True:
            ctypes.PyDLL(None).usleep(300_000)
            time.sleep(0.7)

    threading.Thread(target=hog, daemon=True).start()
