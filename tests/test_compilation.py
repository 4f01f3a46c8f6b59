"""The disk cache, and the kernel under other compiler settings."""

import os
import runpy
import shutil
import sys

import numba
import pytest

from streamndr.native import internals
from streamndr.native.cache import CacheEntry
from tests import processes

# A kernel in miniature, which compiles in a moment: an entry point, and a callee in another file.
CALLEE = """
from streamndr.native.compiler import compiled

@compiled
def answer():
    return 41
"""
OVERRUNNING_CALLEE = """
import numpy as np
from streamndr.native.compiler import compiled
from streamndr.native.foreign import floats_at
from streamndr.native.vectors import load, total

MEMORY = np.ones(16, np.float32)
ADDRESS = MEMORY.ctypes.data

@compiled
def answer():
    return int(total(load(floats_at(np.int64(ADDRESS), 10), 3, 8)))
"""
ENTRY_POINT = """
import ctypes, numba
from streamndr.dsp.callee import answer
from streamndr.native.entries import load_c_function

def entry():
    return answer()

print(ctypes.CFUNCTYPE(ctypes.c_int64)(load_c_function(entry, numba.int64()))())
"""
OUTSIDE_PLUGIN = """
import ctypes
from constants import ANSWER
from streamndr.native import plugins
from streamndr.native.compiler import compiled
from streamndr.native.memory import Blueprint

class Outside(plugins.Plugin):
    answer: int = 0

    @compiled
    def step(self):
        self.answer = ANSWER

blueprint = Blueprint(plugin := Outside())
state = blueprint.build()
ctypes.CFUNCTYPE(None, ctypes.c_void_p, ctypes.c_int64)(plugins.loaded[plugin.slot].address())(state.ctypes.data, 0)
print(blueprint.view_root(state).answer)
"""


def cache_entry():
    return CacheEntry("entry", None, processes.PACKAGE / "__init__.py")


class Install:
    """A private copy of the package, with a home folder of its own and nothing cached."""

    def __init__(self, folder):
        self.folder, self.package, self.home = folder, folder / "streamndr", folder / "home"
        shutil.copytree(processes.PACKAGE, self.package, ignore=shutil.ignore_patterns("__pycache__", "data"))
        self.callee, self.script = self.package / "dsp" / "callee.py", folder / "entry.py"
        self.callee.write_text(CALLEE)
        self.script.write_text(ENTRY_POINT)

    def start(self, *arguments, **variables):
        places = {"HOME": self.home, "XDG_CACHE_HOME": self.home, "NUMBA_CACHE_DIR": ""}
        return processes.start("-B", self.script, *arguments, **places | variables)

    def run(self, *arguments, **variables):
        """Return the answer, and whether the run said that it was compiling."""
        output, messages = processes.finish(self.start(*arguments, **variables))
        return int(output), "compiling" in messages

    def cached(self):
        return sorted(self.folder.rglob("entry-*"))


@pytest.fixture
def install(tmp_path):
    return Install(tmp_path)


def test_the_first_run_compiles_and_an_edit_is_never_served_old_code(install):
    assert install.run() == (41, True)
    assert install.run() == (41, False)
    install.callee.write_text(CALLEE.replace("41", "42"))
    assert install.run() == (42, True)
    install.script.write_text(ENTRY_POINT.replace("answer()", "answer() + 1"))
    assert install.run() == (43, True)
    assert len(install.cached()) == 1


def test_every_file_of_the_kernel_is_in_the_cache_key(install):
    def digest():
        return runpy.run_path(install.package / "native" / "cache.py")["KERNEL_DIGEST"]

    sources = {path: path.read_bytes() for path in install.package.rglob("*.py")}
    # A file with an entry point of its own is in the key of that entry point.
    kernel = [path for path, text in sources.items() if b"@compiled" in text and b"native.entries" not in text]
    assert len(kernel) > 10
    for path in kernel:
        before = digest()
        path.write_bytes(sources[path] + b"\n")
        assert digest() != before, path


@pytest.mark.parametrize("version", ["sys.version", "numba.__version__", "llvmlite.__version__", "np.__version__"])
def test_what_another_version_stored_is_passed_over(tmp_path, monkeypatch, version):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    cache_entry().write(b"code")
    assert cache_entry().read() == b"code"
    monkeypatch.setattr(f"streamndr.native.cache.{version}", "0.0")
    assert cache_entry().read() is None


