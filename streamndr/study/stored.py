"""The rows of an earlier `batch`, read back as outcomes."""

import math
from collections.abc import Sequence

from streamndr.scores import Scores
from streamndr.study import columns
from streamndr.study.corpus import Outcome
from streamndr.study.pairs import CLASH_PREFIX, Pair
from streamndr.study.tables import Table

REQUIRED = ("system", "clean")


def stored_outcomes(table: Table, measures: Sequence[str], carried: Sequence[str]) -> list[Outcome[Scores]]:
    """Read these measures and these further columns. The attributes of Scores, such as `delay`, are not read."""
    values = {name: columns.numbers(table, name, may_be_missing=True).tolist() for name in measures}
    further = {title: table.labels(CLASH_PREFIX * table.has(CLASH_PREFIX + title) + title) for title in carried}
    system, clean, processed, error = (
        table.column(title) if table.has(title) else [""] * len(table.rows)
        for title in (*REQUIRED, "processed", "error")
    )
    outcomes = []
    for row in range(len(table.rows)):
        pair = Pair(system[row], clean[row], processed[row], "", {title: further[title][row] for title in carried})
        scores = Scores({name: values[name][row] for name in measures}, math.nan, True, math.nan, math.nan, math.nan, 0)
        outcomes.append(Outcome(pair, None if error[row] else scores, error[row] or None))
    return outcomes
