"""The summary that ends a live run."""

from streamndr import catalogue
from streamndr.live.session import Session
from streamndr.readings import TRUE, UNTREATED
from streamndr.report.facts import channel_lines, facts
from streamndr.report.remarks import remarks
from streamndr.report.text import columns, figure, indented, moment, plural
from streamndr.scores import Scores


def closing_lines(session: Session) -> list[str]:
    """Return the scores, the facts of the run, any remarks, and why it failed if it did."""
    scores = session.summary()
    since = f", from the reset at {moment(session.reset_at)}" if session.reset_at else ""
    lines = [
        f"Summary over the speech in {moment(session.seconds)}{since}:",
        *indented(_table(scores, session.companion_summaries())),
        *(f"  {line}" for line in channel_lines(scores)),
        *indented(", ".join([*facts(scores, speech_only=True), *_facts_of_the_run(session)])),
    ]
    if scores.seconds:
        lines += remarks(scores, session.setup.settings, speech_only=True, ran_enhancer=session.setup.has_untreated)
    else:
        lines.append("No speech came after the warm-up, so there is nothing to summarise.")
    return lines + session.failures()


def _table(scores: Scores, companions: dict[str, Scores]) -> str:
    untreated = companions.get(UNTREATED)
    rows = [["", "processed", "untreated", "change", ""]] if untreated else []
    for name, value in scores.items():
        beside = [figure(untreated[name]), figure(value - untreated[name], "+.3f")] if untreated else []
        rows.append([name, figure(value), *beside, catalogue.describe(name).label])
    for name, value in companions.get(TRUE, {}).items():
        rows.append([TRUE + name, figure(value), "", "", f"{catalogue.describe(name).label}, from the clean speech"])
    return columns(rows, "<>>><" if untreated else "<><")


def _facts_of_the_run(session: Session) -> list[str]:
    phrases = []
    if session.dropouts:
        phrases.append(f"{session.lost_seconds:.2f} s of audio lost in {plural(session.dropouts, 'gap')}")
    if session.setup.limits:
        phrases.append(plural(len(session.alarms), "alarm"))
    return phrases
