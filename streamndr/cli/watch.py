"""Follow intelligibility as it happens: a meter on a terminal, and otherwise JSON lines.

streamndr watch clean.wav enhanced.wav              two files or FIFOs
streamndr watch both.wav                            clean on the left, processed on the right
ffmpeg ... -f wav - | streamndr watch -             the same on standard input
streamndr watch --device USB --channels 1,2         two channels of a sound device
streamndr watch --device Mic --device Virtual       two devices. Add --reference noisy if Mic is not clean
streamndr watch clean.wav --play Out --device In    a black box between two devices
streamndr watch clean.wav --enhancer denoise:run    your Python function, on speech plus noise
"""

import argparse
from typing import Any

from streamndr.audio.raw_formats import RAW_FORMATS
from streamndr.cli import arguments, live
from streamndr.report.text import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("clean", metavar="CLEAN", nargs="?", help="the clean speech, or stereo with both")
    parser.add_argument("processed", metavar="PROCESSED", nargs="?", help="the same speech after processing")

    group = parser.add_argument_group("sources")
    group.add_argument(
        "--device",
        action="append",
        metavar="NAME",
        help="an input device: its number, or part of its name. Two are the clean and the processed one",
    )
    group.add_argument(
        "--channels",
        type=_channels,
        metavar="C,P",
        help="the clean and the processed channel of a device or of one file (default: 1,2), or of two devices (1,1)",
    )
    arguments.add_channel(group)
    group.add_argument(
        "--rate", type=arguments.number, metavar="HZ", help="the rate of devices, raw PCM or an enhancer"
    )
    group.add_argument("--raw", choices=RAW_FORMATS, metavar="FORMAT", help=f"read raw PCM: {', '.join(RAW_FORMATS)}")
    group.add_argument("--trim", action="store_true", help="accept processed audio that ends early")

    group = parser.add_argument_group("rigs, which add noise to clean speech and put it through something")
    group.add_argument(
        "--play", action=_Once, metavar="NAME", help="play it to this device, and monitor what --device hears"
    )
    group.add_argument(
        "--enhancer",
        action=_Once,
        metavar="MODULE:NAME",
        help="call this with each block: f(block) -> block. It may have arguments: denoise:Gate(level=2)",
    )
    group.add_argument(
        "--block-size", type=arguments.count, metavar="N", help="samples per enhancer call (default: 10 ms)"
    )
    group.add_argument(
        "--noise", action=_Once, metavar="NOISE", help="pink, white, none or a sound file (default: pink)"
    )
    group.add_argument("--snr-db", "--snr", type=arguments.number, metavar="DB", help="the SNR (default: 5)")
    group.add_argument("--loop", action="store_true", help="repeat the speech file until stopped")

    arguments.add_monitor_options(parser, streaming=True)
    live.add_outputs(parser, every=0)


def run(args: argparse.Namespace) -> int:
    from streamndr.live.inputs import Inputs
    from streamndr.live.session import Session

    paths = [path for path in (args.clean, args.processed) if path is not None]
    outputs = live.outputs(args, [*paths, args.noise, args.model])
    chosen: Any = {name: getattr(args, name) for name in Inputs.__annotations__} | arguments.monitor_options(args)
    calibrates = args.play is not None and args.gain_db in (None, "auto")
    if calibrates:
        say("Playing a few seconds without noise, to measure the gain.")
    paced = outputs.form == "meter"
    with Session(
        paths, chosen, duration=args.duration, paced=paced, trim=args.trim, limits=args.limits, hold=args.hold
    ) as session:
        if calibrates:
            gain_db = session.setup.settings.gain_db
            say(f"The speech comes back at {-gain_db:+z.2f} dB. Using --gain-db {gain_db:z.2f}.")
        return live.report(session, outputs, session.setup.title)


class _Once(argparse.Action):
    """`batch` takes several of these, so a second one here must not replace the first without a word."""

    def __call__(
        self, _: argparse.ArgumentParser, args: argparse.Namespace, value: Any, flag: str | None = None
    ) -> None:
        if getattr(args, self.dest) is not None:
            raise argparse.ArgumentError(self, "watch takes only one. batch compares several enhancers and noises")
        setattr(args, self.dest, value)


def _channels(text: str) -> tuple[int, int]:
    if text.count(",") != 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not two channels, such as 1,2")
    clean, processed = (arguments.count(number) - 1 for number in text.split(","))
    return clean, processed
