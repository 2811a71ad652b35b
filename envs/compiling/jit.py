"""The kinds of compiled function: rules, generics, kernels, and the primitives below them."""

import functools
import inspect
import sys
import threading
import weakref
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, ParamSpec, Protocol, TypeVar, cast

import numba
import numpy as np
from numba import types
from numba.core.extending import _Intrinsic
from numba.core.registry import CPUDispatcher

from folkzoo.signals import holding_interrupts
from folkzoo.user_code import is_copy, is_ours

from .cache import KernelCache
from .errors import CompileError, compile_error, explained
from .pipeline import KernelCompiler, RuleCompiler
from .records import Record, class_of, own_rules, users_rules_digest
from .status import counted_as_compiling
from .uncompiled import row_of, run_uncompiled

P = ParamSpec("P")
R = TypeVar("R", covariant=True)
F = TypeVar("F", bound=Callable[..., Any])

_OPTIONS = {
    "nopython": True,
    "error_model": "numpy",
    "no_cfunc_wrapper": True,
    # It would round by the processor, and so break ties between moves differently.
    "fastmath": False,
    # Without allocation there is no reference counting, which would dominate such small functions.
    "_nrt": False,
}

_dispatchers: weakref.WeakSet["_Dispatcher"] = weakref.WeakSet()
_digests_by_class_name: dict[str, str] = {}
_compiling = threading.local()


class _Dispatcher(CPUDispatcher):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any], compiler: type, **options: Any) -> None:
        super().__init__(function, targetoptions={**_OPTIONS, **options}, pipeline_class=compiler)
        _dispatchers.add(self)

    def compile(self, sig: Any) -> Any:
        try:
            return super().compile(sig)
        except Exception as error:
            # Each caller fails in turn, so the first of the user's functions to fail is at fault.
            if not is_ours(self.py_func.__module__) and not getattr(_compiling, "error", None):
                is_plain = isinstance(error, CompileError)
                _compiling.error = error if is_plain else explained(self.py_func, error, sig)
            raise

    def forget(self) -> None:
        self._reset_overloads()
        self._compiler._failed_cache.clear()

    def __reduce__(self) -> Any:
        module = sys.modules.get(self.__module__)
        if is_ours(self.__module__) and getattr(module, self.__name__, None) is self:
            return self.__name__
        return type(self), (self.py_func,)


def _widened(argument: Any) -> Any:
    argument = types.unliteral(argument)
    return types.int64 if isinstance(argument, types.Integer) else argument


class _Rule(_Dispatcher):
    is_inlined = True

    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(
            function, RuleCompiler, no_cpython_wrapper=True, forceinline=self.is_inlined
        )

    def add_overload(self, result: Any) -> None:
        self.overloads[tuple(result.signature.args)] = result  # for compiled callers alone

    def get_call_template(self, args: Any, kws: Any) -> Any:
        # One compiled copy serves every integer width and every constant.
        widened = {name: _widened(kind) for name, kind in kws.items()}
        return super().get_call_template([_widened(kind) for kind in args], widened)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return run_uncompiled(self.py_func, *args, **kwargs)


class _LargeRule(_Rule):
    is_inlined = False


class _Generic(_Rule):
    is_inherited = True
    rests_on: tuple[Any, ...] = ()
    """Other generics. A rule for this one holds only until one of theirs is replaced."""

    def register(self, function: Any) -> _Rule:
        function = getattr(function, "py_func", function)
        parameters = list(inspect.signature(function, eval_str=True).parameters.values())
        wanted = list(inspect.signature(self.py_func).parameters)
        record = parameters[0].annotation if parameters else None
        if not (isinstance(record, type) and issubclass(record, Record)):
            raise TypeError(f"annotate {wanted[0]!r} in {function.__name__}() with a state class")
        if not sum(p.default is p.empty for p in parameters) <= len(wanted) <= len(parameters):
            raise compile_error(function, f"{self.__name__} takes ({', '.join(wanted)})")
        if is_copy(function.__module__) and not is_copy(record.__module__):
            return _Rule(function)  # opening a model must not change a game
        compiled = own_rules(record)[self] = _Rule(function)
        if is_ours(record.__module__) and not is_ours(function.__module__):
            for outdated in [each for each in own_rules(record) if self in each.rests_on]:
                if is_ours(own_rules(record)[outdated].py_func.__module__):
                    del own_rules(record)[outdated]
            forget_compiled()
        return compiled

    def rule_for(self, record: type | None) -> _Rule | None:
        for base in record.__mro__[: None if self.is_inherited else 1] if record else ():
            if own_rules(base).keys() & {self, *self.rests_on}:
                return own_rules(base).get(self)
        return None

    def supports(self, dtype: np.dtype[Any]) -> bool:
        return self.rule_for(class_of(dtype)) is not None

    def get_call_template(self, args: Any, kws: Any) -> Any:
        chosen = self._chosen(args[0].dtype)
        template = _Rule.get_call_template(chosen, args, kws)
        for signature in chosen.nopython_signatures:
            is_whole = isinstance(signature.return_type, types.Integer | types.Boolean)
            if not is_whole and self.py_func.__annotations__.get("return") is int:
                cause = f"it must return a whole number on every path, not {signature.return_type}"
                raise compile_error(chosen.py_func, cause)
        return template

    def get_overload(self, sig: Any) -> Any:
        return _Rule.get_overload(self._chosen(sig[0].dtype), sig)

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        return run_uncompiled(self._chosen(row_of(args[0]).dtype).py_func, *args, **kwargs)

    def _chosen(self, dtype: np.dtype[Any]) -> _Rule:
        return self.rule_for(class_of(dtype)) or self


