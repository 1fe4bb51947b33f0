"""How this package compiles its loops."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

import numba
from llvmlite import ir
from numba.core import event
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

from .kernel_cache import IS_KNOWN_NUMBA, KernelCache

if IS_KNOWN_NUMBA:
    from .compiler import Kernel

Narrow = Any  # in a kernel, a numpy scalar of the width that its code asks for
COMPILING = "compiling for this processor, which may take half a minute; later starts skip this"
_OPTIONS = {"nopython": True, "nogil": True, "error_model": "numpy"}


def kernel(function: Callable[..., Any], **more: Any) -> Any:
    """Compile on first use, without the GIL, and keep the result on disk where that is possible."""
    options: dict[str, Any] = _OPTIONS | more
    compiled: Any = (
        Kernel(function, targetoptions=options)
        if IS_KNOWN_NUMBA
        else numba.jit(function, **options)
    )
    with suppress(RuntimeError):  # a read-only install, run by a user without a writable home
        compiled._cache = KernelCache(function)
    return compiled


@contextmanager
def when_compiling(say: Callable[[str], object]) -> Iterator[None]:
    """Within the block, `say(COMPILING)` once, before the first kernel that is not in the cache."""
    with event.install_listener("numba:compile", _Herald(say)):
        yield


class _Herald(event.Listener):
    def __init__(self, say: Callable[[str], object]) -> None:
        self._say, self._has_said = say, False

    def on_start(self, event: Any) -> None:
        if not self._has_said:
            self._has_said = True
            self._say(COMPILING)

    def on_end(self, event: Any) -> None:
        pass


def summing_kernel(function: Callable[..., Any]) -> Any:
    """A kernel whose float sums may be reordered into vector code. NaN keeps its meaning."""
    return kernel(function, fastmath={"reassoc", "contract"})


def borrowing_kernel(function: Callable[..., Any]) -> Any:
    """A kernel that makes and returns no array, nor do its callees. It counts no references."""
    return kernel(function, _nrt=False)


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
