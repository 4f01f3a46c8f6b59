"""Every name of Numba's that `numba.extending` does not export. A new release of Numba is met here."""

from collections.abc import Callable
from functools import cache, cached_property
from typing import Any

from llvmlite import binding
from numba import _dynfunc
from numba.core import cgutils, compiler, typed_passes, untyped_passes
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import PassManager
from numba.core.registry import cpu_target
from numba.core.typing.templates import AbstractTemplate, AttributeTemplate, infer_global
from numba.misc.appdirs import user_cache_dir

__all__ = ["AbstractTemplate", "AttributeTemplate", "cgutils", "global_compiler_lock", "infer_global", "user_cache_dir"]

target_context = cpu_target.target_context
_codegen = target_context.codegen()

PROCESSOR: tuple[str, str, str] = _codegen.magic_tuple()
"""The triple, the name and the features of what Numba compiles for."""

_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.IRLegalization,
    typed_passes.AnnotateTypes,
    typed_passes.NativeLowering,
    typed_passes.NoPythonBackend,
)


def _overriding(subclass: Any) -> Any:
    """Refuse a Numba that has lost a hook. Its override would never run, and all that showed would be lost time."""
    for name, member in vars(subclass).items():
        if callable(member) and not hasattr(subclass.__base__, name):
            raise ImportError(f"This Numba has no {subclass.__base__.__name__}.{name}, which streamndr overrides.")
    return subclass


@_overriding
class Library(JITCodeLibrary):  # type: ignore[misc]
    """An entry point with all that it calls. It is optimised once, where Numba would take three rounds."""

    def __init__(self, name: str) -> None:
        super().__init__(_codegen, name)
        self.enable_object_caching()

    def finalize(self) -> None:
        # A function is linked only if something already calls it, so callers go first.
        self._linking_libraries: list[Any] = [*reversed(_callees_first(self._linking_libraries, {}))]
        super().finalize()

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        tuning = binding.create_pipeline_tuning_options(speed_level=2)
        # The vectors are explicit, so these would only make the code larger.
        tuning.loop_unrolling = tuning.loop_vectorization = tuning.slp_vectorization = False
        passes = binding.create_pass_builder(self._codegen._tm, tuning)
        passes.getModulePassManager().run(self._final_module, passes)


@_overriding
class Fragment(Library):
    """Code that is only ever linked into an entry point. Numba would link and compile at every level of nesting."""

    def finalize(self) -> None:
        self._finalized = True

    @cached_property
    def with_callees(self) -> "Fragment":
        """A copy that has all it calls. Numba's own libraries need that, as they link only what they call directly."""
        whole = Fragment(self.name)
        whole._final_module.link_in(self._final_module, preserve=True)
        for library in reversed(_callees_first(self._linking_libraries, {})):
            whole._final_module.link_in(library._get_module_for_linking(), preserve=True)
        whole.finalize()
        return whole


def _callees_first(libraries: list[Any], found: dict[Any, None]) -> dict[Any, None]:
    """Add to `found` the libraries and all that their fragments call, each after what it calls."""
    for library in libraries:
        if library not in found:
            _callees_first(library._linking_libraries if isinstance(library, Fragment) else [], found)
            found[library] = None
    return found


class _Compiler(compiler.CompilerBase):  # type: ignore[misc]
    """Only the passes that kernel code needs. It has no closures, generators, `with` or parallel loops."""

    def define_pipelines(self) -> list[Any]:
        passes = PassManager("kernel")
        for kind in _PASSES:
            passes.add_pass(kind)
        passes.finalize()
        return [passes]


def compile_into(library: Library, function: Callable[..., Any], arguments: Any, result: Any, **flags: bool) -> Any:
    """Return Numba's result of compiling `function`. `flags` are those of its `Flags`."""
    options = compiler.Flags()
    # Without the run time there is no reference counting, and an allocation does not compile.
    fixed = {"nrt": False, "fastmath": False, "error_model": "numpy", "no_rewrites": True, "no_compile": True}
    for name, value in (fixed | {"no_cpython_wrapper": True, "no_cfunc_wrapper": True} | flags).items():
        getattr(options, name)  # Setting a flag that is gone would pass in silence.
        setattr(options, name, value)
    with global_compiler_lock:
        contexts = cpu_target.typing_context, target_context
        return compiler.compile_extra(*contexts, function, arguments, result, options, {}, library, _Compiler)


def serialize(library: Library, symbol: str) -> Any:
    """Return what `revive` takes. Numba would parse all the bitcode again, only to learn which symbols there are."""
    stub = binding.parse_assembly(f'define void @"{symbol}"() {{ ret void }}')
    return library.name, "object", (library._get_compiled_object(), stub.as_bitcode())


def revive(serialized: Any) -> Any:
    return _codegen.unserialize_library(serialized)


def bitcode(library: Any) -> bytes:
    """Return a library's optimised code, as it was before it became machine code."""
    code: bytes = library._get_module_for_linking().as_bitcode()
    return code


def built_in(module: Any, name: str, address: int, environment_symbol: str) -> Any:
    """Return the function at `address`, which takes and returns Python objects, as a built-in of `module`."""
    _codegen.set_env(environment_symbol, _environment(module))
    return _dynfunc.make_function(module, name, "", address, _environment(module), ())


@cache
def _environment(module: Any) -> Any:
    return _dynfunc.Environment(vars(module))
