"""Shorter code for what kernels do most: making arrays, and reading and writing their items.

It does what numba's does. numba compiles a function of its own for each kind of `np.empty`, and
writes three times the instructions for an item, which LLVM must then remove.
"""

import operator
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.core.cpu import CPUContext
from numba.core.typing.npydecl import parse_dtype, parse_shape

_MAKERS = np.empty, np.zeros
_numbas_call_type, _numbas_function = types.BaseFunction.get_call_type, CPUContext.get_function


def call_type(function: Any, context: Any, args: Any, kws: Any) -> Any:
    """In place of numba's `get_call_type`: the signature of a call."""
    if function.typing_key in _MAKERS and len(args) in (1, 2) and not kws:
        ndim, dtype = parse_shape(args[0]), parse_dtype(args[1]) if args[1:] else types.float64
        if ndim and dtype is not None:
            return types.Array(dtype, ndim, "C")(*map(types.unliteral, args))
    return _numbas_call_type(function, context, args, kws)


def implementation(context: Any, function: Any, signature: Any, **more: Any) -> Callable:
    """In place of numba's `get_function`: what writes the code of a call."""
    key = function.typing_key if isinstance(function, types.Function) else function
    if key in _MAKERS:
        return partial(_make_array, context, signature, key is np.zeros)
    is_access = key in (operator.getitem, operator.setitem)
    if is_access and not context.enable_boundscheck and _is_one_item(*signature.args[:2]):
        return partial(_access_item, context, signature)
    return _numbas_function(context, function, signature, **more)


def _make_array(
    context: Any, signature: Any, is_zeroed: bool, builder: Any, args: Any, loc: Any = None
) -> Any:
    from numba.np import arrayobj  # which a second start does without

    shape = arrayobj._parse_shape(context, builder, signature.args[0], args[0])
    array = arrayobj._empty_nd_impl(context, builder, signature.return_type, shape)
    if is_zeroed:
        cgutils.memset(builder, array.data, builder.mul(array.itemsize, array.nitems), 0)
    return array._getvalue()


def _is_one_item(array: Any, index: Any) -> bool:
    indices: Any = index if isinstance(index, types.BaseTuple) else [index]
    return (
        type(array) is types.Array
        and (array.layout, array.ndim, array.aligned) == ("C", len(indices), True)
        and isinstance(array.dtype, types.Number)
        and all(one in (types.intp, types.uintp) for one in indices)
    )


def _access_item(context: Any, signature: Any, builder: Any, args: Any, loc: Any = None) -> Any:
    (array, index), offset = signature.args[:2], context.get_constant(types.intp, 0)
    field = context.data_model_manager[array].get_field_position
    is_tuple = isinstance(index, types.BaseTuple)
    for axis, kind in enumerate(index if is_tuple else [index]):
        at = builder.extract_value(args[1], axis) if is_tuple else args[1]
        size = builder.extract_value(args[0], [field("shape"), axis])
        if kind.signed:
            at = builder.select(cgutils.is_neg_int(builder, at), builder.add(at, size), at)
        offset = builder.add(builder.mul(offset, size), at) if axis else at
    item = builder.gep(builder.extract_value(args[0], field("data")), [offset])
    if len(args) == 2:
        return builder.load(item)
    builder.store(context.cast(builder, args[2], signature.args[2], array.dtype), item)
    return context.get_dummy_value()
