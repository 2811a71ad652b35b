"""What differs between the CPU and a GPU, whose rules are otherwise the same LLVM code.

A rule asks by calling a function that gives the CPU's answer. A GPU's kernel links in another under
the same name. Either is a constant to the optimiser, which drops the branches of the other target.
"""

import math
from typing import Any

import numpy as np
from llvmlite import ir
from numba.core import cgutils, types

from .jit import primitive, rule

THREAD = "folkzoo.thread"
"""The symbol of the function that gives a GPU's thread its number."""

_WORD = ir.IntType(64)


def call_for_target(builder: Any, symbol: str, on_cpu: Any) -> Any:
    """For code generators: call the function `symbol`. `on_cpu(builder)` makes the CPU's result."""
    if (function := builder.module.globals.get(symbol)) is None:
        function = ir.Function(builder.module, ir.FunctionType(_WORD, []), symbol)
        function.linkage = "linkonce_odr"
        function.attributes.add("alwaysinline")
        body = ir.IRBuilder(function.append_basic_block())
        body.ret(on_cpu(body))
    return builder.call(function, [])


def _thread(builder: Any) -> tuple[Any, Any]:
    """Whether this is a GPU, and the number of its thread."""
    thread = call_for_target(builder, THREAD, lambda _: _WORD(-1))
    return builder.icmp_signed(">=", thread, _WORD(0)), thread


def _is_gpu(typing_context: Any) -> Any:
    return types.boolean(), lambda context, builder, signature, args: _thread(builder)[0]


@primitive(_is_gpu)
def on_gpu() -> bool:
    """Whether this code was compiled for a GPU."""
    return False


def _own_rows(typing_context: Any, rows: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        is_gpu, thread = _thread(builder)
        own = context.make_helper(builder, signature.return_type)
        own.start = builder.select(is_gpu, thread, _WORD(0))
        own.stop = builder.select(is_gpu, builder.add(thread, _WORD(1)), args[0])
        own.step = _WORD(1)
        return own._getvalue()

    return types.range_state64_type(types.int64), generate


@primitive(_own_rows)
def own_rows(rows: int) -> range:
    """The rows that this call of a kernel works on: all on the CPU, and one in a GPU's thread.

    `rows` is the length of the kernel's first argument.
    """
    return range(rows)


def _exp(typing_context: Any, power: Any) -> Any:
    def generate(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(ir.FloatType(), [ir.FloatType()])
        two_to_the = cgutils.get_or_insert_function(
            builder.module, kind, "llvm.nvvm.ex2.approx.f32"
        )
        binary = builder.fmul(args[0], ir.DoubleType()(1 / math.log(2)))
        result = builder.call(two_to_the, [builder.fptrunc(binary, ir.FloatType())])
        return builder.fpext(result, ir.DoubleType())

    return types.float64(types.float64), generate


@primitive(_exp)
def _gpu_exp(power: float) -> float:
    return math.exp(power)


@rule
def rough_exp(power: float) -> float:
    """`exp`, which on a GPU is right to six digits only. So it is no use to a game's rules."""
    return _gpu_exp(power) if on_gpu() else float(np.exp(power))
