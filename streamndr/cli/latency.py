"""Find out whether the monitor fits in your audio callback, on this machine.

streamndr latency
streamndr latency --rate 48000 --block 128,512 -m ndr,stoi_live --plot latency.png
streamndr latency --rate 16000 --block 160 --enhancer denoise:process
"""

import argparse
import sys
from contextlib import redirect_stdout

from streamndr.catalogue import DEFAULT_MEASURES
from streamndr.cli import OK, arguments
from streamndr.report.encoding import to_csv, to_json
from streamndr.report.plots.canvas import check_plot
from streamndr.report.text import say
from streamndr.saving import check_outputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "--rate", action="extend", type=arguments.counts, metavar="HZ,HZ", help="sample rates (default: 48000)"
    )
    parser.add_argument(
        "--block", action="extend", type=arguments.counts, metavar="N,N", help="samples per call (default: 8 ms)"
    )
    parser.add_argument(
        "--seconds", type=arguments.number, default=10.0, help="the length of each paced run (default: 10)"
    )
    parser.add_argument("--enhancer", metavar="MODULE:NAME", help="time your own enhancer too, and measure its delay")
    arguments.add_monitor_options(parser, streaming=True, usual=DEFAULT_MEASURES)
    arguments.add_format(parser)
    arguments.add_plot(parser, "the distribution of times")


def run(args: argparse.Namespace) -> int:
    check_plot(args.plot)
    check_outputs([args.plot], [args.model])
    from streamndr.latency import benchmark
    from streamndr.report.tables import latency as report

    options = arguments.monitor_options(args)
    cases = benchmark.plan(args.rate or [48_000], args.block, args.seconds, **options)
    say(f"Timing for about {len(cases) * (1 + args.seconds * (4 if args.enhancer else 3)):.0f} s.")
    results = []
    for rate, block in cases:
        # What an enhancer prints is not part of the result.
        with redirect_stdout(sys.stderr):
            results.append(benchmark.run(rate, block, args.seconds, args.enhancer, **options))
        if args.format == "table":
            print(report.table(results[-1]), end="\n\n", flush=True)
    if args.format == "table":
        print(report.LEGEND)
    elif args.format == "json":
        print(to_json([result.as_dict() for result in results], indent=2))
    else:
        print(to_csv(report.rows(results)), end="")
    if args.plot:
        from streamndr.report.plots.latency import draw_timings

        draw_timings(args.plot, results)
    return OK
