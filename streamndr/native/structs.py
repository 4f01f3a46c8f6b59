"""`Struct`: a stage's state, as a class that both Python and compiled code can use.

Python builds a graph of structs from ordinary attributes, and `memory.Blueprint` lays it out in one byte array.
There every field is 8 bytes: a number, or the distance to another struct. An array or a list of structs is a
distance and a length. Nothing holds an address, so the bytes can be copied, pickled or handed to C.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache
from typing import Any, ClassVar, Final, get_args, get_origin, get_type_hints

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import infer_getattr, lower_getattr_generic, lower_setattr_generic, models, register_model
from numpy.typing import NDArray

from streamndr.native.compiler import templates
from streamndr.native.internals import AttributeTemplate, cgutils
from streamndr.native.mistakes import KernelError

Floats = NDArray[np.float32]
Doubles = NDArray[np.float64]
Ints = NDArray[np.int64]
Bytes = NDArray[np.uint8]

WORD = 8
_NUMBERS = {int: types.int64, float: types.float64, bool: types.boolean}
_ARRAYS = {
    NDArray[np.dtype(code).type]: np.dtype(code).name  # type: ignore[misc]
    for code in ("f4", "f8", "i1", "i2", "i4", "i8", "u1", "u2", "u4", "u8")
}


class Struct:
    """Annotated attributes are the state, and `@compiled` methods are what the kernel does with it.

    A number that is marked `Final` is faster to use.
    """


class Cumulative(Struct):
    """State that depends on every frame so far. It is saved now and then, to go back to when frames are scored again.

    Its numbers and arrays are saved, and not the structs that it refers to. Keep it to a few kilobytes.
    """


@dataclass(frozen=True)
class Field:
    offset: int
    annotation: Any
    element: str | None
    """The dtype of an array, and of the distances that stand for a list of structs."""
    is_final: bool

    @property
    def size(self) -> int:
        return 2 * WORD if self.element else WORD


def _lay_out(struct: type) -> dict[str, Field]:
    layout, offset = {}, 0
    for name, annotation in get_type_hints(struct).items():
        if get_origin(annotation) is ClassVar:
            continue
        is_final = get_origin(annotation) is Final
        annotation = get_args(annotation)[0] if is_final else annotation
        element = "int64" if get_origin(annotation) is list else _ARRAYS.get(annotation)
        target = get_args(annotation)[0] if get_origin(annotation) is list else annotation
        is_struct = isinstance(target, type) and issubclass(target, Struct)
        if not (is_struct or annotation in _NUMBERS or annotation in _ARRAYS):
            raise KernelError(
                f"`{struct.__qualname__}.{name}` cannot be {annotation}. "
                "A field is an int, a float, a bool, an array of real numbers, a struct or a list of structs."
            )
        layout[name] = Field(offset, annotation, element, is_final)
        offset += layout[name].size
    return layout


fields: Callable[[type], dict[str, Field]] = cache(_lay_out)
"""Return the layout of a struct. Its base's fields come first."""


class StructType(types.Type):  # type: ignore[misc]
    """To Numba, a struct is its address."""

    def __init__(self, struct: type) -> None:
        self.struct = struct
        super().__init__(f"{struct.__module__}.{struct.__qualname__}")

    @property
    def key(self) -> type:
        """Numba would go by the name, and take a class that is defined again for the old one."""
        return self.struct


register_model(StructType)(models.OpaqueModel)


def array_at(context: Any, builder: Any, element: Any, address: Any, length: Any) -> Any:
    """Emit a one-dimensional array over memory that belongs to someone else."""
    model = context.data_model_manager[types.Array(element, 1, "C")]
    array, size = model.get_value_type()(None), length.type(element.bitwidth // 8)
    data = builder.bitcast(address, context.get_data_type(element).as_pointer())
    for name, part in {"data": data, "nitems": length, "itemsize": size}.items():
        array = builder.insert_value(array, part, model.get_field_position(name))
    for name, part in {"shape": length, "strides": size}.items():
        array = builder.insert_value(array, part, [model.get_field_position(name), 0])
    return array


def kept_apart(access: Any, region: str) -> Any:
    """Tell LLVM that a load or store cannot overlap one in another region. A field then outlives a vector's store."""
    add = access.module.add_metadata
    kind = add([region, add(["streamndr"]), cgutils.intp_t(0)])
    access.set_metadata("tbaa", add([kind, kind, cgutils.intp_t(0)]))
    return access


def _numba_type(field: Field) -> Any:
    if field.element:
        return types.Array(getattr(types, field.element), 1, "C")
    return _NUMBERS.get(field.annotation) or StructType(field.annotation)


class _Attributes(AttributeTemplate):  # type: ignore[misc]
    key = StructType

    def generic_resolve(self, owner: StructType, name: str) -> Any:
        if name in fields(owner.struct):
            return _numba_type(fields(owner.struct)[name])
        member, label = getattr(owner.struct, name, None), f"`{owner.struct.__qualname__}.{name}`"
        if not (callable(member) or isinstance(member, property)):
            raise KernelError(f"{label} is used in compiled code, so it needs an annotation in the class, as a field.")
        if member not in templates:
            raise KernelError(f"{label} is called from compiled code, so it needs to be a method with @compiled.")
        return types.BoundFunction(templates[member], owner)


def _get(context: Any, builder: Any, owner: StructType, address: Any, name: str) -> Any:
    field = fields(owner.struct)[name]
    kind = _numba_type(field)
    if field.annotation in _NUMBERS:
        stored = kept_apart(builder.load(_pointer(builder, address, field.offset, context, kind)), "fields")
        return context.data_model_manager[kind].from_data(builder, _fixed(stored) if field.is_final else stored)

    def layout_word(offset: int) -> Any:
        return _fixed(builder.load(_pointer(builder, address, offset, context, types.int64)))

    target = builder.gep(address, [layout_word(field.offset)])
    if not field.element:
        return target
    return array_at(context, builder, kind.dtype, target, layout_word(field.offset + WORD))


def _fixed(load: Any) -> Any:
    """Tell LLVM that a value never changes, so it need not be read again after each store."""
    load.set_metadata("invariant.load", load.module.add_metadata([]))
    return load


def _set(context: Any, builder: Any, signature: Any, values: Any, name: str) -> None:
    (owner, given), (address, value) = signature.args, values
    field = fields(owner.struct)[name]
    if field.annotation not in _NUMBERS:
        raise KernelError(f"Compiled code can assign only to a field that is a number, which `{name}` is not.")
    kind = _NUMBERS[field.annotation]
    pointer = _pointer(builder, address, field.offset, context, kind)
    stored = context.get_value_as_data(builder, kind, context.cast(builder, value, given, kind))
    kept_apart(builder.store(stored, pointer), "fields")


def _pointer(builder: Any, address: Any, offset: int, context: Any, kind: Any) -> Any:
    field = builder.gep(address, [ir.IntType(64)(offset)])
    return builder.bitcast(field, context.get_data_type(kind).as_pointer())


infer_getattr(_Attributes)
lower_getattr_generic(StructType)(_get)
lower_setattr_generic(StructType)(_set)
