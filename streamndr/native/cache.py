"""Keeps machine code on disk, under a key that changes whenever the code could.

Numba's own cache goes stale when a callee in another file changes, and trusts a damaged file.
"""

import contextlib
import hashlib
import os
import sys
from collections.abc import Iterator
from pathlib import Path

import llvmlite
import numba
import numpy as np
from numba.misc.appdirs import user_cache_dir

_PACKAGE = Path(__file__).parent.parent
_KERNEL = ("catalogue.py", "native/*.py", "dsp/**/*.py", "measures/*.py", "kernel/*.py")

KERNEL_DIGEST = hashlib.sha256(
    b"".join(path.read_bytes() for pattern in _KERNEL for path in sorted(_PACKAGE.glob(pattern)))
).digest()
"""Identifies the source of everything that compiled code can call."""


class CacheEntry:
    """One file. New source overwrites it, while another processor or install gets a file of its own."""

    def __init__(self, name: str, variant: object, source: Path) -> None:
        setting = (variant, str(_PACKAGE), sys.implementation.cache_tag, numba.config.BOUNDSCHECK)
        self._name = f"{name}-{hashlib.sha256(repr(setting).encode()).hexdigest()[:16]}.kernel"
        versions = (sys.version, numba.__version__, llvmlite.__version__, np.__version__, numba.config.OPT)
        self._key = KERNEL_DIGEST + source.read_bytes() + repr(versions).encode()

    def read(self) -> bytes | None:
        """Return what was stored, unless it is missing, stale or damaged."""
        for path in self._paths():
            with contextlib.suppress(OSError):
                stored = path.read_bytes()
                if stored[:32] == self._seal(stored[32:]):
                    return stored[32:]
        return None

    def write(self, payload: bytes) -> None:
        """Store in the first folder that allows it. With none, the next run compiles again."""
        for path in self._paths():
            draft = path.with_suffix(f".{os.getpid()}")
            try:
                path.parent.mkdir(parents=True, exist_ok=True)
                draft.write_bytes(self._seal(payload) + payload)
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
