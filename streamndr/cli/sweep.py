"""Find how well NDR and a partner measure predict listeners at each K and SNR_U.

  streamndr sweep manifest.csv --target words_correct --by treatment -m c_short,stoi

The manifest has `clean` and `processed` columns and the listeners' scores.
SNR_U runs from 0.25 to 15 dB and K from 1 to 256 frames. L stays fixed.
"""

import argparse
from itertools import chain

from streamndr.cli import OK, arguments
from streamndr.cli.startup import load_scoring
from streamndr.report.encoding import to_csv, to_json
from streamndr.report.plots.canvas import check_plot
from streamndr.saving import check_outputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", metavar="TABLE", help="a table of audio pairs and listeners' scores")
    arguments.add_treatments(parser)
    arguments.add_measures(parser, "NDR's partners, each swept apart (default: c_short)")
    arguments.add_format(parser)
    arguments.add_plot(parser, "each partner's surface of r")
    arguments.add_workers(parser)
    group = parser.add_argument_group("measuring")
    arguments.add_whole_file_options(group, speech_only=False)
    arguments.add_alignment(group)
    group.add_argument("--l-frames", type=arguments.count, metavar="L", help="the partners' window (default: 192)")


def run(args: argparse.Namespace) -> int:
    load_scoring()
    from streamndr.cli.workers import scoring
    from streamndr.report.tables import sweep as report
    from streamndr.study.pairs import PAIR_COLUMNS, audio_paths
    from streamndr.study.sweep import Sweep
    from streamndr.study.tables import read_table

    table = read_table(args.table, [*PAIR_COLUMNS, args.target])
    sweep = Sweep(table, args.target, args.by, arguments.monitor_options(args), channel=args.channel, trim=args.trim)
    check_plot(args.plot)
    check_outputs([args.plot], chain([args.table], audio_paths(sweep.pairs)))
    with scoring(sweep.scorer, sweep.pairs, args, sweep.scorer.arguments) as outcomes:
        surfaces = sweep.surfaces(outcomes)

    if args.format == "table":
        print("\n\n".join(map(report.table, surfaces)))
    elif args.format == "json":
        print(to_json(report.rows(surfaces), indent=2))
    else:
        print(to_csv(report.rows(surfaces)), end="")
    if args.plot:
        from streamndr.report.plots.sweep import draw_surfaces

        draw_surfaces(args.plot, surfaces)
    return OK
