"""The library's entry points, beside the kernel's own `streamndr_run`. Each checks what C has given it."""

from collections.abc import Callable

from numba import types

from streamndr.kernel.codes import BAD_OUT, BAD_STATE, NO_ROOM
from streamndr.kernel.engine import TAG, Engine
from streamndr.kernel.entry import LAST, run
from streamndr.kernel.summary import summarise
from streamndr.measures.results import VALUES
from streamndr.native.compiler import compiled
from streamndr.native.entries import export
from streamndr.native.foreign import FLOAT32, doubles_at, ints_at, struct_at
from streamndr.native.structs import WORD

_engine_at = struct_at(Engine)


@compiled
def _size(state: int, state_bytes: int) -> int:
    """Return the size of the state that is in this memory, which may be larger, or 0 if none is."""
    if not state or state_bytes < 16:
        return 0
    engine = _engine_at(state)
    return engine.size if engine.tag == TAG and engine.size <= state_bytes else 0


def _push(
    state: int, state_bytes: int, clean: int, clean_count: int, processed: int, processed_count: int,
    out: int, out_bytes: int, row_bytes: int,
) -> int:  # fmt: skip
    count: int = run(
        state, _size(state, state_bytes), FLOAT32, clean, clean_count, FLOAT32, processed, processed_count,
        out, out_bytes, row_bytes,
    )  # fmt: skip
    return count


def _finish(state: int, state_bytes: int, out: int, out_bytes: int, row_bytes: int) -> int:
    size = _size(state, state_bytes)
    # The kernel would leave out the rows that it has no room for.
    if size and out and not _engine_at(state).is_finished and out_bytes < row_bytes * _engine_at(state).last_rows():
        return NO_ROOM
    count: int = run(state, size, LAST, 0, 0, LAST, 0, 0, out, out_bytes, row_bytes)
    return count


def _mark_gap(state: int, state_bytes: int) -> int:
    if not _size(state, state_bytes):
        return BAD_STATE
    _engine_at(state).mark_gap()
    return 0


def _latest(state: int, state_bytes: int, out: int, out_bytes: int, scratch: int) -> int:
    if not _size(state, state_bytes):
        return BAD_STATE
    engine = _engine_at(state)
    if not out:
        return BAD_OUT
    if out_bytes < engine.rows.size:
        return NO_ROOM
    return engine.latest.read(doubles_at(scratch, VALUES), engine.rows, out)


def _summary(
    state: int, state_bytes: int, speech_only: int, slots: int, count: int, out: int, out_bytes: int, size: int
) -> int:
    if not _size(state, state_bytes):
        return BAD_STATE
    if not out:
        return BAD_OUT
    if out_bytes < size:
        return NO_ROOM
    summarise(_engine_at(state), ints_at(slots, count), speech_only != 0, doubles_at(out, size // WORD))
    return 0


def _export(function: Callable[..., int]) -> None:
    signature = types.int64(*[types.int64] * function.__code__.co_argcount)
    export(f"streamndr_kernel{function.__name__}", function, signature)


for _function in _push, _finish, _mark_gap, _latest, _summary:
    _export(_function)
