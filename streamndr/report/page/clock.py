"""From a time in a run to the time of day."""

from bisect import bisect_right
from datetime import UTC, datetime

from streamndr.report.text import moment

_LEAST_SLIP = 0.5


class Clock:
    """Their difference changes when a source stalls or summer time begins, so each such slip is kept."""

    def __init__(self) -> None:
        self.anchors: list[tuple[float, float]] = []
        """Pairs of a time in the run and the offset from then on. The sum is the run's local time, written as UTC."""

    @property
    def has_dates(self) -> bool:
        return bool(self.anchors)

    def see(self, time: float, time_of_day: str) -> None:
        offset = datetime.fromisoformat(time_of_day).replace(tzinfo=UTC).timestamp() - time
        if not self.anchors or abs(offset - self.anchors[-1][1]) > _LEAST_SLIP:
            self.anchors.append((time, offset))

    def show(self, time: float, form: str = "%H:%M:%S") -> str:
        """Return the time of day if it is known, and otherwise the time in the run."""
        if not self.anchors:
            return moment(time)
        _, offset = self.anchors[max(bisect_right(self.anchors, time, key=lambda anchor: anchor[0]) - 1, 0)]
        return format(datetime.fromtimestamp(time + offset, UTC), form)
