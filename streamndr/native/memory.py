"""Lays a graph of structs out in one byte array."""

from ctypes import addressof, c_char
from typing import Any, Generic, TypeVar, cast

import numpy as np
from numpy.typing import NDArray

from streamndr.native.structs import WORD, Bytes, Cumulative, Struct, fields
from streamndr.native.views import NUMBERS, REFERENCE, view_of

S = TypeVar("S", bound=Struct)

_CACHE_LINE = 64


def aligned_zeros(size: int) -> Bytes:
    """Allocate on a cache line. That is faster for vector loads, though the kernel does not rely on it."""
    spare = np.zeros(size + _CACHE_LINE, np.uint8)
    start = -addressof(c_char.from_buffer(spare.data)) % _CACHE_LINE  # `spare.ctypes` is several times as slow.
    return spare[start : start + size]


class Blueprint(Generic[S]):
    """The first bytes of a state. Arrays of zeros come last and are not stored, so building one is cheap."""

    def __init__(self, root: S, cumulative: NDArray[Any] | None = None) -> None:
        """The array `cumulative`, of `cumulative_bytes`, is laid over all that is `Cumulative`."""
        self.root = root
        parts = _parts(root, {})
        self._offsets: dict[int, int] = {}
        self.size = 0
        self._place(root, _CACHE_LINE)
        self.size = self._offsets[id(cumulative)] = _rounded_up(self.size, _CACHE_LINE)
        parts.pop(id(cumulative), None)
        for part in _cumulative(parts):
            self._place(part, WORD)
        self.size = _rounded_up(self.size, _CACHE_LINE)
        for part in parts.values():
            if isinstance(part, Struct):
                self._place(part, WORD)
        for part in parts.values():
            if isinstance(part, list) or (isinstance(part, np.ndarray) and part.any()):
                self._place(part, _CACHE_LINE)
        self._head = np.zeros(self.size, np.uint8)
        for part in sorted(parts.values(), key=_size):  # Small arrays lie together, on few pages.
            self._place(part, _CACHE_LINE)
        for part in parts.values():
            self._write(part)

    def build(self) -> Bytes:
        """Return a new state."""
        state = aligned_zeros(self.size)
        state[: len(self._head)] = self._head
        return state

    def restore(self, state: Bytes) -> None:
        """Make a state as new. This touches every page, so none faults in later."""
        state[: len(self._head)] = self._head
        state[len(self._head) :] = 0

    def view(self, state: Bytes, part: Any) -> Any:
        """Return one of the structs that this was made from, as it now is in `state`."""
        return view_of(type(part), state.data, self._offsets[id(part)])

    def view_root(self, state: Bytes) -> S:
        return cast(S, view_of(type(self.root), state.data, 0))

    def preset(self) -> S:
        """Return the root as every new state will have it."""
        return self.view_root(self._head)

    def _place(self, part: Any, alignment: int) -> None:
        if id(part) not in self._offsets:
            self._offsets[id(part)] = _rounded_up(self.size, alignment)
            self.size = self._offsets[id(part)] + _size(part)

    def _write(self, part: Any) -> None:
        start = self._offsets[id(part)]
        if isinstance(part, list):
            part = np.array([self._offsets[id(item)] - start for item in part], np.int64)
        if isinstance(part, np.ndarray):
            if start < len(self._head):
                self._head[start : start + part.nbytes] = part.ravel().view(np.uint8)
            return
        for name, field in fields(type(part)).items():
            value, at = getattr(part, name), start + field.offset
            if field.annotation in NUMBERS:
                NUMBERS[field.annotation].pack_into(self._head.data, at, value)
            elif field.element:
                assert isinstance(value, list) or value.dtype == field.element, name
                length = len(value) if isinstance(value, list) else value.size
                REFERENCE.pack_into(self._head.data, at, self._offsets[id(value)] - start, length)
            else:
                NUMBERS[int].pack_into(self._head.data, at, self._offsets[id(value)] - start)


def cumulative_bytes(root: Struct) -> int:
    return _rounded_up(sum(_rounded_up(_size(part), WORD) for part in _cumulative(_parts(root, {}))), _CACHE_LINE)


def _cumulative(parts: dict[int, Any]) -> list[Any]:
    """Return the arrays of the `Cumulative` structs, and then the structs."""
    structs = [part for part in parts.values() if isinstance(part, Cumulative)]
    values = (getattr(struct, name) for struct in structs for name in fields(type(struct)))
    return [*(value for value in values if isinstance(value, np.ndarray)), *structs]


def _size(part: Any) -> int:
    if isinstance(part, Struct):
        return sum(field.size for field in fields(type(part)).values())
    return WORD * len(part) if isinstance(part, list) else int(part.nbytes)


def _rounded_up(size: int, multiple: int) -> int:
    return size + -size % multiple


def _parts(part: Any, found: dict[int, Any]) -> dict[int, Any]:
    """Collect every struct, list and array that `part` reaches, each once."""
    if id(part) not in found:
        found[id(part)] = part
        if isinstance(part, Struct):
            part = [getattr(part, n) for n, f in fields(type(part)).items() if f.annotation not in NUMBERS]
        for child in part if isinstance(part, list) else ():
            _parts(child, found)
    return found
