"""`@unrolled`: straight-line vector code, written as ordinary Python.

An unrolled function runs once, at compile time, on stand-ins that emit an instruction for each operation. Its
loops, lists, recursion and NumPy constants therefore cost nothing at run time, but it cannot branch on data.
"""

import operator
from collections.abc import Callable
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache, partial
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.extending import lower_builtin, models, register_model

from streamndr.native.compiler import Function, align_stack, teach
from streamndr.native.internals import cgutils, target_context

site: ContextVar[tuple[Any, Any]] = ContextVar("site")
"""Numba's target context and the LLVM builder of the function being traced."""


def builder() -> Any:
    return site.get()[1]


class VectorType(types.Type):  # type: ignore[misc]
    def __init__(self, element: Any, lanes: int) -> None:
        assert isinstance(lanes, int), "In compiled code, lanes must be a literal or a global constant."
        self.element, self.lanes = element, lanes
        super().__init__(f"{element}x{lanes}")


class _VectorModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: VectorType) -> None:
        super().__init__(manager, kind, ir.VectorType(manager[kind.element].get_value_type(), kind.lanes))


register_model(VectorType)(_VectorModel)


@dataclass(frozen=True, eq=False)
class Traced:
    """A run-time value, of any Numba type, while its function is being traced."""

    kind: Any
    value: Any

    def cast(self, kind: Any) -> Any:
        context, emit = site.get()
        return context.cast(emit, self.value, self.kind, kind)


def _arithmetic(real: str, integer: str, *, swapped: bool = False) -> Callable[["Vector", Any], "Vector"]:
    def apply(self: "Vector", other: Any) -> "Vector":
        a, b = alike(other, self) if swapped else alike(self, other)
        instruction = real if isinstance(a.element, types.Float) else integer
        return Vector(a.kind, getattr(builder(), instruction)(a.value, b.value))

    return apply


def _comparison(symbol: str) -> Callable[["Vector", Any], "Vector"]:
    def apply(self: "Vector", other: Any) -> "Vector":
        a, b = alike(self, other)
        compare = builder().fcmp_ordered if isinstance(a.element, types.Float) else builder().icmp_signed
        return Vector(a.of(types.boolean), compare(symbol, a.value, b.value))

    return apply


class Vector(Traced):
    """Any number of lanes, or a lone number. LLVM maps it onto the registers that the processor has."""

    __array_ufunc__ = None  # So that `constants * vector` comes here and not to NumPy.

    __add__ = __radd__ = _arithmetic("fadd", "add")
    __mul__ = __rmul__ = _arithmetic("fmul", "mul")
    __sub__, __rsub__ = _arithmetic("fsub", "sub"), _arithmetic("fsub", "sub", swapped=True)
    __truediv__, __rtruediv__ = _arithmetic("fdiv", ""), _arithmetic("fdiv", "", swapped=True)
    __and__, __or__, __rshift__ = _arithmetic("", "and_"), _arithmetic("", "or_"), _arithmetic("", "ashr")
    __xor__ = _arithmetic("", "xor")
    __lt__, __le__, __gt__, __ge__ = _comparison("<"), _comparison("<="), _comparison(">"), _comparison(">=")

    def __neg__(self) -> "Vector":
        return Vector(self.kind, builder().fneg(self.value))

    def __bool__(self) -> bool:
        raise TypeError("An unrolled function cannot branch on data. Use `where`.")

    @property
    def lanes(self) -> int:
        return getattr(self.kind, "lanes", 0)

    @property
    def element(self) -> Any:
        return getattr(self.kind, "element", self.kind)

    def of(self, element: Any) -> Any:
        """Return the type that has these lanes and another element."""
        return VectorType(element, self.lanes) if self.lanes else element


def llvm_type(kind: Any) -> Any:
    return site.get()[0].get_value_type(kind)


def array_part(array: Traced, name: str) -> Any:
    """Return an array's "data" or "nitems". Numba's own way emits a dozen instructions, which slows compiling."""
    context, emit = site.get()
    return emit.extract_value(array.value, context.data_model_manager[array.kind].get_field_position(name))


