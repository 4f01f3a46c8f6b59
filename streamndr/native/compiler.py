"""`@compiled`: functions and methods that Numba compiles into whichever entry point calls them."""

from collections.abc import Callable
from functools import cache
from typing import Any, TypeVar

from llvmlite import binding
from numba.core import compiler, types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.imputils import lower_builtin
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, infer_global

Function = TypeVar("Function", bound=Callable[..., Any])

templates: dict[Callable[..., Any], Any] = {}
"""How Numba types a call to each function that it was taught."""
_outlined: set[Callable[..., Any]] = set()


def compiled(function: Function) -> Function:
    """Make `function` callable from compiled code. There it can neither allocate nor reorder arithmetic."""

    def signature_for(arguments: tuple[Any, ...]) -> Any:
        return _fragment(function, tuple(map(types.unliteral, arguments))).signature

    def emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        fragment = _fragment(function, signature.args)
        context.add_linking_libs([fragment.library])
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
    return build(function, arguments, None, library, forceinline=function not in _outlined)


class Library(JITCodeLibrary):  # type: ignore[misc]
    """An entry point with all that it calls. It is optimised once, where Numba would take three rounds."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        tuning = binding.create_pipeline_tuning_options(speed_level=2)
        # The vectors are explicit, so these would only make the code larger.
        tuning.loop_unrolling = tuning.loop_vectorization = tuning.slp_vectorization = False
        passes = binding.create_pass_builder(self._codegen._tm, tuning)
        passes.getModulePassManager().run(self._final_module, passes)


class _Fragment(Library):
    """Code that is only ever linked into its callers. Numba would make machine code at every level of nesting."""

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True
