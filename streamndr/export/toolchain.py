"""The C compiler, which compiles the glue and links the library. What it builds for is what the library is for."""

import os
import shlex
import shutil
import subprocess
from pathlib import Path
from typing import NamedTuple

from streamndr.export.processors import architecture


class _System(NamedTuple):
    triple: str
    """What follows the architecture in LLVM's name for it."""
    products: str
    """The library, and then what a linker needs beside it."""
    flags: str


# The first whose name is in the compiler's triple applies. Symbols are bound at load, so that no push waits for one.
_SYSTEMS = {
    "apple": _System("apple-macosx11.0", "libstreamndr.dylib", "-Wl,-install_name,@rpath/libstreamndr.dylib"),
    "w64": _System(
        "w64-windows-gnu", "streamndr.dll libstreamndr.dll.a", "-s -static-libgcc -Wl,--out-implib,libstreamndr.dll.a"
    ),
    "windows": _System("pc-windows-msvc", "streamndr.dll streamndr.lib", ""),
    "": _System("unknown-linux-gnu", "libstreamndr.so", "-s -fPIC -lm -Wl,-soname,libstreamndr.so,-z,defs,-z,now"),
}


class Toolchain:
    def __init__(self) -> None:
        given = shlex.split(os.environ.get("CC", "").replace("\\", "\\\\"))
        program = next(filter(None, map(shutil.which, given[:1] or ["cc", "gcc", "clang"])), None)
        if not program:
            missing = f"CC names {given[0]}, which was not found" if given else "none was found"
            raise FileNotFoundError(
                f"Exporting needs a C compiler, and {missing}. Install GCC or Clang, or set CC to the path of one."
            )
        self._command = [str(Path(program).absolute()), *given[1:]]
        machine = self._run("-dumpmachine").strip()
        self._system = next(system for name, system in _SYSTEMS.items() if name in machine)
        self.architecture, self.products = architecture(machine), self._system.products.split()
        self.triple = f"{self.architecture}-{self._system.triple}"

    def link(self, folder: Path, inputs: list[str]) -> None:
        """Build the library in `folder`, from sources and objects there."""
        flags = ["-shared", "-O2", "-fvisibility=hidden", *self._system.flags.split()]
        self._run(*inputs, "-o", self.products[0], *flags, folder=folder)

    def _run(self, *arguments: str, folder: Path | None = None) -> str:
        command = [*self._command, *arguments]
        done = subprocess.run(command, cwd=folder, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        if done.returncode:
            said = " ".join(done.stderr.decode(errors="replace").split())
            raise OSError(f"The C compiler {command[0]} failed. Set CC to a GCC or Clang that works.\n{said}".strip())
        return done.stdout.decode(errors="replace")
