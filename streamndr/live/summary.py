"""The summary that ends a live run."""

import math

from streamndr import catalogue
from streamndr.live.session import Session
from streamndr.report.remarks import remarks
from streamndr.report.text import columns, figure, indented, moment, plural
from streamndr.scores import Scores


def closing_lines(session: Session, alarm_count: int | None) -> list[str]:
    """Return the scores, the facts of the run and any remarks. `alarm_count` is None if no limit was set."""
    scores = session.summary()
    lines = [
        f"Summary over the speech in {moment(session.seconds)}:",
        *indented(_table(scores, session.untreated_summary())),
        *indented(_facts(scores, session, alarm_count)),
    ]
    if all(map(math.isnan, scores.values())):
        unchecked = "" if alarm_count is None else ", and no limit was checked"
        return [*lines, f"No speech came after the warm-up, so there is nothing to summarise{unchecked}."]
    return lines + remarks(scores, speech_only=True, gain_db=session.monitor.settings.gain_db)


def _table(scores: Scores, untreated: Scores | None) -> str:
    rows = [["", "processed", "untreated", "change", ""]] if untreated else []
    for name, value in scores.items():
        beside = [figure(untreated[name]), figure(value - untreated[name], "+.3f")] if untreated else []
        rows.append([name, figure(value), *beside, catalogue.describe(name).label])
    return columns(rows, "<>>><" if untreated else "<><")


def _facts(scores: Scores, session: Session, alarm_count: int | None) -> str:
    facts = [f"delay {1000 * scores.delay:z.1f} ms" if scores.locked else "no lock"]
    if not math.isnan(scores.level_db):
        facts.append(f"level {scores.level_db:+z.1f} dB" if math.isfinite(scores.level_db) else "output muted")
    if session.dropouts:
        facts.append(f"{session.lost_seconds:.2f} s of audio lost in {plural(session.dropouts, 'gap')}")
    if scores.bad_samples:
        facts.append(f"{plural(scores.bad_samples, 'bad sample')} taken as zero")
    if alarm_count is not None:
        facts.append(plural(alarm_count, "alarm"))
    return ", ".join(facts)
