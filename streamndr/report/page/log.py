"""The page of `report`: a run, from its log."""

import math
from collections.abc import Sequence

from streamndr.offline.signals import open_pair
from streamndr.report.facts import facts, percent
from streamndr.report.fields import is_beside, measure_of, measures_among
from streamndr.report.limits import Limit
from streamndr.report.page.document import Moment, Page, Tile, Verdict, reading, tile, verdict, write_page
from streamndr.report.page.listening import LONGEST_EXCERPT, MOST_EXCERPTS, Excerpt, cut
from streamndr.report.page.log_lines import Record
from streamndr.report.page.log_reader import MOST_EVENTS, LoggedRun
from streamndr.report.page.moments import limited_first, with_players, worst_moments
from streamndr.report.page.timeline_chart import Mark, timeline_chart
from streamndr.report.remarks import ENOUGH
from streamndr.report.tables.markup import Section
from streamndr.report.text import moment, plural
from streamndr.saving import FilePath
from streamndr.scores import COLUMNS, Scores

_NOTABLE_SECONDS = 5.0  # More than a warm-up.
_ALARM_KINDS = ("alarm", "alarm_end")


def write_log_page(path: FilePath, log: LoggedRun) -> Verdict:
    """Write the page, and return what it leads with."""
    limits = [Limit(one["name"], one["bound"], one["is_minimum"]) for one in log.run.get("limits", ())]
    alarms, summary, names = _alarms(log), _summary(log), limited_first(log.timeline.worst, limits)
    moments = _alarm_moments(alarms, log) or worst_moments(log.timeline, names, log.clock)
    events = [Mark(event["time"], event["text"]) for event in log.events if event["kind"] not in _ALARM_KINDS]
    spans = [(alarm["began"], alarm["ended"]) for alarm in alarms]
    begin, end = log.timeline.edges[[0, -1]]
    day = f", from {log.clock.show(begin, '%Y-%m-%d %H:%M')} to {log.clock.show(end, '%Y-%m-%d %H:%M')}"
    page = Page(
        log.path.name,
        f"A run of {_duration(end - begin)}{day if log.clock.has_dates else ''}. "
        f"The large figures are {'its summary' if summary else 'the means of its lines'}, over the speech.",
        _verdict(log, limits, summary),
        tiles=_tiles(log, limits, summary, alarms),
        facts=facts(summary, speech_only=True) if summary else [],
        timeline=timeline_chart(log.timeline, limits, log.clock, moments, events=events, alarms=spans),
        moments=moments,
        moments_title="Alarms, worst first" if alarms else "Worst moments",
        appendix=[_event_table(log)] if log.events else [],
    )
    write_page(path, page)
    return page.verdict


def _summary(log: LoggedRun) -> Scores | None:
    if not (stored := log.run.get("summary")):
        return None
    values: Record = {name: math.nan if value is None else value for name, value in stored.items()}
    measures = {name: values[name] for name in measures_among(values)}
    return Scores(measures, **{name: values[name] for name in COLUMNS if name in values})


def _verdict(log: LoggedRun, limits: Sequence[Limit], summary: Scores | None) -> Verdict:
    doubts, status = _doubts(log, summary), log.run.get("status")
    if status is None:
        cause = "The log stops before its run's end: it was killed, or is still going."
        if not log.run:
            cause = "This log records no limits, alarms or end of the run, so it has only the readings to show."
        if log.counts["alarm"]:
            return Verdict("bad", "Failed", [f"{plural(log.counts['alarm'], 'alarm')} came.", cause, *doubts])
        return Verdict("doubtful", "No verdict", [cause, *doubts])
    reasons = log.run.get("reasons") or [f"The run ended with status {status}."]
    if status > 1:
        return Verdict("bad", "The run broke down", [*reasons, *doubts])
    return verdict(limits, reasons if status else [], doubts)


def _doubts(log: LoggedRun, summary: Scores | None) -> list[str]:
    timeline, lines = log.timeline, []
    speech, missing = timeline.speech.sum(), timeline.missing.sum()
    judged = summary.judged if summary else 1 - timeline.unjudged.sum() / (speech or math.nan)
    if not judged > 0:
        lines.append("No speech was judged.")
    elif judged < ENOUGH or (1 - judged) * speech > _NOTABLE_SECONDS:
        lines.append(f"{percent(judged)} of the speech was judged, and {_duration((1 - judged) * speech)} was not.")
    # What processed dropped has no readings either, but its speech is judged, as muted.
    if missing - (summary.skipped if summary else 0) > _NOTABLE_SECONDS:
        lines.append(f"The log has no readings for {_duration(missing)}.")
    if summary and not summary.locked:
        lines.append("The signals were not aligned at the end.")
    if log.sampled_every:
        lines.append(f"It has one reading every {log.sampled_every:.3g} s, and says nothing of the time between them.")
    if log.is_cut_short:
        lines.append("Its last line is cut short, and was left out.")
    return lines


