"""The kinds of compiled function: rules, generics and kernels."""

import inspect
from collections.abc import Callable
from typing import Any, ParamSpec, Protocol, TypeVar, cast

import numpy as np
from numba import types
from numba.core.registry import CPUDispatcher

from .cache import KernelCache
from .records import Record, dtype_of

P = ParamSpec("P")
R = TypeVar("R", covariant=True)
F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {
    "nopython": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    # Reassociation lets sums vectorise. Infinities and NaNs keep their meaning.
    "fastmath": {"reassoc", "contract"},
    # Without allocation there is no reference counting, which would dominate such small functions.
    "_nrt": False,
}


def _widened(argument: Any) -> Any:
    argument = types.unliteral(argument)
    return types.int64 if isinstance(argument, types.Integer) else argument


class _Rule(CPUDispatcher):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any], *, inline: bool = True) -> None:
        options = {**_OPTIONS, "no_cpython_wrapper": True, "forceinline": inline}
        super().__init__(function, targetoptions=options)

    def get_call_template(self, args: Any, kws: Any) -> Any:
        # One compiled copy serves every integer width and every constant.
        widened = {name: _widened(kind) for name, kind in kws.items()}
        return super().get_call_template([_widened(kind) for kind in args], widened)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        plain = (int(value) if isinstance(value, np.integer) else value for value in args)
        return self.py_func(*plain, **kwargs)


class _Generic(_Rule):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        self.implementations: dict[np.dtype[Any], _Rule] = {}

    def register(self, function: Callable[..., Any]) -> _Rule:
        first = next(iter(inspect.signature(function, eval_str=True).parameters.values()))
        if not (isinstance(first.annotation, type) and issubclass(first.annotation, Record)):
            raise TypeError(f"annotate {first.name!r} in {function.__name__}() with a state class")
        compiled = self.implementations[dtype_of(first.annotation)] = _Rule(function)
        return compiled

    def supports(self, dtype: np.dtype[Any]) -> bool:
        return dtype in self.implementations

    def get_call_template(self, args: Any, kws: Any) -> Any:
        return _Rule.get_call_template(self.implementations.get(args[0].dtype, self), args, kws)

    def get_overload(self, sig: Any) -> Any:
        return _Rule.get_overload(self.implementations.get(sig[0].dtype, self), sig)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return _Rule.__call__(self.implementations.get(args[0].dtype, self), *args, **kwargs)


class Generic(Protocol[P, R]):
    def __call__(self, *args: P.args, **kwargs: P.kwargs) -> R: ...

    def register(self, function: F) -> F:
        """Use `function` for the state class that annotates its first parameter."""

    def supports(self, dtype: np.dtype[Any]) -> bool:
        """Whether a function is registered for states of this dtype."""


def rule(function: F) -> F:
    """Compile a function into whichever kernel calls it. It cannot allocate arrays.

    Called from Python it runs as plain Python, on numbers or on one row of a record array.
    """
    return cast(F, _Rule(function))


def large_rule(function: F) -> F:
    """A rule that is not forced inline: it is recursive, or long and used in many places."""
    return cast(F, _Rule(function, inline=False))


def generic(function: Callable[P, R]) -> Generic[P, R]:
    """A rule that each game supplies, as with `functools.singledispatch`.

    The body is the default, for games that register nothing.
    """
    return cast(Generic[P, R], _Generic(function))


def kernel(function: F) -> F:
    """Compile an entry point that Python calls: it releases the GIL and is cached on disk.

    Kernels check no bounds, so callers validate what they pass.
    """
    dispatcher = CPUDispatcher(function, targetoptions={**_OPTIONS, "nogil": True})
    dispatcher._cache = KernelCache(function)
    return cast(F, dispatcher)
