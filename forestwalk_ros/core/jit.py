"""How this package compiles its loops."""

from collections.abc import Callable
from typing import Any

import numba
from llvmlite import ir
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

Narrow = Any  # in a kernel, a numpy scalar of the width that its code asks for


def kernel(function: Callable[..., Any], **more: Any) -> Any:
    """Compile on first use, without the GIL, and keep the result on disk where that is possible.

    A cached kernel does not notice edits to a kernel that it calls in another file:
    run `make clean-kernels` after such a change.
    """
    options = {"nogil": True, "error_model": "numpy", **more}
    try:
        return numba.njit(cache=True, **options)(function)
    except RuntimeError:  # a read-only install, run by a user without a writable home
        return numba.njit(**options)(function)


def summing_kernel(function: Callable[..., Any]) -> Any:
    """A kernel whose float sums may be reordered into vector code. NaN keeps its meaning."""
    return kernel(function, fastmath={"reassoc", "contract"})


@intrinsic
def _prefetch(typing_context: Any, array: Any, index: Any) -> Any:
    """In a kernel: start loading `array[index]` into the cache. Any index is harmless."""

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        data = context.make_array(signature.args[0])(context, builder, arguments[0]).data
        address = builder.bitcast(builder.gep(data, [arguments[1]]), ir.IntType(8).as_pointer())
        word = ir.IntType(32)
        kind = ir.FunctionType(ir.VoidType(), [address.type, word, word, word])
        function = get_or_insert_function(builder.module, kind, "llvm.prefetch.p0i8")
        builder.call(function, [address, word(0), word(3), word(1)])  # read, keep, data
        return context.get_dummy_value()

    return numba.void(array, numba.intp), generate


prefetch: Callable[[Any, Any], None] = _prefetch  # type: ignore[assignment]
