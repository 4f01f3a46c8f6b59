"""The table of `score`."""

from streamndr import catalogue
from streamndr.report.facts import channel_lines, facts
from streamndr.report.text import columns, figure
from streamndr.scores import Scores


def table(scores: Scores, *, speech_only: bool) -> str:
    """Return a row for each measure, each channel's values if they differ, and a line on what was scored."""
    values = [[name, figure(value, ".4f"), catalogue.describe(name).label] for name, value in scores.items()]
    parts = columns(values, "<><"), "\n".join(channel_lines(scores)), ", ".join(facts(scores, speech_only=speech_only))
    return "\n\n".join(filter(None, parts))
