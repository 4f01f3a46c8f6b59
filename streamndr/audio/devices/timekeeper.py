"""A device's frame count against the clock. Many hosts lose audio, or stop, without a flag or an error."""

import math

DRIFT = 0.002
"""A device's clock may run this much slower than the computer's."""
SETTLING_SECONDS = 1.0
"""Buffers are still filling this soon after the start."""
CATCH_UP_SECONDS = 0.5
"""Late audio that has flowed this long without catching up never will."""
DEAD_SECONDS = 2.0
"""A device that gives nothing for this long has gone. It gets twice as long to start."""
LONGEST_STEP = 0.5


class Timekeeper:
    """Holds late audio back until it is known whether the device only stalled, or lost some."""

    def __init__(self, rate: int, tolerance: float) -> None:
        """`tolerance` is how many seconds late the device's buffering alone can make it."""
        self._rate, self._tolerance = rate, tolerance
        self.vouched = 0
        """Every loss before this frame has been reported."""
        self._done = 0
        self._checked: float | None = None
        self._started = math.inf
        self._least_lag = math.inf
        self._flowing_late_since = math.inf
        self._idle = 0.0

    @property
    def is_dead(self) -> bool:
        return self._idle > DEAD_SECONDS * (1 if self._done else 2)

    def check(self, done: int, now: float) -> int:
        """Take the frames that the device had done by `now`, and return how many are newly found lost."""
        elapsed = 0.0 if self._checked is None else now - self._checked
        advanced = done > self._done
        self._done, self._checked = done, now
        # One long step shows that this process was suspended, not that the device was.
        self._idle = 0.0 if advanced else self._idle + min(elapsed, LONGEST_STEP)
        if not done:
            return 0

        lag = now - done / self._rate
        self._started = min(self._started, now)
        settling = advanced and now - self._started < SETTLING_SECONDS
        self._least_lag = lag if settling else min(self._least_lag + DRIFT * elapsed, lag)
        late = lag - self._least_lag
        if late <= self._tolerance:
            late = 0.0
        else:
            if done - self.vouched > self._tolerance * self._rate:
                self._flowing_late_since = min(self._flowing_late_since, now)
            if not advanced or now - self._flowing_late_since < CATCH_UP_SECONDS:
                return 0
        self.vouched, self._flowing_late_since = done, math.inf
        self._least_lag += late
        return round(late * self._rate)
