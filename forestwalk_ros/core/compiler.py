"""numba's compiler, spared the work that a first start does not need.

numba makes machine code and a Python wrapper of every function, down to its own `min`, although
each caller gets a copy of it, which is optimised again. Here only a kernel that Python calls
becomes machine code, and nothing else is kept of it. numba has no options for this, so parts of it
are replaced while a kernel compiles, under its lock, and put back for its other users. They are
private, so `jit.py` imports this only under the versions of numba that it was written for.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from typing import Any

from llvmlite import binding as llvm
from numba.core import types
from numba.core.codegen import JITCodeLibrary, JITCPUCodegen
from numba.core.compiler_lock import global_compiler_lock
from numba.core.cpu import CPUContext
from numba.core.postproc import PostProcessor, VariableLifetime
from numba.core.registry import CPUDispatcher
from numba.core.runtime import rtsys
from numba.core.transforms import canonicalize_cfg
from numba.core.typed_passes import AnnotateTypes, NopythonRewrites
from numba.core.typing.context import BaseContext

from . import lowering

_WRAPPER = "_ZN7cpython"  # how the symbol of a wrapper for Python begins
_HAS_NEW_PASSES = hasattr(JITCPUCodegen, "_pass_builder")  # from numba 0.62


class Kernel(CPUDispatcher):
    """A function that is compiled when Python first calls it. Other kernels call its `_Callee`."""

    def compile(self, sig: Any) -> Any:
        """Load it for these types, or else compile it."""
        with global_compiler_lock, _without_garbage_collection(), ExitStack() as stack:
            rtsys.initialize(self.targetctx)  # a library that does need its machine code
            for replacement in _REPLACEMENTS:
                stack.enter_context(_replaced(*replacement))
            entry = super().compile(sig)
            for result in self.overloads.values():  # which are machine code now, and in the cache
                result.library.drop_code()  # type: ignore[attr-defined]
            return entry

    @cached_property
    def _callee(self) -> "_Callee":
        options = {**self.targetoptions, "no_cpython_wrapper": True}
        return _Callee(self.py_func, targetoptions=options)

    @property
    def _numba_type_(self) -> types.Dispatcher:
        return types.Dispatcher(self._callee)  # type: ignore[arg-type]


class _Callee(CPUDispatcher):
    def get_call_template(self, args: Any, kws: Any) -> Any:
        """One version serves all constants, which LLVM folds anyway."""
        return super().get_call_template(tuple(map(types.unliteral, args)), kws)

    def add_overload(self, cres: Any) -> None:
        """Its garbage goes now, and does not pile up under its caller's."""
        super().add_overload(cres)
        cres.fndesc.typemap = cres.fndesc.calltypes = None  # as in a kernel from the cache
        gc.collect(0)


class _Library(JITCodeLibrary):
    """Without a wrapper for Python, it is only kept to be linked into its callers."""

    _is_callee, _bitcode = False, b""

    def _optimize_functions(self, ll_module: Any) -> None:
        """Just enough to drop needless reference counts, which would stand in the vectors' way."""
        if ll_module.name.endswith("wrapper"):
            return
        if not _HAS_NEW_PASSES:  # the old ones do no more
            super()._optimize_functions(ll_module)
            return
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_simplify_cfg_pass()
        passes.add_instruction_combine_pass()
        passes.add_refprune_pass()
        passes.run(ll_module, self._codegen._pass_builder())

    def _optimize_final_module(self) -> None:
        functions = self._final_module.functions
        self._is_callee = not any(one.name.startswith(_WRAPPER) for one in functions)
        if self._is_callee:
            return
        if not _HAS_NEW_PASSES:
            super()._optimize_final_module()
            return
        # Without a first, cheap round; and without copies of loops' bodies, which would take a
        # third of LLVM's time. Loops of a known few rounds are still unrolled.
        options = llvm.create_pipeline_tuning_options(2)
        options.loop_vectorization, options.loop_interleaving = True, False
        builder = llvm.create_pass_builder(self._codegen._tm, options)
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        llvm.set_option("", "-unroll-runtime=false")
        passes.run(self._final_module, builder)
        llvm.set_option("", "-unroll-runtime=true")

    def _finalize_final_module(self) -> None:
        if self._is_callee:
            self._finalized = True
            self._bitcode = self._get_module_for_linking().as_bitcode()
            self.drop_code()
        super()._finalize_final_module()

    def _get_module_for_linking(self) -> Any:
        if self._bitcode:  # which takes a tenth of a module's memory
            return llvm.parse_bitcode(self._bitcode)
        return super()._get_module_for_linking()

    def drop_code(self) -> None:
        """LLVM is to emit no more machine code for it, and need not keep its functions."""
        self._shared_module = None
        for function in self.get_defined_functions():
            function.linkage = "available_externally"
        if _HAS_NEW_PASSES:
            passes = llvm.create_new_module_pass_manager()
            passes.add_global_dead_code_eliminate_pass()
            passes.run(self._final_module, self._codegen._pass_builder())


def _remembered(resolve: Callable[..., Any]) -> Callable[..., Any]:
    """numba tries every meaning of each `+` anew, in each round of typing and once more after."""
    signatures: dict[tuple, Any] = {}

    def remembering(self: Any, what: Any, args: Any, kws: Any) -> Any:
        if kws or not all(isinstance(one, types.Type) for one in args):
            return resolve(self, what, args, kws)
        if signatures.get(key := (self, what, *args)) is None:
            signatures[key] = resolve(self, what, args, kws)
        return signatures[key]

    return remembering


def _post_process(self: Any, *args: Any, usual: Any = PostProcessor.run, **options: Any) -> None:
    """After most passes numba finds the live variables, which only its last pass reads."""
    if any((*args, *options.values(), self.func_ir.is_generator)):
        usual(self, *args, **options)
    else:
        self.func_ir.blocks = canonicalize_cfg(self.func_ir.blocks)
        self.func_ir.variable_lifetime = VariableLifetime(self.func_ir.blocks)


def _fuse_array_expressions(self: Any, state: Any, usual: Any = NopythonRewrites.run_pass) -> bool:
    """Few kernels have any, and the search for them is slow."""
    operators = (s for what, s in state.calltypes.items() if getattr(what, "op", "") == "binop")
    return any(isinstance(s.return_type, types.Array) for s in operators) and usual(self, state)


_REPLACEMENTS: tuple[tuple[Any, str, Any], ...] = (
    (JITCPUCodegen, "_library_class", _Library),
    (CPUContext, "create_cfunc_wrapper", lambda *_, **__: None),
    (BaseContext, "resolve_function_type", _remembered(BaseContext.resolve_function_type)),
    (types.BaseFunction, "get_call_type", _remembered(lowering.call_type)),
    (CPUContext, "get_function", lowering.implementation),
    (NopythonRewrites, "run_pass", _fuse_array_expressions),
    (AnnotateTypes, "run_pass", lambda *_: False),  # a copy of the code, for `inspect_types`
    (PostProcessor, "run", _post_process),
)


@contextmanager
def _replaced(owner: Any, name: str, value: Any) -> Iterator[None]:
    usual = getattr(owner, name)
    setattr(owner, name, value)
    try:
        yield
    finally:
        setattr(owner, name, usual)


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
