"""The arguments of `batch`."""

import argparse
import re
from typing import Any

from streamndr import catalogue
from streamndr.cli import arguments

ROW_FORMATS = ("json", "csv")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    # Before Python 3.14, argparse takes the -5,0 of "--snr -5,0" for an option.
    parser._negative_number_matcher = re.compile(r"-\.?\d")
    parser.add_argument("source", metavar="CLEAN|MANIFEST", help="a folder or wav.scp of clean speech, or a table")
    parser.add_argument("processed", metavar="PROCESSED", nargs="*", default=[], help="the same for each system")
    parser.add_argument(
        "--match",
        metavar="REGEX",
        help="pair files by the group (?P<id>...) of their names; named groups become columns",
    )
    parser.add_argument(
        "--by", metavar="COLUMN", help="the column of systems (default: system, or else the processed file's folder)"
    )
    _add_tuning(parser.add_argument_group("tuning, which mixes noise into the speech and puts it through each system"))
    _add_results(parser.add_argument_group("results"))
    _add_gates(parser.add_argument_group("gating"))
    arguments.add_workers(parser)
    arguments.add_whole_file_options(parser)
    arguments.add_monitor_options(parser, streaming=False)


def batch_options(args: argparse.Namespace) -> Any:
    """Return the keywords of `streamndr.batch`. A measure that has a --max-drop is measured."""
    from streamndr.study.corpus import BatchOptions

    if bool(args.baseline) != bool(args.max_drop):
        raise ValueError("--baseline and --max-drop go together, as in --baseline earlier.csv --max-drop stoi=0.01.")
    given = {name: value for name in BatchOptions.__annotations__ if (value := getattr(args, name)) is not None}
    return given | arguments.monitor_options(args, also_limited=dict(args.max_drop))


def _add_tuning(group: argparse._ActionsContainer) -> None:
    group.add_argument(
        "--enhancer",
        action="append",
        metavar="MODULE:NAME",
        help="a Python function or class, as in denoise:Gate(level=2); may be repeated",
    )
    group.add_argument("--command", action="append", help="a program that reads {in} and writes {out}; may be repeated")
    group.add_argument("--noise", action="append", help="pink, white, none or a file; may be repeated (default: pink)")
    group.add_argument(
        "--snr-db",
        "--snr",
        action="extend",
        type=lambda text: list(map(arguments.number, text.split(","))),
        metavar="DB,DB",
        help="the SNRs to mix at (default: 5)",
    )
    group.add_argument("--rate", type=arguments.number, metavar="HZ", help="resample the speech to this rate first")
    group.add_argument("--block-size", type=arguments.count, metavar="N", help="samples per call (default: 10 ms)")
    group.add_argument(
        "--timeout",
        type=arguments.number,
        metavar="SECONDS",
        help="the time that a command has for one file (default: 60, plus 10 times its length)",
    )


def _add_results(group: argparse._ActionsContainer) -> None:
    group.add_argument(
        "-o", "--output", metavar="FILE", help="write a row for each pair to a .csv, .json or .jsonl file"
    )
    group.add_argument(
        "--format",
        choices=("table", "markdown", "latex", *ROW_FORMATS),
        default="table",
        help="the first three print the comparison, and json and csv the rows (default: table)",
    )
    group.add_argument("--comparison", action="store_true", help="print the comparison in json and csv too")
    group.add_argument(
        "--breakdown",
        action="extend",
        type=arguments.names,
        default=[],
        metavar="COLUMNS",
        help="split the comparison by these columns, such as noise,snr_db; implies --comparison",
    )
    arguments.add_plot(group, "noise removed against speech lost, and each system's distribution,")
    arguments.add_report(group)


def _add_gates(group: argparse._ActionsContainer) -> None:
    arguments.add_limits(group)
    group.add_argument("--baseline", metavar="FILE", help="the rows of an earlier run")
    group.add_argument(
        "--max-drop",
        action="append",
        default=[],
        type=_drop,
        metavar="MEASURE=VALUE",
        help="how much worse than the baseline a system's mean may be, or the exit status is 1; may be repeated",
    )


def _drop(text: str) -> tuple[str, float]:
    name, equals, allowed = text.partition("=")
    name = name.strip().lower()
    if not equals or name not in (*catalogue.MEASURES, catalogue.PREDICTED.name):
        raise argparse.ArgumentTypeError(f"{text!r} is not a measure and its drop, such as stoi=0.01")
    if arguments.number(allowed) < 0:
        raise argparse.ArgumentTypeError("a drop is 0 or more, also for a measure in which lower is better")
    return name, arguments.number(allowed)
