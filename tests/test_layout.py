"""Imports go one way, and commands load only what they use."""

import ast

import pytest

from streamndr.cli import COMMANDS
from tests import processes, signals

LAYERS = [
    "shell saving catalogue model options scores",
    "native",
    "dsp",
    "measures",
    "kernel",
    "audio readings",
    "monitor realtime offline",
    "study latency export",
    "report",
    "live",
    "cli __main__ __init__",
]
LEVELS = {part: level for level, layer in enumerate(LAYERS) for part in layer.split()}
SOURCES = {path.relative_to(processes.PACKAGE): path for path in sorted(processes.PACKAGE.rglob("*.py"))}


def imports(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom):
            assert node.level == 0, f"{path} has a relative import"
            yield from (f"{node.module}.{alias.name}" for alias in node.names)


def test_no_module_imports_from_a_layer_above_it():
    upward = [
        f"{name} imports {module}"
        for name, path in SOURCES.items()
        for module in imports(path)
        if module.startswith("streamndr.") and LEVELS[module.split(".")[1]] > LEVELS[name.parts[0].removesuffix(".py")]
    ]
    assert upward == []


def test_only_native_knows_llvm_and_numbas_internals():
    def knowing(*prefixes):
        return {name.as_posix() for name, path in SOURCES.items() if any(m.startswith(prefixes) for m in imports(path))}

    assert all(name.startswith("native/") for name in knowing("llvmlite"))
    assert knowing("numba.core", "numba.misc", "numba._") == {"native/internals.py"}


def packages_loaded_by(*arguments):
    script = (
        "import sys; from streamndr.cli import main; status = main(sys.argv[1:]);"
        "print(*sys.modules, file=sys.stderr); sys.exit(status)"
    )
    return set(processes.python("-c", script, *arguments)[1].splitlines()[-1].split())


@pytest.mark.parametrize("command", ["", *COMMANDS])
def test_help_loads_no_heavy_package(command):
    assert not packages_loaded_by(*command.split(), "--help") & {"numba", "numpy", "scipy", "rich"}


def test_score_loads_only_what_it_needs():
    command = "score", signals.SPEECH_FILE, signals.SPEECH_FILE, "-m", "all"
    packages_loaded_by(*command)  # Numba's compiler does import SciPy, so this is about later runs.
    loaded = packages_loaded_by(*command)
    assert "numba" in loaded
    assert not loaded & {"scipy.signal", "scipy.linalg", "scipy.fft", "matplotlib", "sounddevice", "rich"}
