"""The table of `score`."""

from streamndr import catalogue
from streamndr.report.text import columns, figure
from streamndr.scores import Scores


def table(scores: Scores) -> str:
    """Return a row for each measure, above a line on what was scored."""
    values = [[name, figure(value, ".4f"), catalogue.describe(name).label] for name, value in scores.items()]
    facts = [
        f"delay {figure(scores.delay * 1000, '.1f')} ms" if scores.locked else "no delay found",
        f"level {figure(scores.level_db, '+.1f')} dB",
        f"{scores.seconds:.1f} s scored",
        f"{figure(scores.speech, '.0%')} speech",
    ]
    return f"{columns(values, '<><')}\n\n{', '.join(facts)}"
