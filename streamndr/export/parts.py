"""Gets the machine code and the first states out of the kernel."""

import os
import signal
from concurrent.futures import ProcessPoolExecutor
from importlib import import_module
from multiprocessing import get_context
from typing import Any, NamedTuple, Self

from streamndr.export.processors import Processor, this_machine
from streamndr.options import Options

_LINE = 64


class FirstState(NamedTuple):
    head: list[bytes]
    """Its first cache lines. All that follows them is zero."""
    size: int

    @classmethod
    def of(cls, state: bytes) -> Self:
        head = state.rstrip(b"\0")
        lines = [head[at : at + _LINE].ljust(_LINE, b"\0") for at in range(0, len(head), _LINE)]
        return cls(lines, len(state) + -len(state) % _LINE)


class Parts(NamedTuple):
    objects: dict[str, bytes]
    """An object file for each function."""
    plugins: dict[int, str]
    """The function in each slot."""
    states: dict[int, FirstState]
    """For each rate."""
    dtype: Any
    most_last_rows: int
    """What finishing can give: a row for all the audio that a state can hold."""
    slots: list[int]
    """Where each measure is in the kernel's results."""
    constants: dict[str, int]
    """The kernel's numbers that the glue needs."""


def compile_parts(rates: list[int], options: Options, triple: str, processor: Processor) -> Parts:
    """Do the work in a process of its own, since Numba settles on a processor as it is imported."""
    variables = {}
    if processor != (here := this_machine()):
        is_kin = here and here.architecture == processor.architecture
        variables["NUMBA_CPU_NAME"] = processor.llvm_name if is_kin else "generic"
        variables["NUMBA_CPU_FEATURES"] = "+avx512f" * ("avx512f" in processor.features)  # It sets REGISTER_LANES.
    with ProcessPoolExecutor(1, get_context("spawn"), _prepare, (variables,)) as pool:
        return pool.submit(_compile, rates, options, triple, processor.llvm_name).result()


def _prepare(variables: dict[str, str]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # The parent says that it was interrupted.
    for name in "NUMBA_BOUNDSCHECK", "NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES":
        os.environ.pop(name, None)
    os.environ.update(variables)


def _compile(rates: list[int], options: Options, triple: str, cpu: str) -> Parts:
    from streamndr.measures.results import SLOTS, VALUES
    from streamndr.monitor import Monitor
    from streamndr.native import entries, plugins
    from streamndr.native.objects import object_file

    import_module("streamndr.export.entries")
    states, most_last_rows = {}, 0
    for rate in rates:
        monitor = Monitor(rate, **options)
        states[rate] = FirstState.of(monitor.state.tobytes())
        most_last_rows = max(most_last_rows, len(monitor.allocate(monitor._engine.frame.timeline.clean.ring.capacity)))
    names = {slot: f"streamndr_plugin_{slot}" for slot in sorted(plugins.loaded)}
    functions = entries.exported | {name: plugins.loaded[slot] for slot, name in names.items()}
    objects = {name: object_file(code, name, triple, cpu) for name, code in functions.items()}
    constants = {"LINE": _LINE, "VALUES": VALUES, "PLUGIN_SLOTS": plugins.TABLE_SLOTS}
    slots = [SLOTS[name] for name in monitor.names]
    return Parts(objects, names, states, monitor.dtype, most_last_rows, slots, constants)
