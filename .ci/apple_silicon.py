"""Compile every entry point and plugin into a Mach-O object for an Apple M1.

Nothing here can run the objects. This catches code that only x86's back end can lower, which ends the process.
"""

import os
import pkgutil
from collections.abc import Iterator
from importlib import import_module
from unittest import mock

# The kernel is then laid out for narrow vector registers, as on ARM.
os.environ |= {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""}

from llvmlite import binding
from numba import types

import streamndr
from streamndr.native import entries, plugins
from streamndr.native.structs import StructType

TRIPLE = "arm64-apple-macosx11.0.0"
MACH_O_ARM64 = bytes.fromhex("cffaedfe0c000001")


def leaves(base: type) -> Iterator[type]:
    for kind in base.__subclasses__():
        yield from leaves(kind) if kind.__subclasses__() else [kind]


def load_everything() -> None:
    for part in ("kernel", "dsp", "measures"):
        package = import_module(f"streamndr.{part}")
        for module in pkgutil.walk_packages(package.__path__, f"{package.__name__}."):
            import_module(module.name)
    for plugin in leaves(plugins.Plugin):
        entries.load_c_function(plugins._handle, types.void(StructType(plugin), types.int64))
    streamndr.Monitor(16_000, measures="all")
    import_module("streamndr.kernel.entry").c_push_address()
    ring = import_module("streamndr.audio.devices.ring")
    ring.callback_address()
    ring.DeviceRing(1, 1, None)


def main() -> None:
    with mock.patch.object(entries, "Code", wraps=entries.Code) as loaded:
        load_everything()
    binding.initialize_all_targets()
    binding.initialize_all_asmprinters()
    machine = binding.Target.from_triple(TRIPLE).create_target_machine(
        "apple-m1", opt=3, reloc="pic", codemodel="small"
    )
    size = 0
    for call in loaded.call_args_list:
        module = binding.parse_bitcode(call.args[-1])
        module.triple, module.data_layout = TRIPLE, str(machine.target_data)
        code = machine.emit_object(module)
        assert code.startswith(MACH_O_ARM64)
        size += len(code)
    assert loaded.call_count > len(set(leaves(plugins.Plugin))) > 0
    print(f"Compiled {loaded.call_count} kernels for Apple silicon, {size // 1024} kB in all.")


main()
