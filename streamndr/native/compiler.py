"""`@compiled`: functions and methods that Numba compiles into whichever entry point calls them."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from numba.core import compiler, types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.imputils import lower_builtin
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global

Function = TypeVar("Function", bound=Callable[..., Any])

templates: dict[Callable[..., Any], Any] = {}
"""How Numba types a call to each function that it was taught."""


def compiled(function: Function) -> Function:
    """Make `function` callable from compiled code. There it can neither allocate nor reorder arithmetic."""

    def signature_for(arguments: tuple[Any, ...]) -> Any:
        return _fragment(function, tuple(map(types.unliteral, arguments))).signature

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        fragment = _fragment(function, signature.args)
        context.add_linking_libs([fragment.library])
        return context.call_internal(builder, fragment.fndesc, signature, values)

    teach(function, signature_for)
    lower_builtin(function, types.VarArg(types.Any))(emit)
    return function


def teach(function: Callable[..., Any], signature_for: Callable[[tuple[Any, ...]], Any]) -> None:
    """Tell Numba which signature, or None, a call to `function` has for given argument types."""

    class Template(AbstractTemplate):  # type: ignore[misc]
        key = staticmethod(function)
        prefer_literal = True
        this = None  # Numba sets it to the instance's type for a bound method.

        def generic(self, arguments: tuple[Any, ...], keywords: Any) -> Any:
            if self.this is None:
                return signature_for(arguments)
            unbound = signature_for((self.this, *arguments))
            return unbound.replace(args=unbound.args[1:], recvr=self.this)

    templates[function] = Template
    infer_global(function, types.Function(Template))


def build(function: Callable[..., Any], arguments: Any, result: Any, library: Any, **flags: bool) -> Any:
    """Compile `function` into `library`. `flags` are those of Numba's `Flags`."""
    options = compiler.Flags()
    # Without the run time there is no reference counting, and an allocation does not compile.
    fixed = {"nrt": False, "fastmath": False, "error_model": "numpy", "no_rewrites": True, "no_compile": True}
    for name, value in (fixed | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True} | flags).items():
        setattr(options, name, value)
    with global_compiler_lock:
        contexts = cpu_target.typing_context, cpu_target.target_context
        return compiler.compile_extra(*contexts, function, arguments, result, options, {}, library)


@cache
def _fragment(function: Callable[..., Any], arguments: tuple[Any, ...]) -> Any:
    library = _Fragment(cpu_target.target_context.codegen(), function.__qualname__)
    return build(function, arguments, None, library, forceinline=True)


class _Fragment(JITCodeLibrary):  # type: ignore[misc]
    """Code that is only ever linked into its callers.

    Numba would optimise it and generate machine code at every level of nesting, which is most of a first run.
    """

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
