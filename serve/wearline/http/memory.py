"""Making the allocators hand back what a large body used, so that peaks do not add up."""

import ctypes
import os
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD, M_ARENA_MAX = -1, -3, -8  # mallopt(3)


def return_freed_memory() -> None:
    """Call this before polars is imported."""
    # polars would start a thread, with buffers, for each of the host's cores, and keep freed pages a while.
    os.environ.setdefault("POLARS_MAX_THREADS", "1")
    # With its background thread, jemalloc would keep the largest blocks for a second whatever it is told.
    os.environ.setdefault("_RJEM_MALLOC_CONF", "dirty_decay_ms:0,muzzy_decay_ms:0,background_thread:false")
    if platform.libc_ver()[0] == "glibc":
        # Left alone, these rise with the largest block freed, until whole bodies stay on the heap.
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 2**22)
        libc.mallopt(M_TRIM_THRESHOLD, 2**24)
        libc.mallopt(M_ARENA_MAX, 1)  # or what one thread has freed is of no use to another
