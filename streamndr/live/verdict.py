"""A run's limits, and whether it met them."""

import math
from collections.abc import Mapping, Sequence
from typing import Any, cast

from streamndr import catalogue
from streamndr.live.alarms import Alarm
from streamndr.options import Options, checked_number, resolve
from streamndr.report.limits import NO_SPEECH, Limit, breaches
from streamndr.report.text import plural
from streamndr.scores import Scores


def as_limits(minima: Mapping[str, float] | None, maxima: Mapping[str, float] | None) -> list[Limit]:
    """Check the `min` and `max` of `watch`."""
    limits = []
    for keyword, bounds in ("min", minima), ("max", maxima):
        if not isinstance(bounds, Mapping | None):
            raise TypeError(f'{keyword} must map measures to limits, such as {{"ndr": 0.7}}, not {bounds!r}.')
        for name, bound in (bounds or {}).items():
            number = checked_number(f"The limit on {name}", bound, -math.inf, math.inf, "")
            limits.append(Limit(str(name).lower(), number, is_minimum=keyword == "min"))
    return limits


def with_limited_measures(given: dict[str, Any], limits: Sequence[Limit]) -> Options:
    """Return options under which whatever has a limit is measured."""
    options = cast(Options, given)
    settings = resolve(options, streaming=True)
    unmeasured = [limit.name for limit in limits if limit.name not in (*settings.names, *catalogue.LIMITED_FACTS)]
    if catalogue.PREDICTED.name in unmeasured:
        raise ValueError("A limit on predicted needs a model. Give one.")
    return {**options, "measures": [*settings.measures, *unmeasured]}


def failures(limits: Sequence[Limit], alarms: Sequence[Alarm], summary: Scores) -> list[str]:
    """Return why a run fails, if it does.

    The summary must meet the limits too: speech can be damaged throughout in bursts that never outlast the hold.
    """
    if not limits:
        return []
    reasons = [f"{plural(len(alarms), 'alarm')} {'was' if len(alarms) == 1 else 'were'} raised."] if alarms else []
    if not any(part.seconds for part in summary.channels.values() or [summary]):
        return reasons or [NO_SPEECH]
    alarmed = {alarm.limit for alarm in alarms}
    return reasons + breaches([limit for limit in limits if limit not in alarmed], summary)
