"""Score processed speech against its clean original.

streamndr score clean.wav enhanced.wav
streamndr score clean.wav enhanced.wav -m ndr,stoi --min stoi=0.8 --format json
streamndr score both.wav      (clean on the left, processed on the right)
"""

import argparse
from typing import TYPE_CHECKING

from streamndr import catalogue
from streamndr.cli import LIMIT_BROKEN, OK, arguments
from streamndr.report.encoding import to_csv, to_json
from streamndr.report.limits import breaches
from streamndr.report.remarks import remarks
from streamndr.report.text import columns, figure, say

if TYPE_CHECKING:
    from streamndr.scores import Scores


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("clean", metavar="CLEAN", help="the clean speech, or one stereo file with both")
    parser.add_argument("processed", metavar="PROCESSED", nargs="?", help="the same speech after processing")
    arguments.add_monitor_options(parser, streaming=False)
    arguments.add_channel(parser)
    arguments.add_format(parser)
    arguments.add_limits(parser)


def run(args: argparse.Namespace) -> int:
    from streamndr.scoring import score

    scores = score(args.clean, args.processed, channel=args.channel, **arguments.monitor_options(args))
    if args.format == "csv":
        print(to_csv([scores.as_dict()]), end="")
    else:
        print(to_json(scores.as_dict()) if args.format == "json" else _table(scores))
    broken = breaches(args.limits, scores)
    for line in remarks(scores) + broken:
        say(line)
    return LIMIT_BROKEN if broken else OK


def _table(scores: "Scores") -> str:
    return columns([[name, figure(value), catalogue.describe(name).label] for name, value in scores.items()])
