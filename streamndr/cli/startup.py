"""A quicker start for the commands that may finish in under a second."""

import gc
import os
import sys
from importlib import import_module


def load_scoring() -> None:
    """Import NumPy, Numba and the kernel, without the costs that a short run never earns back."""
    if "numba" in sys.modules:
        return
    # OpenBLAS starts a spinning thread on every core, and no matrix here is large enough to use them.
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
    # The imports make many objects that live to the end, so collecting among them, now or at exit, is wasted.
    gc.disable()
    try:
        import_module("streamndr.offline.scoring")
    finally:
        gc.freeze()
        gc.enable()
