"""Which readings the summaries, the alarms, the meter and the plots judge."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Readings = NDArray[Any]


def in_speech(readings: Readings) -> NDArray[np.bool_]:
    """Mark the readings that are past their warm-up and not in a pause."""
    marks: NDArray[np.bool_] = readings["ready"] & readings["active"]
    return marks
