"""Sets the process up for churning through pages. Each step is worth a few per cent."""

import ctypes
import gc
import platform

_M_TRIM_THRESHOLD, _M_MMAP_THRESHOLD = -1, -3


def before_loading() -> None:
    # Hundreds of requests are open at once, and reference counting frees nearly all that they make.
    gc.set_threshold(100_000, 5, 5)
    if platform.libc_ver()[0] == "glibc":
        # Otherwise each page's parse tree is given back to the kernel, and faulted in again.
        mallopt = ctypes.CDLL(None).mallopt
        mallopt(_M_TRIM_THRESHOLD, 16 * 2**20)
        mallopt(_M_MMAP_THRESHOLD, 2 * 2**20)


def after_loading() -> None:
    """What has been loaded by now lives as long as the process, so the collector can skip it."""
    gc.freeze()
