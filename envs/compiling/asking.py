"""Calling a Python function from the middle of a kernel."""

import ctypes
from typing import Any

import numpy as np
from numba.core import cgutils, types
from numpy.typing import NDArray

from .jit import primitive
from .records import Record
from .uncompiled import row_of


def _ask(typing_context: Any, function: Any, row: Any, number: Any, out: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        python, array = context.get_python_api(builder), context.make_array(out)
        lock = python.gil_ensure()
        content = builder.bitcast(args[1], cgutils.voidptr_t)
        question = [
            python.bytes_from_string_and_size(content, context.get_constant(types.intp, row.size)),
            python.long_from_longlong(args[2]),
        ]
        answer = python.call_function_objargs(builder.inttoptr(args[0], python.pyobj), question)
        for each in question:
            python.decref(each)
        with builder.if_then(cgutils.is_null(builder, answer), likely=False):
            python.gil_release(lock)
            context.call_conv.return_exc(builder)
        target, answered = array(context, builder, args[3]), python.bytes_as_string(answer)
        cgutils.raw_memcpy(builder, target.data, answered, target.nitems, target.itemsize)
        python.decref(answer)
        python.gil_release(lock)
        return context.get_dummy_value()

    return types.none(types.int64, row, types.int64, out), generate


@primitive(_ask)
def ask_python(function: int, row: Record, number: int, out: NDArray[Any]) -> None:
    """Fill `out` with the bytes that `function(the row's bytes, number)` returns.

    `function` is the `id` of an object that the caller keeps alive. What it raises ends the kernel.
    """
    answer = ctypes.cast(function, ctypes.py_object).value(row_of(row).tobytes(), number)
    np.asarray(out)[:] = np.frombuffer(answer, out.dtype)
