"""Turns a loaded entry point into an object file, for a C library that runs with no Python."""

from typing import Any

from llvmlite import binding, ir

from streamndr.native.entries import Code
from streamndr.native.internals import target_context


def host_features() -> set[str]:
    """Return what this machine's processor can do, by LLVM's names."""
    return {name for name, is_there in binding.get_host_cpu_features().items() if is_there}


def object_file(code: Code, name: str, triple: str, cpu: str) -> bytes:
    """Return position-independent code that defines one C function, `name`, and hides it from the library's users."""
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    machine = binding.Target.from_triple(triple).create_target_machine(cpu, opt=3, reloc="pic", codemodel="small")
    module, wrapper = binding.parse_bitcode(code.bitcode), binding.parse_assembly(_wrapper(code, name))
    for part in module, wrapper:
        part.triple, part.data_layout = triple, str(machine.target_data)
    wrapper.link_in(module)
    for value in *wrapper.functions, *wrapper.global_variables:
        if value.name == name:
            value.visibility = "hidden"
        elif not value.is_declaration:
            value.linkage = "internal"
    passes = binding.create_new_module_pass_manager()
    passes.add_global_dead_code_eliminate_pass()
    passes.run(wrapper, binding.create_pass_builder(machine, binding.create_pipeline_tuning_options()))
    return bytes(machine.emit_object(wrapper))


def _wrapper(code: Code, name: str) -> str:
    """Return a C function around the compiled one. Numba's own reports errors through Python, so it cannot serve."""
    module, convention = ir.Module(), target_context.call_conv
    result, arguments = code.signature.return_type, code.signature.args
    inner = ir.Function(module, convention.get_function_type(result, arguments), code.symbol.removeprefix("cfunc."))
    kinds: list[Any] = [target_context.get_value_type(kind) for kind in (result, *arguments)]
    outer = ir.Function(module, ir.FunctionType(kinds[0], kinds[1:]), name)
    emit = ir.IRBuilder(outer.append_basic_block())
    _status, value = convention.call_function(emit, inner, result, arguments, outer.args)
    emit.ret(value)
    return str(module)
