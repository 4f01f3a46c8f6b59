"""`@compiled`: functions and methods that Numba compiles into whichever entry point calls them."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from numba import types
from numba.extending import lower_builtin

from streamndr.native.internals import AbstractTemplate, Fragment, Library, compile_into, infer_global
from streamndr.native.mistakes import KernelError, explained

Function = TypeVar("Function", bound=Callable[..., Any])

templates: dict[Callable[..., Any], Any] = {}
"""How Numba types a call to each function that it was taught."""
_outlined: set[Callable[..., Any]] = set()


def compiled(function: Function) -> Function:
    """Make `function` callable from compiled code. There it can neither allocate nor reorder arithmetic."""

    def signature_for(arguments: tuple[Any, ...]) -> Any:
        if len(arguments) != (count := function.__code__.co_argcount):
            raise KernelError(f"`{function.__qualname__}` needs all of its {count} arguments, not {len(arguments)}.")
        return _fragment(function, tuple(map(types.unliteral, arguments))).signature

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        fragment = _fragment(function, signature.args)
        is_ours = isinstance(context.active_code_library, Library)  # Or else the caller is an `@njit` function.
        context.add_linking_libs([fragment.library if is_ours else fragment.library.with_callees])
        align_stack(builder.function)
        return context.call_internal(builder, fragment.fndesc, signature, values)

    teach(function, signature_for)
    lower_builtin(function, types.VarArg(types.Any))(emit)
    return function


def outlined(function: Function) -> Function:
    """Like `compiled`, for a long function that has several callers. They share one copy, which compiles sooner."""
    _outlined.add(function)
    return compiled(function)


def align_stack(function: Any) -> None:
    """Otherwise each vector that spills straddles two cache lines."""
    function.attributes.alignstack = 64
    function.attributes.add("nounwind")  # llvmlite prints the alignment only beside another attribute.


def teach(function: Callable[..., Any], signature_for: Callable[[tuple[Any, ...]], Any]) -> None:
    """Tell Numba which signature, or None, a call to `function` has for given argument types."""

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = staticmethod(function)
        prefer_literal = True
        this = None  # Numba sets it to the instance's type for a bound method.

        def generic(self, arguments: tuple[Any, ...], keywords: Any) -> Any:
            if keywords:
                raise KernelError(f"Pass `{min(keywords)}` to `{function.__name__}` by position, not by keyword.")
            if self.this is None:
                return signature_for(arguments)
            unbound = signature_for((self.this, *arguments))
            return unbound.replace(args=unbound.args[1:], recvr=self.this)

    templates[function] = Template
    infer_global(function, types.Function(Template))


def build(library: Library, function: Callable[..., Any], arguments: Any, result: Any = None, **flags: bool) -> Any:
    """Compile `function` into `library`, or raise a `KernelError` of one line."""
    try:
        if "print" in function.__code__.co_names:  # Numba's needs a Python environment, and hangs without one.
            raise KernelError("Compiled code cannot `print`. Use `show`, from streamndr.native.debugging.")
        return compile_into(library, function, arguments, result, **flags)
    except Exception as error:
        mistake = explained(error, function)
    raise mistake


@cache
def _fragment(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    return build(Fragment(function.__qualname__), function, arguments, forceinline=function not in _outlined)
