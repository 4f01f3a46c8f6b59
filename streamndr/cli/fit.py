"""Fit listeners' scores to measures, validated by leaving out one treatment at a time.

  streamndr fit scores.csv --target words_correct --by treatment
  streamndr fit scores.csv --target words_correct --with esc,snrloss,ndr
  streamndr fit scores.csv --target words_correct -m c_short,ndr --save model.json

By default each measure in the table is fitted alone and with NDR.
"""

import argparse
from collections.abc import Sequence

from streamndr.cli import OK, arguments
from streamndr.model import Model
from streamndr.report.encoding import to_csv, to_json
from streamndr.report.plots.canvas import check_plot
from streamndr.report.text import say
from streamndr.saving import check_outputs


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("table", metavar="TABLE", help="a table of measures and listeners' scores")
    arguments.add_treatments(parser)
    parser.add_argument(
        "-m",
        "--measures",
        action="append",
        metavar="A,B",
        help="fit one model on these measures, or any numeric columns, together; may be repeated",
    )
    parser.add_argument(
        "--with",
        dest="partners",
        action="extend",
        type=arguments.names,
        metavar="A,B",
        help="also fit with each of these in turn (default: ndr, unless -m is given)",
    )
    parser.add_argument(
        "--breakdown", metavar="COLUMN", help="also fit each group of this column, such as noise, apart"
    )
    parser.add_argument("--save", metavar="FILE", help="write the model, or the one with the highest r, for --model")
    arguments.add_format(parser)
    arguments.add_plot(parser, "predicted against observed")
    group = parser.add_argument_group("how the table was scored, unless it says so itself")
    arguments.add_windows(group)
    group.add_argument("--gain-db", choices=["auto"], help="volume settings were undone, as batch does by default")


def run(args: argparse.Namespace) -> int:
    from streamndr.report.tables import fit as report
    from streamndr.study.fitting import fit_each, measures_in, predictor_names
    from streamndr.study.tables import read_table

    check_plot(args.plot)
    check_outputs([args.save, args.plot], [args.table])
    table = read_table(args.table, [args.target])
    partners: tuple[str, ...]
    if args.measures and args.measures != ["all"]:
        bases, partners = [predictor_names(table, names) for names in args.measures], ()
    else:
        bases, partners = [(name,) for name in measures_in(table, [args.target])], ("ndr",) * table.has("ndr")
    if args.partners:
        partners = predictor_names(table, args.partners)
    fits = fit_each(table, _combinations(bases, partners), args.target, args.by, vars(args), args.breakdown)

    if args.format == "table":
        print(report.table(fits, bases, partners, args.breakdown), flush=True)
    elif args.format == "json":
        print(to_json(report.objects(fits), indent=2), flush=True)
    else:
        print(to_csv(report.rows(fits)), end="", flush=True)
    if args.plot:
        from streamndr.report.plots.fit import draw_fits

        draw_fits(args.plot, fits)
    if args.save:
        best = max((fit.model for fit in fits if fit.group is None), key=lambda model: model.r or 0)
        best.save(args.save)
        say(f"Saved the model on {report.label(best.measures)} (r = {best.r:.3f}) to {args.save}.")
        _say_what_it_cannot_do(best)
    return OK


def _say_what_it_cannot_do(model: Model) -> None:
    for streaming, verdict in (
        (False, "It is for Model.predict alone."),
        (True, "It can score files, but not run live."),
    ):
        try:
            model.for_scoring(streaming=streaming)
        except ValueError as reason:
            say(f"{verdict} {reason}")
            return


def _combinations(bases: Sequence[tuple[str, ...]], partners: Sequence[str]) -> list[tuple[str, ...]]:
    """Each base alone and with each partner. The same measures in another order are the same model."""
    found: dict[frozenset[str], tuple[str, ...]] = {}
    for base in bases:
        for measures in (base, *((*base, partner) for partner in partners if partner not in base)):
            found.setdefault(frozenset(measures), measures)
    return list(found.values())
