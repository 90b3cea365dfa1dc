"""Settings of the whole process. A command may choose them, where a library may not."""

import ctypes
import gc
import os
import platform
import sys

# glibc's numbers for two settings of its allocator.
M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3
MIB = 2**20


def tune_process() -> None:
    """Call this before NumPy and Pillow are imported."""
    # OpenBLAS's idle threads would spin for a tenth of a second, at its start and after each use.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "20")
    # A huge picture is then one block, which goes back to the system. Threads hoard smaller ones.
    os.environ.setdefault("PILLOW_BLOCK_SIZE", "64m")
    # Importing makes many objects and little garbage.
    gc.set_threshold(20_000)
    if sys.platform == "linux" and platform.libc_ver()[0] == "glibc":
        # A thread keeps one photo's memory for the next. Fresh pages take a tenth of its time.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(M_MMAP_THRESHOLD, 32 * MIB)
        mallopt(M_TRIM_THRESHOLD, 64 * MIB)
