"""The groups that columns such as noise and snr_db split a corpus into."""

import re
from collections.abc import Iterable, Sequence

from streamndr.study.pairs import Pair
from streamndr.study.tables import as_table, column_key, tidied

RECORD_FIELDS = ("system", "measure", "mean", "pairs", "failed", "against", "difference", "low", "high", "files")
"""What a record of a comparison holds beside the columns of its group."""


def check_breakdown(titles: Iterable[str], pairs: Sequence[Pair]) -> list[str]:
    """Return the columns as the pairs spell them, and refuse any that cannot split a comparison."""
    known, found = {column_key(title): title for title in pairs[0].carried}, []
    for title in titles:
        if column_key(title) in RECORD_FIELDS:
            raise ValueError(f"A comparison has a column {title} of its own, so it cannot be split by one.")
        if not (spelling := known.get(column_key(title))):
            instead = f"They have: {', '.join(known.values())}." if known else "Name one in --match or in a manifest."
            raise ValueError(f"The pairs have no column {title} to break down by. {instead}")
        # This refuses car beside Car.
        as_table({spelling: [pair.carried[spelling] for pair in pairs]}, []).labels(spelling)
        found.append(spelling)
    return list(dict.fromkeys(found))


def group_of(pair: Pair, titles: Sequence[str]) -> tuple[str, ...]:
    """Return the pair's labels, spelt so that 5 and 5.0 are one. A column that it lacks is empty."""
    return tuple(str(as_number(tidied(str(pair.carried.get(title, ""))))) for title in titles)


def in_order(groups: list[tuple[str, ...]]) -> list[tuple[str, ...]]:
    """Numbers rise, so that 5 dB comes before 10. Other labels keep the order in which they came."""
    ranks = [{label: rank for rank, label in enumerate(dict.fromkeys(column))} for column in zip(*groups, strict=True)]

    def place(label: str, rank: dict[str, int]) -> tuple[bool, float]:
        number = as_number(label)
        return (True, rank[label]) if isinstance(number, str) else (False, number)

    return sorted(groups, key=lambda labels: tuple(map(place, labels, ranks)))


def as_number(label: str) -> str | float:
    """Read -5 and 2.5 as numbers, but leave an id such as 007 alone."""
    if not re.fullmatch(r"[-+]?(0|[1-9]\d{0,14})(\.\d+)?", label, re.ASCII):
        return label
    return float(label) if float(label) % 1 else int(float(label))
