"""A private PulseAudio server that stands in for sound cards, and programs to put around it."""

import os
import shutil
import subprocess
import tempfile
import time
from contextlib import contextmanager
from ctypes.util import find_library
from dataclasses import dataclass
from pathlib import Path

RATE = 48_000
CABLES = ("cable_one", "cable_two")
"""Stereo devices. What is played to one comes back on its own input, bit for bit at RATE."""


@dataclass
class Server:
    process: subprocess.Popen
    variables: dict
    """The environment in which PortAudio sees the cables, and no real device."""


def is_available():
    return bool(shutil.which("pulseaudio") and find_library("portaudio"))


@contextmanager
def running():
    # Not in pytest's folders, since the path of a Unix socket must be short.
    with tempfile.TemporaryDirectory(prefix="pulse-", dir="/tmp") as name:
        folder = Path(name)
        variables = _configure(folder)
        command = ["pulseaudio", "-n", "--daemonize=no", "--use-pid-file=no", "--exit-idle-time=-1"]
        command += ["--disable-shm=yes", "--realtime=no", "--high-priority=no"]
        for cable in CABLES:
            # Without norewinds, an idle sink works in blocks of 2 s.
            command += ["-L", f"module-null-sink sink_name={cable} rate={RATE} format=float32le norewinds=1"]
        socket = folder / "socket"
        command += [
            "-L",
            f"module-native-protocol-unix socket={socket} auth-anonymous=1 auth-cookie-enabled=0",
        ]
        private = dict.fromkeys(["HOME", "XDG_CONFIG_HOME", "XDG_RUNTIME_DIR", "PULSE_STATE_PATH"], name)
        private["DBUS_SESSION_BUS_ADDRESS"] = f"unix:path={folder}/absent"
        with (folder / "log").open("w") as log:
            process = subprocess.Popen(command, env=os.environ | variables | private, stdout=log, stderr=log)
        try:
            while not socket.exists():
                assert process.poll() is None, (folder / "log").read_text()
                time.sleep(0.02)
            yield Server(process, variables)
        finally:
            process.kill()
            process.wait()


def _configure(folder):
    devices = "".join(
        f"pcm.{cable} {{ type asym; playback.pcm {{ type pulse; device {cable} }} "
        f'capture.pcm {{ type pulse; device "{cable}.monitor" }} }}\n'
        for cable in CABLES
    )
    (folder / "alsa.conf").write_text(f"{devices}pcm.default {CABLES[0]}\n")  # PortAudio needs a default.
    (folder / "client.conf").write_text(f"autospawn = no\ncookie-file = {folder}/cookie\n")
    return {
        "ALSA_CONFIG_PATH": str(folder / "alsa.conf"),
        "PULSE_CLIENTCONFIG": str(folder / "client.conf"),
        "PULSE_SERVER": f"unix:{folder}/socket",
        "PULSE_RUNTIME_PATH": str(folder),
        # PortAudio also looks for a JACK server, and must not find the user's.
        "JACK_NO_START_SERVER": "1",
        "JACK_DEFAULT_SERVER": folder.name,
    }


PLAYER = f"""
import sys, sounddevice, soundfile
samples, _ = soundfile.read(sys.argv[1], dtype="float32", always_2d=True)
with sounddevice.OutputStream({RATE}, device="cable_one", channels=samples.shape[1], latency=0.5) as stream:
    stream.write(samples[:{RATE}])
    print("playing", flush=True)
    stream.write(samples[{RATE}:])
    while True:
        stream.write(samples)
"""
"""Plays a file into the first cable, over and over."""

ATTENUATOR = f"""
import numpy, sounddevice
with sounddevice.Stream({RATE}, device=("cable_one", "cable_two"), channels=2, latency=1) as stream:
    stream.write(numpy.zeros(({RATE // 2}, 2), "float32"))
    print("relaying", flush=True)
    while True:
        stream.write(0.125 * stream.read(480)[0])
"""
"""A black box: it relays the first cable to the second, 18.06 dB down.

It opens both channels, since the server would mix them into one. The silence that it starts with keeps its output from
running dry whenever the machine is busy.
"""