def _tiles(log: LoggedRun, limits: Sequence[Limit], summary: Scores | None, alarms: Sequence[Record]) -> list[Tile]:
    sounded = {alarm["measure"] for alarm in alarms}
    means = {**log.timeline.means, **(summary or {})}
    return [
        tile(measure_of(name), means[name], limits, is_broken=name in sounded, worst=log.timeline.extreme(name))
        for name in log.timeline.worst
        if not is_beside(name)
    ]


def _alarms(log: LoggedRun) -> list[Record]:
    """Join each alarm's beginning and end. One that has no end was still on when the log stopped."""
    alarms: dict[object, Record] = {}
    for event in log.events:
        if event["kind"] in _ALARM_KINDS:
            began, has_ended = event.get("began", event["time"]), event["kind"] == "alarm_end"
            ended = event["time"] if has_ended else float(log.timeline.edges[-1])
            alarm = alarms.setdefault((event["limit"], event.get("channel"), began), {})
            alarm |= {"cut_short": not has_ended} | event | {"began": began, "ended": ended}
    return list(alarms.values())


def _alarm_moments(alarms: Sequence[Record], log: LoggedRun) -> list[Moment]:
    moments: list[Moment] = []
    excerpts: dict[int, Excerpt] = {}
    for position, alarm in enumerate(sorted(alarms, key=_severity, reverse=True)):
        note = ""
        if alarm.get("clip") and len(excerpts) == MOST_EXCERPTS:
            note = f"The page has room for {MOST_EXCERPTS} clips. This one is {alarm['clip']}."
        elif alarm.get("clip"):
            try:
                excerpts[position] = _excerpt(log, alarm["clip"])
            except (ValueError, OSError):
                note = f"Its clip, {alarm['clip']}, is missing or cannot be read."
        span = alarm["began"], alarm["ended"]
        moments.append(Moment(log.clock.show(alarm["began"]), _describe(alarm), span[0], span, note=note))
    return with_players(moments, excerpts)


def _severity(alarm: Record) -> tuple[float, float]:
    """How bad it got, as a share of its measure's range, and then how long it lasted."""
    seconds = alarm["ended"] - alarm["began"]
    if alarm["worst"] is None or not measures_among([alarm["measure"]]):
        return 1.0, seconds
    return measure_of(alarm["measure"]).badness(alarm["worst"]), seconds


def _describe(alarm: Record) -> str:
    name, worst = alarm["measure"], math.nan if alarm["worst"] is None else alarm["worst"]
    measure = measure_of(name) if measures_among([name]) else None
    value = f"{measure.label} {reading(measure, worst)}" if measure else f"{name} {worst:g}"
    channel = f" in channel {alarm['channel']}" if alarm.get("channel") else ""
    seconds = _duration(alarm["ended"] - alarm["began"])
    return f"{value}{channel}, past {alarm['limit']} for {seconds}{', to the end' if alarm['cut_short'] else ''}"


def _excerpt(log: LoggedRun, clip: str) -> Excerpt:
    if not (path := log.path.parent / clip).is_file():
        raise FileNotFoundError(path)
    signals = open_pair(path, None, None, None)
    is_noisy = any(measure_of(name).reference == "noisy" for name in log.timeline.worst)
    span = 0.0, min(signals[0].seconds, LONGEST_EXCERPT)
    [excerpt] = cut(signals, [span], [(0, 0)], signals[1].gain_db or 0.0, "noisy" if is_noisy else "clean")
    return excerpt


def _event_table(log: LoggedRun) -> Section:
    rows = [[moment(event["time"]), event["text"]] for event in log.events]
    header = ["in the run", "what happened"]
    if log.clock.has_dates:
        header = ["time of day", *header]
        rows = [[log.clock.show(event["time"]), *row] for event, row in zip(log.events, rows, strict=True)]
    total = log.counts.total()
    title = plural(total, "event") + (f", of which the first {MOST_EVENTS} of each kind" if total > len(rows) else "")
    return Section(title, [header, *rows], "<<<")


def _duration(seconds: float) -> str:
    if seconds < 120:
        return f"{seconds:.1f} s"
    hours, minutes = divmod(round(seconds / 60), 60)
    return f"{hours} h {minutes} min" if hours else f"{minutes} min"
