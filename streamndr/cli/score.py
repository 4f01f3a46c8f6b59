"""Score processed speech against its clean original.

streamndr score clean.wav enhanced.wav
streamndr score clean.wav enhanced.wav -m ndr,stoi --min stoi=0.8 --format json
streamndr score both.wav      (clean on the left, processed on the right)
"""

import argparse
from functools import partial
from pathlib import Path

from streamndr import catalogue
from streamndr.audio.paths import comparison_title
from streamndr.cli import LIMIT_BROKEN, OK, arguments
from streamndr.cli.startup import load_scoring
from streamndr.options import Options, resolve
from streamndr.report.encoding import to_csv, to_json
from streamndr.report.limits import breaches
from streamndr.report.plots.canvas import check_plot
from streamndr.report.remarks import remarks
from streamndr.report.text import say
from streamndr.saving import check_outputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("clean", metavar="CLEAN", help="the clean speech, or one stereo file with both")
    parser.add_argument("processed", metavar="PROCESSED", nargs="?", help="the same speech after processing")
    arguments.add_format(parser)
    arguments.add_plot(parser, "the running values and where speech was removed")
    arguments.add_limits(parser)
    arguments.add_whole_file_options(parser)
    arguments.add_monitor_options(parser, streaming=False)


def run(args: argparse.Namespace) -> int:
    # Mistakes are refused before the wait for Numba.
    options = arguments.monitor_options(args)
    settings = resolve(options, streaming=args.speech_only)
    check_plot(args.plot)
    check_outputs([args.plot], [args.clean, args.processed, args.model])
    if args.plot and any(path and Path(path).is_fifo() for path in (args.clean, args.processed)):
        raise ValueError("--plot reads the audio twice, which a pipe does not allow. Save it to a file first.")

    load_scoring()
    from streamndr.offline.scoring import score
    from streamndr.report.tables.score import table

    scores = score(
        args.clean, args.processed, channel=args.channel, trim=args.trim, speech_only=args.speech_only, **options
    )
    if args.format == "csv":
        print(to_csv([scores.as_dict()]), end="", flush=True)
    else:
        print(
            to_json(scores.as_dict()) if args.format == "json" else table(scores, speech_only=args.speech_only),
            flush=True,
        )
    broken = breaches(args.limits, scores)
    for line in remarks(scores, settings, speech_only=args.speech_only) + broken:
        say(line)
    if args.plot:
        with_pauses = scores.seconds / (scores.speech or 1) if args.speech_only else scores.seconds
        _plot(args, options, with_pauses)
    return LIMIT_BROKEN if broken else OK


def _plot(args: argparse.Namespace, options: Options, seconds: float) -> None:
    """Draw each measure's running form, if it has one, and always NDR, whose bands make the map."""
    from streamndr.offline.scoring import trace
    from streamndr.report.plots.score import draw_trace, worst_hops

    settings = resolve(options, streaming=args.speech_only)
    entries = map(catalogue.describe, ("ndr", *settings.measures))
    running: Options = {
        **options,
        "measures": [entry.live or entry.name for entry in entries if entry.streaming or entry.live],
        "k_frames": settings.k_frames,
        "l_frames": settings.l_frames,
        "snr_u_db": settings.snr_u_db,
    }
    try:
        names = resolve(running, streaming=True).names
    except ValueError:  # The model needs whole signals.
        del running["model"]
        names = resolve(running, streaming=True).names
    thin = partial(worst_hops, seconds=seconds)
    readings = trace(args.clean, args.processed, channel=args.channel, trim=args.trim, bands=True, thin=thin, **running)
    title = comparison_title(args.clean, args.processed) if args.processed else Path(args.clean).name
    draw_trace(args.plot, readings, names, args.limits, title)
