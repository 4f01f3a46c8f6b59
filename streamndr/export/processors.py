"""The processors that a library can be built for, and how it tells whether it is running on one."""

from typing import NamedTuple


class Processor(NamedTuple):
    name: str
    architecture: str
    llvm_name: str
    needs: str
    features: frozenset[str] = frozenset()


def _x86(name: str, needs: str, features: str) -> Processor:
    return Processor(name, "x86_64", name, needs, frozenset(features.split()))


_V2 = "sse3 ssse3 cx16 sse4.1 sse4.2 popcnt sahf"
_V3 = f"{_V2} fma movbe xsave avx f16c bmi avx2 bmi2 lzcnt"
_V4 = f"{_V3} avx512f avx512dq avx512cd avx512bw avx512vl"

PROCESSORS = {
    processor.name: processor
    for processor in (
        _x86("x86-64", "any 64-bit x86 processor", ""),
        _x86("x86-64-v2", "an x86 processor with SSE4.2", _V2),
        _x86("x86-64-v3", "an x86 processor with AVX2 and FMA", _V3),
        _x86("x86-64-v4", "an x86 processor with AVX-512", _V4),
        Processor("armv8-a", "aarch64", "generic", "any 64-bit ARM processor"),
    )
}
"""Each architecture's, from the least able to the most."""

PORTABLE = {"x86_64": "x86-64-v3", "aarch64": "armv8-a"}
NATIVE = "native"

# The bit for each feature in four words: CPUID's 1.ECX, 7.EBX and 80000001h.ECX, then XCR0, which has the registers
# that the operating system saves. Reading XCR0 needs bit 27 of the first.
_BITS = (
    {"sse3": [0], "ssse3": [9], "fma": [12], "cx16": [13], "sse4.1": [19], "sse4.2": [20], "movbe": [22]}
    | {"popcnt": [23], "xsave": [26, 27], "avx": [28], "f16c": [29]},
    {"bmi": [3], "avx2": [5], "bmi2": [8], "avx512f": [16], "avx512dq": [17], "avx512cd": [28], "avx512bw": [30]}
    | {"avx512vl": [31]},
    {"sahf": [0], "lzcnt": [5]},
    {"avx": [1, 2], "avx512f": [5, 6, 7]},
)


def required_bits(processor: Processor) -> list[int]:
    """Return what must be set in each of the four words."""
    return [sum(1 << bit for name in processor.features for bit in word.get(name, ())) for word in _BITS]


def this_machine() -> Processor | None:
    """Return the most able that this machine can run."""
    from streamndr.native.internals import PROCESSOR
    from streamndr.native.objects import host_features

    found, features = architecture(PROCESSOR[0]), host_features()
    return next((p for p in reversed(PROCESSORS.values()) if p.architecture == found and p.features <= features), None)


def architecture(triple: str) -> str:
    name = triple.partition("-")[0]
    return {"arm64": "aarch64", "amd64": "x86_64"}.get(name, name)


def choose(name: str | None, built_for: str) -> Processor:
    """Return what `--cpu` stands for, with a C compiler whose architecture is `built_for`."""
    if built_for not in PORTABLE:
        raise ValueError(f"The C compiler builds for {built_for}. Set CC to one for {' or '.join(PORTABLE)}.")
    processor = this_machine() if name == NATIVE else PROCESSORS[name or PORTABLE[built_for]]
    if not processor or processor.architecture != built_for:
        raise ValueError(f"The C compiler builds for {built_for}, which --cpu {name} is not. Set CC to one that does.")
    return processor
