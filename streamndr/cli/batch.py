"""Score a corpus and compare its systems.

  streamndr batch clean noisy enhanced -m ndr,stoi -o scores.csv
  streamndr batch speech --enhancer "denoise:Gate(level=1)" --command "ffmpeg -i {in} -af afftdn {out}" --snr 0,10
  streamndr batch clean enhanced --baseline scores.csv --max-drop stoi=0.01
  streamndr batch manifest.csv --breakdown noise --format latex

Files pair by name, as sp01.wav does with sp01_babble_sn5.flac. A manifest is a
table with `clean` and `processed` columns, and its other columns are carried
through. A pair that cannot be scored gets a row with its error, and status 2.
"""

import argparse
import sys
from contextlib import ExitStack, redirect_stdout
from itertools import chain
from typing import TYPE_CHECKING

from streamndr.cli import FAILED, LIMIT_BROKEN, OK
from streamndr.cli.batch_options import ROW_FORMATS, batch_options
from streamndr.cli.batch_options import add_arguments as add_arguments
from streamndr.cli.startup import load_scoring
from streamndr.report.encoding import to_csv, to_json
from streamndr.report.page import check_page
from streamndr.report.plots.canvas import check_plot
from streamndr.report.row_files import RowFile, writing_rows
from streamndr.report.text import plural, say
from streamndr.saving import check_outputs

if TYPE_CHECKING:
    from streamndr.report.tables.markup import Section
    from streamndr.scores import Scores
    from streamndr.study.comparison import Comparison
    from streamndr.study.corpus import CorpusScorer, Outcome
    from streamndr.study.pairs import Pair


def run(args: argparse.Namespace) -> int:
    load_scoring()
    from streamndr.report import corpus_remarks, regressions
    from streamndr.report.tables.batch import since_baseline
    from streamndr.study.baseline import Baseline
    from streamndr.study.breakdown import check_breakdown
    from streamndr.study.comparison import Comparison
    from streamndr.study.corpus import plan

    scorer, pairs = plan(args.source, args.processed, batch_options(args))
    breakdown = check_breakdown(args.breakdown, pairs)
    baseline = Baseline(args.baseline, dict(args.max_drop), pairs, scorer.settings) if args.baseline else None
    file = RowFile(args.output) if args.output else None
    _check_files(args, file, pairs)

    outcomes = _score(scorer, pairs, file, args)
    comparison = Comparison(outcomes, scorer.settings.names, breakdown)
    findings = baseline.judge(outcomes, breakdown) if baseline else None
    remarks = corpus_remarks.remarks(comparison.systems, scorer.settings, speech_only=args.speech_only)
    failures, broken = corpus_remarks.failures(outcomes), corpus_remarks.broken_limits(outcomes, args.limits)
    since = since_baseline(findings.changes, breakdown) if findings and findings.changes else None
    if findings:
        remarks += regressions.not_compared(findings)
        broken += regressions.regressions(findings)
    if file and not failures:
        file.commit()
    if not _prints_rows(args):
        _print(comparison, since, args.format)
    for line in [*remarks, *broken, *failures]:
        say(line)
    if file and failures and file.draft != file.target:
        say(f"Not every pair was scored, so {file.target} is as it was. The rows are in {file.draft}.")
    if args.plot and comparison.reference is not None:
        from streamndr.report.plots.batch import draw_systems

        draw_systems(args.plot, comparison, args.limits)
    if args.report:
        from streamndr.report.page.batch import write_batch_page

        said = {"remarks": remarks, "broken": broken, "failures": failures}
        with redirect_stdout(sys.stderr):  # The worst files go through their enhancers again, and those may print.
            write_batch_page(args.report, comparison, scorer.inputs, args.limits, baseline=since, **said)
    return FAILED if failures else LIMIT_BROKEN if broken else OK


def _check_files(args: argparse.Namespace, file: RowFile | None, pairs: "list[Pair]") -> None:
    from streamndr.study.pairs import audio_paths

    check_plot(args.plot)
    check_page(args.report)
    check_outputs(
        [args.plot, args.report, *(dict.fromkeys([file.target, file.draft]) if file else ())],
        chain([args.source, *args.processed, *(args.noise or ()), args.model, args.baseline], audio_paths(pairs)),
    )


def _prints_rows(args: argparse.Namespace) -> bool:
    return args.format in ROW_FORMATS and not (args.comparison or args.breakdown)


def _print(comparison: "Comparison", since: "Section | None", form: str) -> None:
    from streamndr.report.tables.batch import sections
    from streamndr.report.tables.markup import FORMS

    if form in ROW_FORMATS:
        records = comparison.records()
        print(to_csv(records) if form == "csv" else to_json(records, indent=2) + "\n", end="", flush=True)
    elif comparison.reference is not None:
        tables = sections(comparison, for_print=form != "table") + ([since] if since else [])
        print("\n\n".join(map(FORMS[form], tables)), flush=True)


def _score(
    scorer: "CorpusScorer", pairs: "list[Pair]", file: RowFile | None, args: argparse.Namespace
) -> "list[Outcome[Scores]]":
    """Score every pair, and write each row as soon as those before it are written."""
    from streamndr.cli.workers import scoring
    from streamndr.study.executors import WorkersLostError

    outcomes: list[Outcome[Scores]] = []
    try:
        with ExitStack() as stack:
            # Rows that scroll past on the terminal show the progress themselves.
            coming = stack.enter_context(
                scoring(
                    scorer.score,
                    pairs,
                    args,
                    scorer.arguments,
                    progress=not (_prints_rows(args) and sys.stdout.isatty()),
                )
            )
            writers = [stack.enter_context(file.writing())] if file else []
            if _prints_rows(args):
                writers.append(stack.enter_context(writing_rows(sys.stdout, args.format)))
            for outcome in coming:
                for write in writers:
                    write(scorer.row(outcome))
                outcomes.append(outcome)
    except (KeyboardInterrupt, WorkersLostError) as stop:
        cause = f"{stop} Stopped" if isinstance(stop, WorkersLostError) else "Interrupted"
        kept = f" Their rows are in {file.draft}." if file and outcomes else ""
        raise type(stop)(f"{cause} after {len(outcomes):,} of {plural(len(pairs), 'pair')}.{kept}") from None
    return outcomes