@pytest.mark.posix
@pytest.mark.parametrize("writer", ["another user", "the group", "anyone"])
def test_a_file_that_someone_else_could_have_written_is_passed_over(tmp_path, monkeypatch, writer):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    mask = os.umask(0)
    cache_entry().write(b"code")
    os.umask(mask)
    assert cache_entry().read() == b"code"
    (path,) = tmp_path.rglob("*.kernel")
    if writer == "another user":  # Only root can give a file away, so this one just reports another owner.
        real = path.stat()
        monkeypatch.setattr(os, "fstat", lambda _: os.stat_result((*real[:4], 54_321, *real[5:])))
    else:
        path.chmod(0o664 if writer == "the group" else 0o646)
    assert cache_entry().read() is None


def test_a_plugin_from_outside_the_kernel_is_never_served_old_code(install):
    install.script.write_text(OUTSIDE_PLUGIN)
    constants = install.folder / "constants.py"
    for answer in 41, 42:
        constants.write_text(f"ANSWER = {answer}")
        assert install.run()[0] == answer


def test_a_numba_that_has_lost_a_hook_is_refused(monkeypatch):
    monkeypatch.delattr("numba.core.codegen.CPUCodeLibrary._optimize_functions")
    with pytest.raises(ImportError, match="_optimize_functions, which streamndr overrides"):
        runpy.run_path(processes.PACKAGE / "native" / "internals.py")


def test_a_numba_that_has_lost_a_flag_is_refused():
    with pytest.raises(AttributeError, match="no_such_flag"):
        internals.compile_into(internals.Library("nothing"), lambda: None, (), None, no_such_flag=True)


def test_a_damaged_file_is_passed_over_and_replaced(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    cache_entry().write(code := bytes(range(200)))
    (path,) = tmp_path.rglob("*.kernel")
    good = path.read_bytes()
    flipped = (good[:at] + bytes([good[at] ^ 1]) + good[at + 1 :] for at in (0, len(good) // 2, len(good) - 1))
    for damaged in b"", good[: len(good) // 2], *flipped:
        path.write_bytes(damaged)
        assert cache_entry().read() is None
        cache_entry().write(code)
        assert cache_entry().read() == code


@pytest.mark.posix  # Windows tells where the user's cache is, and no variable can move it.
def test_a_read_only_install_caches_in_the_home_folder_or_else_not_at_all(install):
    # A file in a folder's place stops root too, which permissions do not.
    (install.package / "__pycache__").touch()
    assert [install.run(), install.run()] == [(41, True), (41, False)]
    shutil.rmtree(install.home)
    install.home.touch()
    assert install.run() == (41, True)


@pytest.mark.skipif(sys.platform == "win32", reason="no limit on file size to set")
def test_a_full_disk_leaves_no_partial_file(install):
    install.script.write_text("import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (99, 99))" + ENTRY_POINT)
    assert install.run() == (41, True)
    assert install.cached() == []


def test_four_first_runs_at_once_leave_one_good_file(install):
    cache = install.folder / "chosen"
    runs = [install.start(NUMBA_CACHE_DIR=cache) for _ in range(4)]
    assert [processes.finish(run)[0] for run in runs] == ["41\n"] * 4
    assert [path.is_relative_to(cache) for path in install.cached()] == [True]
    assert install.run(NUMBA_CACHE_DIR=cache) == (41, False)


def test_a_push_never_compiles():
    script = """
import numpy as np, streamndr
from numba.core import compiler
from streamndr import realtime
monitor, block = streamndr.Monitor(16_000, measures="all"), np.random.rand(99_000)
compiler.CompilerBase.compile_extra = None
for samples in block, block[:9].tolist(), block.astype(np.float32), (9 * block).astype(np.int16):
    monitor.push(samples, samples)
assert realtime.push(monitor.state, *[block.astype(np.float32)] * 2, monitor.allocate(99_000)) > 0
monitor.latest(), monitor.bands(), monitor.mark_gap(), monitor.finish(), monitor.summary(), monitor.reset()
"""
    processes.python("-c", script)


def test_bounds_checks_cover_vector_loads(install):
    install.callee.write_text(OVERRUNNING_CALLEE)
    assert "IndexError" not in processes.finish(install.start(NUMBA_BOUNDSCHECK=0))[1]
    assert "IndexError" in processes.finish(install.start(NUMBA_BOUNDSCHECK=1))[1]


KERNEL_TESTS = [
    "tests/test_running_values.py",
    "tests/test_blocks.py::test_any_cutting_gives_the_same_bits_while_the_delay_is_followed",
    "tests/test_blocks.py::test_any_monitor_stays_in_range_and_ignores_the_blocks",
]


@pytest.mark.parametrize("setting", [{"NUMBA_CPU_NAME": "generic"}, {"NUMBA_BOUNDSCHECK": 1}], ids=str)
def test_the_kernels_tests_pass_with(setting):
    arguments = "-m", "pytest", "-qx", "-p", "no:cacheprovider", *KERNEL_TESTS
    output, _ = processes.python(*arguments, cwd=processes.CHECKOUT, **setting)
    assert " passed" in output
