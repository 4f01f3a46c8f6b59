"""What a push returns when it refuses. It has then changed nothing."""

BAD_STATE = -1
"""The state is not a monitor's, or was made by another version of streamndr."""
BAD_BLOCK = -2
"""A block is not a contiguous one-dimensional float32 array."""
BAD_OUT = -3
"""`out` is not an array from this monitor's `allocate`."""
NO_ROOM = -4
"""`out` is too short for the readings that these blocks complete."""
TOO_FAR_AHEAD = -5
"""One stream would be further ahead of the other than the monitor can hold."""
FINISHED = -6
"""The monitor has been finished, and not reset since."""
OUTGROWN = -7
"""The delay has grown past what the monitor can hold. It needs a reset, or a larger `max_delay`."""
