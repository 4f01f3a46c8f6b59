"""Watch a Wiener filter go from gentle to too aggressive on noisy speech. It needs no file or device.

This is `streamndr watch --enhancer` with bundled speech. `--record demo.wav` keeps it, to listen to.
With `--reference noisy` it shows NDR estimated without the clean speech, beside the truth.
"""

import argparse
from typing import Any

from streamndr.audio.paths import BUNDLED_SPEECH
from streamndr.cli import arguments, live
from streamndr.report.text import say


def add_arguments(parser: argparse.ArgumentParser) -> None:
    arguments.add_monitor_options(parser, streaming=True)
    live.add_outputs(parser, every=0.5)


def run(args: argparse.Namespace) -> int:
    from streamndr.live.demo.stages import SNR_DB, TighteningFilter
    from streamndr.live.demo.story import Story
    from streamndr.live.session import Session

    outputs = live.outputs(args, [BUNDLED_SPEECH, args.model])
    chosen: Any = {"enhancer": TighteningFilter, "snr_db": SNR_DB} | arguments.monitor_options(args)
    with Session(
        [BUNDLED_SPEECH],
        chosen,
        duration=args.duration,
        paced=outputs.form == "meter",
        trim=False,
        limits=args.limits,
        hold=args.hold,
    ) as session:
        story = Story(session.setup)
        status = live.report(
            session, outputs, f"demo: a Wiener filter on speech in noise at {SNR_DB} dB SNR", story.follow
        )
    for line in story.ending():
        say(line)
    return status
