"""Score a corpus and compare its systems.

  streamndr batch clean/ noisy/ enhanced/ -m ndr,stoi -o scores.csv
  streamndr batch manifest.csv --format csv

Folders are paired by relative path, whatever the audio suffix. A manifest is a
table with `clean` and `processed` columns, and its other columns are carried
through. A pair that cannot be scored gets a row with its error, and status 2.
"""

import argparse
import sys
from contextlib import ExitStack
from itertools import chain
from typing import TYPE_CHECKING

from streamndr.cli import FAILED, LIMIT_BROKEN, OK, arguments
from streamndr.cli.startup import load_scoring
from streamndr.report.plots.canvas import check_plot
from streamndr.report.row_files import RowFile, writing_rows
from streamndr.report.text import plural, say
from streamndr.saving import check_outputs

if TYPE_CHECKING:
    from streamndr.scores import Scores
    from streamndr.study.corpus import CorpusScorer, Outcome
    from streamndr.study.pairs import Pair


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("source", metavar="CLEAN_DIR|MANIFEST", help="a folder of clean speech, or a CSV file")
    parser.add_argument("processed", metavar="PROCESSED_DIR", nargs="*", default=[], help="a folder for each system")
    parser.add_argument(
        "--by",
        metavar="COLUMN",
        help="the manifest's column of systems (default: system, or else the processed file's folder)",
    )
    parser.add_argument("-o", "--output", metavar="FILE", help="write a row for each pair to a .csv or .json file")
    arguments.add_format(parser)
    arguments.add_plot(parser, "each system's distribution")
    arguments.add_limits(parser)
    arguments.add_workers(parser)
    arguments.add_whole_file_options(parser)
    arguments.add_monitor_options(parser, streaming=False)


def run(args: argparse.Namespace) -> int:
    load_scoring()
    from streamndr.report import corpus_remarks
    from streamndr.report.tables.batch import comparison
    from streamndr.study.comparison import systems
    from streamndr.study.corpus import CorpusScorer
    from streamndr.study.pairs import audio_paths, find_pairs

    scorer = CorpusScorer(
        arguments.monitor_options(args), channel=args.channel, trim=args.trim, speech_only=args.speech_only
    )
    pairs = find_pairs(args.source, args.processed, args.by)
    file = RowFile(args.output) if args.output else None
    check_plot(args.plot)
    check_outputs(
        [args.plot, *(dict.fromkeys([file.target, file.draft]) if file else ())],
        chain([args.source, args.model], audio_paths(pairs)),
    )

    outcomes = _score(scorer, pairs, file, args)
    compared = systems(outcomes)
    any_scored = any(system.scored for system in compared)
    if file and any_scored:
        file.commit()
    elif file and file.draft != file.target:
        say(f"Nothing was scored, so {file.target} is as it was. The rows are in {file.draft}.")
    if args.format == "table" and any_scored:
        print(comparison(compared, scorer.settings.names), flush=True)
    failures, broken = corpus_remarks.failures(outcomes), corpus_remarks.broken_limits(outcomes, args.limits)
    for line in [*corpus_remarks.remarks(compared, speech_only=args.speech_only), *broken, *failures]:
        say(line)
    if args.plot and any_scored:
        from streamndr.report.plots.batch import draw_systems

        draw_systems(args.plot, compared, scorer.settings.names, args.limits)
    return FAILED if failures else LIMIT_BROKEN if broken else OK


def _score(
    scorer: "CorpusScorer", pairs: "list[Pair]", file: RowFile | None, args: argparse.Namespace
) -> "list[Outcome[Scores]]":
    """Score every pair, and write each row as soon as those before it are written."""
    from streamndr.cli.workers import scoring

    streams_rows = args.format != "table"
    outcomes: list[Outcome[Scores]] = []
    try:
        with ExitStack() as stack:
            # Rows that scroll past on the terminal show the progress themselves.
            coming = stack.enter_context(
                scoring(scorer.score, pairs, args, progress=not (streams_rows and sys.stdout.isatty()))
            )
            writers = [stack.enter_context(file.writing())] if file else []
            if streams_rows:
                writers.append(stack.enter_context(writing_rows(sys.stdout, args.format)))
            for outcome in coming:
                for write in writers:
                    write(scorer.row(outcome))
                outcomes.append(outcome)
    except KeyboardInterrupt:
        kept = f" Their rows are in {file.draft}." if file and outcomes else ""
        raise KeyboardInterrupt(f"Interrupted after {len(outcomes):,} of {plural(len(pairs), 'pair')}.{kept}") from None
    return outcomes
