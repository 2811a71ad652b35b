"""Handing a bit set to Python as a list, which compiled code builds far faster."""

from typing import Any

from llvmlite import ir
from numba.core import cgutils, types
from numba.core.extending import box, models, register_model

from .bits import members
from .jit import primitive


class _ListedType(types.Type):
    def __init__(self) -> None:
        super().__init__("listed")


@register_model(_ListedType)
class _ListedModel(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, ir.IntType(64))


@box(_ListedType)  # type: ignore[untyped-decorator]
def _as_list(kind: Any, bits: Any, boxing: Any) -> Any:
    builder, python = boxing.builder, boxing.pyapi
    size, rest = builder.ctpop(bits), cgutils.alloca_once_value(builder, bits)
    made = python.list_new(size)
    with (
        builder.if_then(cgutils.is_not_null(builder, made)),
        cgutils.for_range(builder, size) as loop,
    ):
        left = builder.load(rest)
        member = python.long_from_longlong(builder.cttz(left, cgutils.false_bit))
        python.list_setitem(made, loop.index, member)
        builder.store(builder.and_(left, builder.sub(left, left.type(1))), rest)
    return made


def _listed(typing_context: Any, bits: Any) -> Any:
    return _ListedType()(types.int64), lambda context, builder, signature, args: args[0]


@primitive(_listed)
def listed(bits: int) -> list[int]:
    """For a kernel to return: `members(bits)`."""
    return members(bits)
