"""numba's compiler, spared the work that a first start does not need.

numba makes machine code and a Python wrapper of every function, down to its own `min` and
`np.empty`, although each caller gets a copy of it, which is optimised again. Here only a kernel
that Python calls becomes machine code. Other users of numba in the process compile as ever.
"""

import gc
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from typing import Any

from numba.core import types
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler_lock import global_compiler_lock
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys

_WRAPPER = "_ZN7cpython"  # how the symbol of a wrapper for Python begins


class Kernel(CPUDispatcher):
    """A function that is compiled when Python first calls it. Other kernels call its `_Callee`."""

    def compile(self, sig: Any) -> Any:
        """Load it for these types, or else compile it."""
        with global_compiler_lock, _without_garbage_collection():
            rtsys.initialize(self.targetctx)
            codegen = self.targetctx.codegen()
            usual, codegen._library_class = codegen._library_class, _Library
            try:
                return super().compile(sig)
            finally:
                codegen._library_class = usual

    @cached_property
    def _callee(self) -> "_Callee":
        options = {**self.targetoptions, "no_cpython_wrapper": True}
        return _Callee(self.py_func, targetoptions=options)

    @property
    def _numba_type_(self) -> types.Dispatcher:
        return types.Dispatcher(self._callee)


class _Callee(CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        """One version serves all constants, which LLVM folds anyway."""
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)


class _Library(JITCodeLibrary):
    """Without a wrapper for Python, it is only kept to be linked into its callers."""

    _is_callee = False

    def _optimize_functions(self, ll_module: Any) -> None:
        if not ll_module.name.endswith("wrapper"):  # the module's passes are enough for those
            super()._optimize_functions(ll_module)

    def _optimize_final_module(self) -> None:
        functions = self._final_module.functions
        self._is_callee = not any(one.name.startswith(_WRAPPER) for one in functions)
        if not self._is_callee:
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        if self._is_callee:
            self._finalized = True
            self._get_module_for_linking()  # which keeps a copy
            for function in self.get_defined_functions():
                function.linkage = "available_externally"  # LLVM emits no code for these
        super()._finalize_final_module()


@contextmanager
def _without_garbage_collection() -> Iterator[None]:
    """The compiler makes millions of objects, and would look through them again and again."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