class _ExactGeneric(_Generic):
    is_inherited = False


class _Kernel(_Dispatcher):
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function, KernelCompiler, nogil=True)
        self._cache = KernelCache(function)
        self.entry_points: dict[Any, Callable[..., Any]] = {}
        """Those of `specialised`, by dtype, and those that a GPU has loaded."""

    def forget(self) -> None:
        super().forget()
        self.entry_points.clear()

    def _compile_for_args(self, *args: Any, **kws: Any) -> Any:
        with _compiling_for_a_user():
            return super()._compile_for_args(*args, **kws)


@contextmanager
def _compiling_for_a_user() -> Iterator[None]:
    """With the time counted, with Ctrl-C working, and with a fault traced to the user's rule."""
    _compiling.error = None
    try:
        with counted_as_compiling(), holding_interrupts():
            yield
    except Exception as error:
        if _compiling.error is None and not isinstance(error, CompileError):
            raise
        raise (_compiling.error or error).with_traceback(None) from None


class _Primitive(_Intrinsic):  # type: ignore[misc]
    def __call__(self, *args: Any) -> Any:
        return self.py_func(*args)

    def __reduce__(self) -> str:
        return str(self.__name__)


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
    return cast(F, _LargeRule(function))


def generic(function: Callable[P, R]) -> Generic[P, R]:
    """A rule that each game supplies, as with `functools.singledispatch`.

    A state class inherits the rules of its bases. The body is the default where none has one.
    """
    return cast(Generic[P, R], _Generic(function))


def generic_resting_on(*others: Generic[..., Any]) -> Callable[[Callable[P, R]], Generic[P, R]]:
    """A generic that a variant inherits only if it registers none of these others."""

    def decorate(function: Callable[P, R]) -> Generic[P, R]:
        made = _Generic(function)
        made.rests_on = others
        return cast(Generic[P, R], made)

    return decorate


def uninherited_generic(function: Callable[P, R]) -> Generic[P, R]:
    """A generic whose rules are true of one game alone, so that a variant gets the default."""
    return cast(Generic[P, R], _ExactGeneric(function))


def kernel(function: F) -> F:
    """Compile an entry point that Python calls: it releases the GIL and is cached on disk.

    Kernels check no bounds, so callers validate what they pass. With `NUMBA_DISABLE_JIT=1` they
    run as plain Python, and so do the rules that they call.
    """
    return cast(F, _Rule(function) if numba.config.DISABLE_JIT else _Kernel(function))


def specialised(function: Any, *examples: Any) -> Callable[..., Any]:
    """A kernel without the type checks that cost most of a call.

    It takes arguments just like the examples, but the first as plain bytes: a `V` dtype.
    """
    dtype = examples[0].dtype
    if not isinstance(function, _Kernel):
        return lambda rows, *rest: function(rows.view(dtype), *rest)
    if dtype not in function.entry_points:
        function.entry_points[dtype] = function._compile_for_args(*examples)
    return function.entry_points[dtype]


def llvm_code(function: Callable[..., Any], signature: Any) -> tuple[Any, str]:
    """A function's LLVM module, with all the rules that it calls, and its symbol there."""
    with _compiling_for_a_user():
        compiled = _Rule(function)
        compiled.compile(signature)
        result = compiled.overloads[signature]
        result.library.finalize()
        return result.library.with_its_rules(), result.fndesc.llvm_func_name


def primitive(
    generate_code: Callable[..., Any], *, wants_constants: bool = False
) -> Callable[[F], F]:
    """Give a Python function a numba intrinsic that takes its place in compiled code."""

    def decorate(function: F) -> F:
        made = _Primitive(function.__name__, generate_code, prefer_literal=wants_constants)
        made._register()
        functools.update_wrapper(made, function)
        made.py_func = function
        return cast(F, made)

    return decorate


def follow_edits(record: type[Record]) -> None:
    """If a user's rules for this class have been edited, drop what was compiled from the old."""
    digest, name = users_rules_digest(record), f"{record.__module__}.{record.__qualname__}"
    if _digests_by_class_name.setdefault(name, digest) != digest:
        _digests_by_class_name[name] = digest
        forget_compiled()


def forget_compiled() -> None:
    """Kernels that are unchanged come back from the disk cache."""
    for dispatcher in list(_dispatchers):
        dispatcher.forget()
