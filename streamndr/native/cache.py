"""Keeps machine code on disk, under a key that changes whenever the code could.

Numba's own cache goes stale when a callee in another file changes, and trusts a damaged file.
"""

import contextlib
import hashlib
import os
import sys
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import llvmlite
import numba
import numpy as np

from streamndr.native.internals import user_cache_dir

_PACKAGE = Path(__file__).parent.parent
_KERNEL = ("catalogue.py", "native/*.py", "dsp/**/*.py", "measures/**/*.py", "kernel/*.py")
_SOURCES = [path for pattern in _KERNEL for path in sorted(_PACKAGE.glob(pattern))]

KERNEL_DIGEST = hashlib.sha256(b"".join(path.read_bytes() for path in _SOURCES)).digest()
"""Identifies the source of everything that compiled code can call."""


def is_kernel(struct: type) -> bool:
    """Tell whether a class is defined in the source that the digest covers."""
    return Path(getattr(sys.modules.get(struct.__module__), "__file__", None) or "") in _SOURCES


class CacheEntry:
    """One file. New source overwrites it, while another processor or install gets a file of its own."""

    def __init__(self, name: str, variant: object, source: Path) -> None:
        setting = (variant, str(_PACKAGE), sys.implementation.cache_tag, numba.config.BOUNDSCHECK)
        self._name = f"{name}-{hashlib.sha256(repr(setting).encode()).hexdigest()[:16]}.kernel"
        versions = (sys.version, numba.__version__, llvmlite.__version__, np.__version__, numba.config.OPT)
        self._key = KERNEL_DIGEST + source.read_bytes() + repr(versions).encode()

    def read(self) -> bytes | None:
        """Return what was stored, unless it is missing, stale, damaged or someone else's."""
        for path in self._paths():
            with contextlib.suppress(OSError), path.open("rb") as file:
                stored = file.read() if _is_trusted(os.fstat(file.fileno())) else b""
                if stored[:32] == self._seal(stored[32:]):
                    return stored[32:]
        return None

    def write(self, payload: bytes) -> None:
        """Store in the first folder that allows it. With none, the next run compiles again."""
        for path in self._paths():
            draft = path.with_suffix(f".{os.getpid()}")
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                with open(draft, "xb", opener=partial(os.open, mode=0o644)) as file:
                    file.write(self._seal(payload) + payload)
                draft.replace(path)
                return
            except OSError:
                with contextlib.suppress(OSError):
                    draft.unlink()

    def _seal(self, payload: bytes) -> bytes:
        return hashlib.sha256(self._key + payload).digest()

    def _paths(self) -> Iterator[Path]:
        if numba.config.CACHE_DIR:
            yield Path(numba.config.CACHE_DIR, "streamndr", self._name)
        else:
            yield _PACKAGE / "__pycache__" / self._name
            yield Path(user_cache_dir("streamndr", appauthor=False), self._name)


def _is_trusted(file: os.stat_result) -> bool:
    """What is stored will be run. So only this user, or whoever could edit the package anyway, may have written it."""
    if sys.platform == "win32":  # `stat` gives no owner there.
        return True
    return file.st_uid in (os.geteuid(), _PACKAGE.stat().st_uid) and not file.st_mode & 0o022
