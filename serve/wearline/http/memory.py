"""Making the allocators hand back what a large body used, so that peaks do not add up."""

import ctypes
import os
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # mallopt(3)


def return_freed_memory() -> None:
    """Call this before polars is imported."""
    # polars would start a thread, with buffers, for each of the host's cores, and keep freed pages a while.
    os.environ.setdefault("POLARS_MAX_THREADS", "1")
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:0,muzzy_decay_ms:0")
    if platform.libc_ver()[0] == "glibc":
        # Left alone, these rise with the largest block freed, until whole bodies stay on the heap.
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 2**22)
        libc.mallopt(M_TRIM_THRESHOLD, 2**24)
