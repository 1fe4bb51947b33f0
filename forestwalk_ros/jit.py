"""How this package compiles its loops."""

from collections.abc import Callable
from typing import Any

import numba


def kernel(function: Callable[..., Any]) -> Any:
    """Compile on first use, without the GIL, and keep the result on disk where that is possible.

    A cached kernel does not notice edits to a kernel that it calls in another file:
    run `make clean-kernels` after such a change.
    """
    options = {"nogil": True, "error_model": "numpy"}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # a read-only install, run by a user without a writable home
        return numba.njit(**options)(function)
