"""Score processed speech against its clean original.

streamndr score clean.wav enhanced.wav
streamndr score clean.wav enhanced.wav -m ndr,stoi --min stoi=0.8 --format json
streamndr score both.wav      (clean on the left, processed on the right)
"""

import argparse
from pathlib import Path
from typing import Any

from streamndr.audio.paths import STANDARD_INPUT, comparison_title, is_pipe
from streamndr.audio.raw_formats import RAW_FORMATS
from streamndr.cli import LIMIT_BROKEN, OK, arguments
from streamndr.cli.startup import load_scoring
from streamndr.options import Settings, resolve
from streamndr.report.encoding import to_csv, to_json
from streamndr.report.limits import breaches
from streamndr.report.page import check_page
from streamndr.report.plots.canvas import check_plot
from streamndr.report.remarks import remarks
from streamndr.report.text import say
from streamndr.saving import check_outputs
from streamndr.scores import Scores


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("clean", metavar="CLEAN", help="the clean speech, or one stereo file with both")
    parser.add_argument("processed", metavar="PROCESSED", nargs="?", help="the same speech after processing")
    parser.add_argument(
        "--raw", choices=RAW_FORMATS, metavar="FORMAT", help=f"read a file with no header as {', '.join(RAW_FORMATS)}"
    )
    parser.add_argument("--rate", type=arguments.number, metavar="HZ", help="the rate of raw PCM")
    arguments.add_format(parser)
    arguments.add_plot(parser, "the running values and where speech was removed")
    arguments.add_report(parser)
    arguments.add_limits(parser)
    arguments.add_whole_file_options(parser)
    arguments.add_monitor_options(parser, streaming=False)


def run(args: argparse.Namespace) -> int:
    # Mistakes are refused before the wait for Numba.
    options = arguments.monitor_options(args)
    settings = resolve(options, streaming=args.speech_only)
    check_plot(args.plot)
    check_page(args.report)
    check_outputs([args.plot, args.report], [args.clean, args.processed, args.model])
    is_drawn = bool(args.plot or args.report)
    if is_drawn and any(path and (path == STANDARD_INPUT or is_pipe(path)) for path in (args.clean, args.processed)):
        raise ValueError("--plot and --report read the audio twice, which a pipe does not allow. Save it first.")

    load_scoring()
    from streamndr.offline.scoring import score
    from streamndr.report.tables.score import table

    inputs = {name: getattr(args, name) for name in ("clean", "processed", "raw", "channel", "trim", "speech_only")}
    inputs |= {"sample_rate": args.rate, **options}
    scores = score(**inputs)
    if args.format == "csv":
        print(to_csv([scores.as_dict()]), end="", flush=True)
    elif args.format == "json":
        print(to_json(scores.as_dict()), flush=True)
    else:
        print(table(scores, speech_only=args.speech_only), flush=True)
    broken = breaches(args.limits, scores)
    for line in remarks(scores, settings, speech_only=args.speech_only) + broken:
        say(line)
    if is_drawn:
        _draw(args, inputs, scores, settings)
    return LIMIT_BROKEN if broken else OK


def _draw(args: argparse.Namespace, inputs: dict[str, Any], scores: Scores, settings: Settings) -> None:
    from streamndr.report.tracing import signals_of, timeline_of

    signals = signals_of(inputs)
    timeline = timeline_of(inputs, signals)
    title = comparison_title(args.clean, args.processed) if args.processed else Path(args.clean).name
    if args.plot:
        from streamndr.report.plots.score import draw_timeline

        draw_timeline(args.plot, timeline, args.limits, title)
    if args.report:
        from streamndr.report.page.score import write_score_page

        write_score_page(
            args.report, title, scores, timeline, signals, settings, args.limits, speech_only=args.speech_only
        )
