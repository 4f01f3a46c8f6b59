"""Turn the log of a run into one page, which opens with no network.

  streamndr watch --device one --min ndr=0.7 --log night.jsonl --clips clips/
  streamndr report night.jsonl -o night.html

The page leads with the verdict. Then come a timeline with the events on it,
and the alarms, each of which plays as clean and as processed if it has a clip.
"""

import argparse
from pathlib import Path

from streamndr.cli import OK
from streamndr.cli.startup import load_scoring
from streamndr.report.page import check_page
from streamndr.report.text import say
from streamndr.saving import check_outputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("log", metavar="LOG", help="what `watch --log` wrote, as JSON lines or CSV")
    parser.add_argument("-o", "--output", metavar="FILE.html", help="the page (default: beside the log, with its name)")


def run(args: argparse.Namespace) -> int:
    output = args.output or Path(args.log).with_suffix(".html")
    check_page(output, "polars")
    check_outputs([output], [args.log])

    load_scoring()
    from streamndr.report.page.log import write_log_page
    from streamndr.report.page.log_reader import read_log

    verdict = write_log_page(output, read_log(args.log))
    say(f"Wrote {output}. {verdict.headline}: {' '.join(verdict.reasons)}")
    return OK
