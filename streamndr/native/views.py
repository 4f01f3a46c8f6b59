"""Lets Python read and write a struct inside a state. Its fields are the live bytes, and its methods run as Python."""

import struct as binary
from functools import cache
from typing import Any

import numpy as np

from streamndr.native.structs import Field, fields

NUMBERS = {int: binary.Struct("q"), float: binary.Struct("d"), bool: binary.Struct("?")}
REFERENCE = binary.Struct("qq")


def view_of(struct: type, state: memoryview, start: int) -> Any:
    view: Any = object.__new__(_view_class(struct))
    view.__dict__["_state"], view.__dict__["_start"] = state, start
    return view


@cache
def _view_class(struct: type) -> type:
    members = {
        name: _number(field) if field.annotation in NUMBERS else _Part(name, field)
        for name, field in fields(struct).items()
    }
    return type(struct.__name__, (struct,), members | {"__setattr__": _assign, "_fields": fields(struct)})


def _number(field: Field) -> property:
    read, offset = NUMBERS[field.annotation].unpack_from, field.offset
    return property(lambda view: read(view._state, view._start + offset)[0])


class _Part:
    """An array or a struct. It never moves, so the view keeps it after the first look."""

    def __init__(self, name: str, field: Field) -> None:
        self._name, self._field = name, field

    def __get__(self, view: Any, _: type) -> Any:
        field, state, start = self._field, view._state, view._start
        distance, length = REFERENCE.unpack_from(state, start + field.offset)
        if field.element:
            part = np.frombuffer(state, field.element, length, start + distance)
        else:
            part = view_of(field.annotation, state, start + distance)
        view.__dict__[self._name] = part
        return part


def _assign(view: Any, name: str, value: Any) -> None:
    field = view._fields[name]
    if field.element:
        getattr(view, name)[:] = value
    else:
        NUMBERS[field.annotation].pack_into(view._state, view._start + field.offset, value)
