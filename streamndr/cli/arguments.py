"""Arguments that several commands share."""

import argparse
import math
from collections.abc import Iterable, Mapping, Sequence
from functools import partial
from typing import cast

from streamndr import catalogue
from streamndr.model import BUILT_IN
from streamndr.options import Options
from streamndr.report.limits import Limit

FORMATS = ("table", "json", "csv")


def add_monitor_options(
    parser: argparse.ArgumentParser, *, streaming: bool, usual: Mapping[str, Sequence[str]] = catalogue.COMMAND_MEASURES
) -> None:
    """Add every option of a Monitor, with the `usual` measures for each reference. `monitor_options` collects them."""
    parser.set_defaults(usual_measures=usual)
    group = parser.add_argument_group("measuring")
    choices = [m.name for m in catalogue.MEASURES.values() if m.streaming or not streaming]
    add_measures(group, f"any of {', '.join(choices)}, or all (default: {','.join(usual['clean'])})")
    group.add_argument(
        "--reference",
        choices=catalogue.DEFAULT_MEASURES,
        help="what the first signal is: clean speech, or the noisy input of an enhancer (default: clean)",
    )
    add_alignment(group)
    add_windows(group)
    group.add_argument(
        "--model",
        metavar="MODEL",
        help=f"add `predicted` words correct, from a file that `fit --save` wrote, {' or '.join(BUILT_IN)}",
    )


def add_measures(parser: argparse._ActionsContainer, help_text: str) -> None:
    """Add `-m`, which gives a list of names and may be repeated."""
    parser.add_argument("-m", "--measures", action="extend", type=names, metavar="A,B", help=help_text)


def add_alignment(parser: argparse._ActionsContainer) -> None:
    """Add the options that line processed up with clean, in time and in level."""
    parser.add_argument(
        "--delay", type=_number_or_auto, metavar="SECONDS", help="how far processed lags clean (default: auto)"
    )
    parser.add_argument(
        "--max-delay",
        type=number,
        metavar="SECONDS",
        help="how far auto looks each way (default: 10)",
    )
    parser.add_argument(
        "--gain-db",
        type=_number_or_auto,
        metavar="DB",
        help="a gain to apply to processed first (default: auto, which undoes a volume setting)",
    )


def add_windows(parser: argparse._ActionsContainer) -> None:
    """Add the paper's K, L and SNR_U."""
    parser.add_argument("--k-frames", type=count, metavar="K", help="NDR's window in 8 ms hops (default: 192)")
    parser.add_argument("--l-frames", type=count, metavar="L", help="the other windows (default: 192)")
    parser.add_argument("--snr-u-db", type=number, metavar="DB", help="NDR's SNR_U (default: 4)")


def monitor_options(args: argparse.Namespace, also_limited: Iterable[str] = ()) -> Options:
    """Return only the options that were given, so that a model can set the rest.

    A measure that has a limit is measured, whether or not `-m` names it.
    """
    given = {name: value for name in Options.__annotations__ if (value := getattr(args, name, None)) is not None}
    limited = [*(limit.name for limit in getattr(args, "limits", ())), *also_limited]
    if catalogue.PREDICTED.name in limited and "model" not in given:
        raise ValueError("A limit on predicted needs a model. Add --model.")
    if usual := getattr(args, "usual_measures", None):
        named = given.get("measures", usual[given.get("reference", "clean")])
        given["measures"] = [*named, *(name for name in limited if name in catalogue.MEASURES)]
    return cast(Options, given)


def add_channel(parser: argparse._ActionsContainer) -> None:
    """Add `--channel`. People count from 1, and `args.channel` from 0, as Python's `channel` does."""
    parser.add_argument(
        "--channel",
        type=lambda text: count(text) - 1,
        metavar="N",
        help="use this channel of multi-channel files, counting from 1 (default: each, scored apart)",
    )


def add_whole_file_options(parser: argparse._ActionsContainer, *, speech_only: bool = True) -> None:
    """Add what `score` takes beside a Monitor's options."""
    add_channel(parser)
    parser.add_argument("--trim", action="store_true", help="score the common part, even if a signal is cut short")
    if speech_only:
        parser.add_argument("--speech-only", action="store_true", help="leave the pauses out of the scores")


def add_treatments(parser: argparse._ActionsContainer) -> None:
    """Add the columns of a listening test: `args.target`, and the list `args.by`."""
    parser.add_argument("--target", required=True, metavar="COLUMN", help="the listeners' words correct")
    parser.add_argument(
        "--by",
        action="extend",
        type=names,
        default=[],
        metavar="COLUMNS",
        help="average the rows that agree in these columns into one treatment (default: each row is one)",
    )


def add_workers(parser: argparse._ActionsContainer) -> None:
    """Add the choice of where a corpus is scored."""
    parser.add_argument("-j", "--jobs", type=count, metavar="N", help="workers to use (default: one per core)")
    parser.add_argument("--scheduler", metavar="ADDRESS", help="score on this Dask cluster instead")


def add_format(parser: argparse._ActionsContainer) -> None:
    """Add `--format`."""
    parser.add_argument("--format", choices=FORMATS, default="table", help="(default: table)")


def add_limits(parser: argparse._ActionsContainer) -> None:
    """Add `--min` and `--max`, which gather in `args.limits`."""
    for flag, side in (("--min", "below"), ("--max", "above")):
        parser.add_argument(
            flag,
            dest="limits",
            action="append",
            default=[],
            type=partial(_limit, is_minimum=flag == "--min"),
            metavar="MEASURE=VALUE",
            help=f"a limit that the measure must not go {side}, or the exit status is 1; may be repeated",
        )


def add_plot(parser: argparse._ActionsContainer, what: str) -> None:
    """Add `--plot`."""
    parser.add_argument("--plot", metavar="FILE", help=f"draw {what} to a .png, .svg or .pdf file")


def add_report(parser: argparse._ActionsContainer) -> None:
    """Add `--report`."""
    parser.add_argument("--report", metavar="FILE.html", help="write the result as one page that needs no network")


def names(text: str) -> list[str]:
    """An argument type: names with commas between them."""
    return [name.strip() for name in text.split(",")]


def number(text: str) -> float:
    """An argument type: a finite number."""
    try:
        if math.isfinite(value := float(text)):
            return value
    except ValueError:
        pass
    raise argparse.ArgumentTypeError(f"{text!r} is not a number, such as 0.5")


def count(text: str) -> int:
    """An argument type: a whole number from 1 up."""
    if not text.strip().isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a whole number from 1 up")
    return int(text)


def counts(text: str) -> list[int]:
    """An argument type: whole numbers from 1 up, with commas between them."""
    return [count(item) for item in text.split(",")]


def _number_or_auto(text: str) -> float | str:
    try:
        return "auto" if text.lower() == "auto" else number(text)
    except argparse.ArgumentTypeError:
        raise argparse.ArgumentTypeError(f"{text!r} is neither auto nor a number, such as 0.02") from None


def _limit(text: str, *, is_minimum: bool) -> Limit:
    name, equals, bound = text.partition("=")
    name = name.strip().lower()
    if not equals:
        raise argparse.ArgumentTypeError(f"{text!r} is not a limit, such as ndr=0.8")
    choices = [*catalogue.MEASURES, catalogue.PREDICTED.name, *catalogue.LIMITED_FACTS]
    if name not in choices:
        raise argparse.ArgumentTypeError(f"unknown measure {name!r}. Choose from {', '.join(choices)}")
    return Limit(name, number(bound), is_minimum)
