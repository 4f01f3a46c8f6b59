"""The kernel's entry points. The engine is compiled once, into `_run`, and the others call that by name."""

from typing import Any

from numba import types

from streamndr.dsp.stream import CallerSamples
from streamndr.kernel.codes import BAD_BLOCK, BAD_OUT, BAD_STATE, FINISHED, NO_ROOM, OUTGROWN, TOO_FAR_AHEAD
from streamndr.kernel.engine import TAG, Engine
from streamndr.measures.results import VALUES
from streamndr.native import foreign
from streamndr.native.compiler import compiled
from streamndr.native.entries import export, load_c_function, load_python_function
from streamndr.native.foreign import COLUMN, FLOAT32, FLOAT64, INT16, OBJECT, examine
from streamndr.native.plugins import all_loaded

_LONG_BLOCK = 8192
"""A push of more samples than this releases the GIL. Getting it back can take far longer than a short push."""
_LONGEST_BLOCK = 2**40
LAST = -1  # In place of a block's kind: the streams have ended.
_NO_DEADLINE = 256  # Added to clean's kind: give every row that is due, however long a mend takes. LAST has it too.

_engine_at = foreign.struct_at(Engine)


@compiled
def _refusal(state: int, state_bytes: int, clean_length: int, processed_length: int) -> int:
    if not state or state_bytes < 16:
        return BAD_STATE
    engine = _engine_at(state)
    if engine.tag != TAG or engine.size != state_bytes:
        return BAD_STATE
    if not (all_loaded(engine.measures) and all_loaded(engine.steering)):
        return BAD_STATE
    if not (0 <= clean_length < _LONGEST_BLOCK and 0 <= processed_length < _LONGEST_BLOCK):
        return BAD_BLOCK
    if engine.is_finished:
        return FINISHED
    if engine.is_outgrown:
        return OUTGROWN
    return 0 if engine.can_hold(clean_length, processed_length) else TOO_FAR_AHEAD


def _run(
    state: int, state_bytes: int,
    clean_kind: int, clean: int, clean_length: int,
    processed_kind: int, processed: int, processed_length: int,
    out: int, out_bytes: int, row_bytes: int,
) -> int:  # fmt: skip
    """Check everything, then push. A `row_bytes` of -1 means that the caller cannot tell.

    Users' cached Numba code calls this by name. Other arguments would need another name.
    """
    refusal = _refusal(state, state_bytes, clean_length, processed_length)
    if refusal:
        return refusal
    if (clean_length and not clean) or (processed_length and not processed):
        return BAD_BLOCK
    engine, room = _engine_at(state), _LONGEST_BLOCK
    if engine.rows.size:
        overlaps_state = out < state + state_bytes and state < out + out_bytes
        if (row_bytes != engine.rows.size and row_bytes != -1) or overlaps_state or (out_bytes and not out):
            return BAD_OUT
        room = out_bytes // engine.rows.size
        # Rows that a step in the delay has set free can wait for later pushes.
        if (
            room < engine.hops_in(clean_length, processed_length)
            and room < engine.hops_due(clean_length, processed_length)
            and clean_kind != LAST
        ):
            return NO_ROOM
    blocks = (
        CallerSamples(clean_kind & ~_NO_DEADLINE, clean, clean_length),
        CallerSamples(processed_kind, processed, processed_length),
    )
    return engine.run(*blocks, out, room, clean_kind == LAST, not clean_kind & _NO_DEADLINE)


def _integers(count: int) -> Any:
    return types.int64(*[types.int64] * count)


run = export("streamndr_run", _run, _integers(11))


def _push_from_c(
    state: int, state_bytes: int, clean: int, clean_length: int, processed: int, processed_length: int,
    out: int, out_bytes: int,
) -> int:  # fmt: skip
    count: int = run(
        state, state_bytes, FLOAT32, clean, clean_length, FLOAT32, processed, processed_length, out, out_bytes, -1
    )
    return count


def c_push_address() -> int:
    return load_c_function(_push_from_c, _integers(8))


@compiled
def _state(thing: object) -> tuple[int, int]:
    kind, address, length, _ = examine(thing, True)
    return (address, length) if kind == foreign.BYTES else (0, 0)


@compiled
def _block(thing: object, float32_only: bool) -> CallerSamples:
    """An array that the kernel cannot read as it is gets a length of -1."""
    kind, address, length, _ = examine(thing, False)
    needs_converting = kind in (FLOAT64, INT16) or kind >= COLUMN
    is_readable = kind == FLOAT32 or (needs_converting and not float32_only)
    return CallerSamples(kind, address, length if is_readable else -1)


def _push(state: object, clean: object, processed: object, out: object, first_row: int, float32_only: bool) -> int:
    address, size = _state(state)
    first, second = _block(clean, float32_only), _block(processed, float32_only)
    kind, rows, length, row_bytes = examine(out, True)
    if kind != foreign.RECORDS:
        rows = length = row_bytes = 0
    clean_kind = first.kind if float32_only else first.kind + _NO_DEADLINE
    is_long = max(first.length, second.length) > _LONG_BLOCK
    thread = foreign.release_gil() if is_long else 0
    count: int = run(
        address, size, clean_kind, first.address, first.length, second.kind, second.address, second.length,
        rows + first_row * row_bytes, (length - first_row) * row_bytes, row_bytes,
    )  # fmt: skip
    if is_long:
        foreign.retake_gil(thread)
    return count


def _hops_due(state: object, clean: object, processed: object) -> int:
    (address, size), lengths = _state(state), (_block(clean, False).length, _block(processed, False).length)
    return _refusal(address, size, *lengths) or _engine_at(address).hops_due(*lengths)


def _finish(state: object, out: object) -> int:
    (address, size), (_, rows, length, row_bytes) = _state(state), examine(out, True)
    thread = foreign.release_gil()
    count: int = run(address, size, LAST, 0, 0, LAST, 0, 0, rows, length * row_bytes, row_bytes)
    foreign.retake_gil(thread)
    return count


def _read_latest(state: object, values: object, row: object) -> int:
    engine = _engine_at(_state(state)[0])
    copy = foreign.doubles_at(examine(values, True)[1], VALUES)
    return engine.latest.read(copy, engine.rows, examine(row, True)[1])


push = load_python_function(_push, types.int64(OBJECT, OBJECT, OBJECT, OBJECT, types.int64, types.boolean))
hops_due = load_python_function(_hops_due, types.int64(OBJECT, OBJECT, OBJECT))
finish = load_python_function(_finish, types.int64(OBJECT, OBJECT))
read_latest = load_python_function(_read_latest, types.int64(OBJECT, OBJECT, OBJECT))
