"""The push for real-time chains: it allocates nothing, takes no lock, needs no GIL and never raises."""

from typing import Any

import numpy as np
from numba import types
from numba.extending import overload
from numpy.typing import NDArray

from streamndr.kernel import entry
from streamndr.kernel.codes import BAD_BLOCK, BAD_OUT, BAD_STATE, FINISHED, NO_ROOM, OUTGROWN, TOO_FAR_AHEAD
from streamndr.kernel.entry import run
from streamndr.native.foreign import FLOAT32

__all__ = [
    "BAD_BLOCK",
    "BAD_OUT",
    "BAD_STATE",
    "FINISHED",
    "NO_ROOM",
    "OUTGROWN",
    "PUSH_ADDRESS",
    "TOO_FAR_AHEAD",
    "push",
]

PUSH_ADDRESS = entry.c_push_address()
"""The address of the same push as a C function:

    int64_t push(void *state, int64_t state_bytes, const float *clean, int64_t clean_count,
                 const float *processed, int64_t processed_count, void *out, int64_t out_bytes);
"""


def push(
    state: NDArray[np.uint8], clean: NDArray[np.float32], processed: NDArray[np.float32], out: NDArray[np.void]
) -> int:
    """Push contiguous float32 blocks into `monitor.state`, from Python or from `@njit` code.

    Return how many rows of `out`, from `monitor.allocate`, were written. A negative count is one of this
    module's codes, and then nothing has changed.
    """
    count: int = entry.push(state, clean, processed, out, 0, True)
    return count


def _push_from_numba(state: Any, clean: Any, processed: Any, out: Any) -> Any:
    """Choose the compiled `push` for these argument types. What a type cannot tell is checked at run time."""
    if not (_is_vector(state) and state.dtype == types.uint8 and state.mutable):
        return lambda state, clean, processed, out: BAD_STATE
    if not all(_is_vector(block) and block.dtype == types.float32 for block in (clean, processed)):
        return lambda state, clean, processed, out: BAD_BLOCK
    if not (_is_vector(out) and isinstance(out.dtype, types.Record) and out.mutable):
        return lambda state, clean, processed, out: BAD_OUT

    def checked_push(state: Any, clean: Any, processed: Any, out: Any) -> Any:
        if not state.flags.c_contiguous:
            return BAD_STATE
        if not (clean.flags.c_contiguous and processed.flags.c_contiguous):
            return BAD_BLOCK
        if not out.flags.c_contiguous:
            return BAD_OUT
        return run(
            state.ctypes.data, len(state),
            FLOAT32, clean.ctypes.data, len(clean),
            FLOAT32, processed.ctypes.data, len(processed),
            out.ctypes.data, out.nbytes, out.itemsize,
        )  # fmt: skip

    return checked_push


def _is_vector(kind: Any) -> bool:
    return isinstance(kind, types.Array) and kind.ndim == 1


overload(push, strict=False)(_push_from_numba)
