"""The page of `batch --report`: the comparison, and the worst files."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from itertools import islice

from streamndr import catalogue
from streamndr.report.limits import Limit, breaches
from streamndr.report.page.batch_charts import spread_chart, trade_off_chart
from streamndr.report.page.clock import Clock
from streamndr.report.page.document import Moment, Page, Tile, Verdict, reading, verdict, write_page
from streamndr.report.page.listening import LONGEST_EXCERPT, Excerpt
from streamndr.report.page.moments import excerpts_of, in_turns, limited_first, with_players, worst_moments
from streamndr.report.remarks import is_in_doubt
from streamndr.report.tables.batch import sections
from streamndr.report.tables.markup import Section
from streamndr.report.text import moment, plural
from streamndr.report.tracing import ScoreArguments, signals_of, timeline_of
from streamndr.saving import FilePath
from streamndr.scores import Scores
from streamndr.study.comparison import Comparison, System, worst_pairs
from streamndr.study.pairs import Pair

_WORST_FILES = 6


def write_batch_page(
    path: FilePath,
    comparison: Comparison,
    inputs: Callable[[Pair], ScoreArguments],
    limits: Sequence[Limit],
    *,
    remarks: Sequence[str],
    broken: Sequence[str],
    failures: Sequence[str],
    baseline: Section | None = None,
) -> None:
    """`broken` and `failures` are the lines that gave status 1 and 2."""
    everyone = [scores for system in comparison.systems for _, scores in system.scored]
    in_doubt = sum(map(is_in_doubt, everyone))
    doubts = [f"{plural(in_doubt, 'pair')} could not be aligned, or had speech that was not judged."] * bool(in_doubt)
    outcome = verdict([*limits, *["the drops allowed since the baseline"] * bool(baseline)], broken, doubts)
    if failures:
        outcome = Verdict("bad", "Failed" if broken else "Not every pair was scored", [*broken, *failures, *doubts])
    names = [system.name for system in comparison.systems]
    title = " against ".join(reversed(names)) if len(names) < 3 else plural(len(names), "system")
    page = Page(title, f"{plural(len(everyone), 'pair')} scored. Limits apply to each.", outcome, remarks=remarks)
    if everyone:
        *tables, worst = sections(comparison)
        points = comparison.trade_off()
        page = replace(
            page,
            tiles=[_tile(system, limits) for system in comparison.systems if limits],
            tables=[tables[0]._replace(title="Means"), *tables[1:], *filter(None, [baseline])],
            charts=[
                *([trade_off_chart(points, names)] if points else []),
                *(spread_chart(comparison.systems, name, limits) for name in comparison.measures),
            ],
            moments=_worst_files(comparison, inputs, limits),
            moments_title="Worst files",
            appendix=[worst._replace(title="Each system's worst files")],
        )
    write_page(path, page)


def _tile(system: System, limits: Sequence[Limit]) -> Tile:
    count = sum(bool(breaches(limits, scores)) for _, scores in system.scored)
    details = ["pairs broke a limit", *[f"{system.failed:,} could not be scored"] * bool(system.failed)]
    return Tile(
        system.name, f"{count:,} of {len(system.scored):,}", details, "bad" if count or system.failed else "plain"
    )


def _worst_files(
    comparison: Comparison, inputs: Callable[[Pair], ScoreArguments], limits: Sequence[Limit]
) -> list[Moment]:
    moments: list[Moment] = []
    excerpts: dict[int, Excerpt] = {}
    for position, (name, pair, scores) in enumerate(islice(_worst_first(comparison, limits), _WORST_FILES)):
        measure = catalogue.describe(name)
        shown = Moment(pair.file, f"{measure.label} {reading(measure, scores[name])} in {pair.system}")
        try:
            note, excerpts[position] = _listen(inputs(pair), scores, measure.live or name)
        except (ValueError, OSError) as error:
            note = f"It cannot be played. {error}"
        moments.append(replace(shown, note=note))
    return with_players(moments, excerpts)


def _worst_first(comparison: Comparison, limits: Sequence[Limit]) -> Iterator[tuple[str, Pair, Scores]]:
    scored = [item for system in comparison.systems for item in system.scored]

    def ranked(name: str) -> list[tuple[str, Pair, Scores]]:
        return [(name, pair, scores) for pair, scores in worst_pairs(scored, name, _WORST_FILES)]

    seen = set()
    for found in in_turns(map(ranked, limited_first(comparison.measures, limits))):
        if id(found[1]) not in seen:
            seen.add(id(found[1]))
            yield found


def _listen(inputs: ScoreArguments, scores: Scores, name: str) -> tuple[str, Excerpt]:
    """Return a note and the whole of a short file, or of a long one the stretch that is worst by this measure."""
    signals = signals_of(inputs)
    timeline, span, notes = timeline_of(inputs, signals), (0.0, signals[0].seconds), []
    if span[1] > LONGEST_EXCERPT:
        worst = worst_moments(timeline, [name, *timeline.worst], Clock(), 1)
        span = next((one.span for one in worst if one.span), span)
        notes.append(f"From {moment(span[0])} of {moment(signals[0].seconds)}.")
    channel, [excerpt] = excerpts_of([span], timeline, signals, scores, inputs.get("reference") or "clean")
    return " ".join(filter(None, [*notes, channel])), excerpt