def alike(*operands: Any) -> list[Vector]:
    """Bring numbers, NumPy constants and vectors to the type of the widest operand."""
    model = max((o for o in operands if isinstance(o, Vector)), key=lambda o: o.lanes)
    return [convert(operand, model.kind) for operand in operands]


def convert(operand: Any, kind: Any) -> Vector:
    """Return a number, a NumPy constant or a vector as a `kind`. A lone number fills every lane."""
    target, element = llvm_type(kind), getattr(kind, "element", kind)
    if not isinstance(operand, Vector):
        values = np.broadcast_to(operand, getattr(kind, "lanes", ())).astype(str(element))
        return Vector(kind, ir.Constant(target, values.tolist()))
    if operand.lanes:
        if operand.kind != kind:
            raise TypeError(f"Cannot combine {operand.kind} with {kind}.")
        return operand
    value = operand.cast(element)
    if isinstance(kind, VectorType):
        first = builder().insert_element(ir.Constant(target, None), value, cgutils.int32_t(0))
        zeros = ir.Constant(ir.VectorType(cgutils.int32_t, kind.lanes), None)
        value = builder().shuffle_vector(first, first, zeros)
    return Vector(kind, value)


def unrolled(function: Function) -> Function:
    """Make `function` callable from compiled code, by tracing it. Constant integers stay Python's own."""
    teach(function, partial(_signature, function))
    lower_builtin(function, types.VarArg(types.Any))(partial(_emit, function))
    return function


def _emit(function: Callable[..., Any], context: Any, emit: Any, signature: Any, values: Any) -> Any:
    align_stack(emit.function)
    return _trace(function, context, emit, signature.args, values).value


@cache
def _signature(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    """Learn the result's type by tracing into a function that is thrown away."""
    if getattr(function, "__annotations__", {}).get("return", Any) is None:
        return types.none(*arguments)
    context = target_context
    scratch = ir.Function(ir.Module(), context.call_conv.get_function_type(types.none, ()), "scratch")
    values = [ir.Constant(context.get_value_type(kind), ir.Undefined) for kind in arguments]
    emit = ir.IRBuilder(scratch.append_basic_block())
    return _trace(function, context, emit, arguments, values).kind(*arguments)


def _trace(function: Callable[..., Any], context: Any, emit: Any, kinds: Any, values: Any) -> Traced:
    token = site.set((context, emit))
    try:
        return _from_python(function(*map(_to_python, kinds, values)))
    finally:
        site.reset(token)


def _to_python(kind: Any, value: Any) -> Any:
    if isinstance(kind, types.Literal):
        return kind.literal_value
    if isinstance(kind, types.BaseTuple):
        return tuple(map(_to_python, kind, cgutils.unpack_tuple(builder(), value, len(kind))))
    return (Vector if isinstance(kind, VectorType | types.Number | types.Boolean) else Traced)(kind, value)


def _from_python(result: Any) -> Traced:
    context, emit = site.get()
    if result is None:
        return Traced(types.none, context.get_dummy_value())
    if isinstance(result, Traced):
        return result
    items = [_from_python(item) for item in result]
    kind = types.Tuple([item.kind for item in items])
    return Traced(kind, context.make_tuple(emit, kind, [item.value for item in items]))


def _teach_operator(spelling: Callable[..., Any], meaning: Callable[..., Any]) -> None:
    """Let `@compiled` code use an operator on vectors too."""

    def signature_for(arguments: tuple[Any, ...]) -> Any:
        on_vectors = any(isinstance(kind, VectorType) for kind in arguments)
        return _signature(meaning, tuple(map(types.unliteral, arguments))) if on_vectors else None

    teach(spelling, signature_for)
    for operands in (VectorType, VectorType), (VectorType, types.Number), (types.Number, VectorType):
        lower_builtin(spelling, *operands)(partial(_emit, meaning))


for _name in "add", "sub", "mul", "truediv", "and_", "or_", "lt", "le", "gt", "ge":
    _teach_operator(getattr(operator, _name), getattr(operator, _name))
_teach_operator(operator.iadd, operator.add)
