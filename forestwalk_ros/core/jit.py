"""How this package compiles its loops."""

import re
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba
from llvmlite import ir
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

Narrow = Any  # in a kernel, a numpy scalar of the width that its code asks for
_RELATIVE_IMPORT = re.compile(r"^from (\.+)([\w.]*) import (\([^)]*|.*)", re.MULTILINE)


def kernel(function: Callable[..., Any], **more: Any) -> Any:
    """Compile on first use, without the GIL, and keep the result on disk where that is possible."""
    options = {"nogil": True, "error_model": "numpy", **more}
    try:
        compiled: Any = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # a read-only install, run by a user without a writable home
        return numba.njit(**options)(function)
    # numba looks at the kernel's own file alone, but bakes in callees and constants from others.
    # It compares the version before it unpickles anything that may name a class that has gone.
    index = compiled._cache._cache_file
    index._source_stamp = _digest(Path(function.__code__.co_filename))
    index._version = f"{numba.__version__} {index._source_stamp}"
    return compiled


@cache
def _digest(module: Path) -> str:
    """Of a module's source, and of all the sources of this package that it imports."""
    sources = [module]
    for source in sources:
        sources += [other for other in _read(source)[1] if other not in sources]
    return sha256(b"".join(_read(source)[0] for source in sources)).hexdigest()


@cache
def _read(module: Path) -> tuple[bytes, list[Path]]:
    """A module's hash, and the modules that it imports relatively."""
    text, imported = module.read_text("utf8"), []
    for dots, dotted, names in _RELATIVE_IMPORT.findall(text):
        base = module.parents[len(dots) - 1].joinpath(*dotted.split("."))
        imported += [base / "__init__.py", base.with_suffix(".py")]
        imported += [base / f"{name}.py" for name in re.findall(r"\w+", names) if base.is_dir()]
    return sha256(text.encode()).digest(), [path for path in imported if path.is_file()]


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
