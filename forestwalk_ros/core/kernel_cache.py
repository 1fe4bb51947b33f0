"""Compiled kernels on disk: when they are stale, and loading them without numba's compiler."""

import re
from collections.abc import Callable
from functools import cache
from hashlib import sha256
from pathlib import Path
from typing import Any

import numba
from numba.core.caching import FunctionCache

# Whether numba is one whose private parts we know. Any other compiles and loads in its own way.
IS_KNOWN_NUMBA = numba.version_info.short in {(0, minor) for minor in range(55, 69)}
_RELATIVE_IMPORT = re.compile(r"^ *from (\.+)([\w.]*) import (\([^)]*|.*)", re.MULTILINE)


class KernelCache(FunctionCache):
    """numba looks at a kernel's own file alone, but bakes in callees and constants from others."""

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # The version is compared before anything is unpickled that may name a class that has gone.
        index = self._cache_file
        index._source_stamp = _digest(function.__code__.co_filename)
        index._version = f"{numba.__version__} {index._source_stamp}"

    def load_overload(self, sig: Any, target_context: Any) -> Any:
        """As numba's, which first imports all that it can compile: a fifth of a second start."""
        load = self._load_overload if IS_KNOWN_NUMBA else super().load_overload
        return load(sig, target_context)


@cache
def _digest(module: str) -> str:
    """Of a module's source, and of all the sources of this package that it imports."""
    sources = [Path(module)]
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
