"""What a summary rests on, in the words that `score`, `watch` and the page all use."""

import math

from streamndr import catalogue
from streamndr.report.text import columns, figure, plural
from streamndr.scores import Scores

_CHANNELS_DIFFER = 0.01  # Of a measure's range.


def facts(scores: Scores, *, speech_only: bool = False) -> list[str]:
    """Return a short phrase for each fact, to be joined with commas."""
    has_delay = any(part.locked for part in (scores, *scores.channels.values()))
    phrases = [f"delay {1000 * scores.delay:z.1f} ms" if has_delay else "no lock"]
    if not math.isnan(scores.level_db):
        phrases.append(f"level {scores.level_db:+z.1f} dB" if math.isfinite(scores.level_db) else "output muted")
    if scores.gain_db:
        phrases.append(f"gain {scores.gain_db:+z.1f} dB")
    if speech_only:
        phrases.append(f"{scores.seconds:.1f} s of speech")
    else:
        phrases += [f"{scores.seconds:.1f} s scored", f"{figure(scores.speech, '.0%')} speech"]
    phrases += [
        "nothing judged" if math.isnan(scores.judged) else f"{percent(scores.judged)} judged",
        f"{scores.skipped:.2f} s skipped",
        f"{scores.inserted:.2f} s inserted",
    ]
    if scores.bad_samples:
        phrases.append(f"{plural(scores.bad_samples, 'bad sample')} taken as zero")
    return phrases


def percent(share: float) -> str:
    """Round down, so that 100% means all."""
    return f"{math.floor(100 * share + 1e-9)}%"


def channel_lines(scores: Scores) -> list[str]:
    """Return a table of each channel's values, or nothing if their mean speaks for them all."""
    rows = channel_rows(scores)
    return columns(rows).split("\n") if rows else []


def channel_rows(scores: Scores) -> list[list[str]]:
    """Return the cells of that table, with its header first."""
    if not any(_differs(name, part[name], scores[name]) for part in scores.channels.values() for name in scores):
        return []
    rows = [[str(number + 1), *map(figure, part.values())] for number, part in scores.channels.items()]
    return [["channel", *scores], *rows]


def _differs(name: str, value: float, mean: float) -> bool:
    measure = catalogue.describe(name)
    return not abs(measure.share(value) - measure.share(mean)) <= _CHANNELS_DIFFER / 2
