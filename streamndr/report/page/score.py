"""The page of `score --report`."""

from collections.abc import Sequence
from dataclasses import replace

from streamndr import catalogue
from streamndr.offline.signals import SignalPair
from streamndr.options import Settings
from streamndr.report.facts import channel_rows, facts
from streamndr.report.limits import Limit, breaches
from streamndr.report.page.clock import Clock
from streamndr.report.page.document import Page, tile, verdict, write_page
from streamndr.report.page.moments import excerpts_of, limited_first, with_players, worst_moments
from streamndr.report.page.timeline_chart import timeline_chart
from streamndr.report.remarks import doubts, remarks
from streamndr.report.tables.markup import Section
from streamndr.report.timeline import BinnedTimeline
from streamndr.saving import FilePath
from streamndr.scores import Scores


def write_score_page(
    path: FilePath,
    title: str,
    scores: Scores,
    timeline: BinnedTimeline,
    signals: SignalPair,
    settings: Settings,
    limits: Sequence[Limit],
    *,
    speech_only: bool,
) -> None:
    clock = Clock()
    moments = worst_moments(timeline, limited_first(timeline.worst, limits), clock)
    spans = [moment.span for moment in moments if moment.span]
    note, excerpts = excerpts_of(spans, timeline, signals, scores, settings.reference)
    moments = with_players([replace(moment, note=note) for moment in moments], dict(enumerate(excerpts)))
    tiles = [
        tile(
            catalogue.describe(name),
            value,
            limits,
            is_broken=bool(breaches([limit for limit in limits if limit.name == name], scores)),
            worst=timeline.extreme(name),
        )
        for name, value in scores.items()
    ]
    unsure, channels = doubts(scores, settings), channel_rows(scores)
    page = Page(
        title,
        "One pair. Limits apply to its summary"
        + (", and the timeline is the mean of its channels." if scores.channels else "."),
        verdict(limits, breaches(limits, scores), unsure),
        tiles=tiles,
        facts=facts(scores, speech_only=speech_only),
        remarks=[line for line in remarks(scores, settings, speech_only=speech_only) if line not in unsure],
        tables=[Section("Channels", channels, "<")] if channels else [],
        timeline=timeline_chart(timeline, limits, clock, moments),
        moments=moments,
    )
    write_page(path, page)
