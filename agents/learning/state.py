"""The state of an algorithm or a shaping as JSON and arrays, so that a checkpoint needs no pickle.

Each value becomes a list: its kind, and then its content. Plain data is built anew from that.
Other objects cannot be, so `__init__` must make them, and restoring fills them in.
"""

import dataclasses
import functools
import inspect
import math
import random
from collections import Counter, OrderedDict, defaultdict, deque
from collections.abc import Iterable, Sequence
from enum import Enum
from logging import Logger
from pathlib import Path
from types import BuiltinFunctionType, FunctionType, ModuleType
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy

from folkzoo.envs import Game, Settings
from folkzoo.errors import InputError
from folkzoo.formats import Tensors
from folkzoo.specs import Spec
from folkzoo.user_code import is_users_module

from ..base import Agent
from ..networks.modules import as_array
from .closures import is_closure, snapshot

Packed = list[Any]

_PLAIN = (bool, int, float, str, type(None))
_BUILT_IN: dict[str, Any] = {
    kind.__name__: kind
    for kind in (int, float, tuple, frozenset, list, set, dict, Counter, OrderedDict)
}
_CONSTANT = (
    *(type, ModuleType, BuiltinFunctionType, np.ufunc, np.dtype, torch.dtype, torch.device),
    *(range, Path, Logger, Spec, Game, Settings, Agent),
)
_FEWEST_FOR_COLUMNS = 32
_LARGEST_JOINED = 4096  # entries. Smaller arrays are stored end to end, since a file holds few.


class UnsavableError(InputError):
    """Something that a checkpoint cannot hold."""


class Packer:
    """Packs one owner's state. The first call must come before training has changed it.

    That call notes where `__init__` put each object. Whatever is in `saved_elsewhere` is left out.
    """

    def __init__(self, owner: Any, saved_elsewhere: Iterable[Any] = ()) -> None:
        self._classes, self._elsewhere = (
            _data_classes(owner),
            {id(each) for each in saved_elsewhere},
        )
        self._initial: dict[str, Any] = {}
        self._closures: dict[str, Any] = {}
        self._first_snapshots: dict[str, bytes | None] = {}
        self._is_first = True

    def __call__(self, state: Any, name: str) -> tuple[Packed, Tensors]:
        """`name` says whose state it is, for an error."""
        self._arrays: Tensors = {}
        self._small: dict[str, bytearray] = defaultdict(bytearray)
        self._seen: dict[int, tuple[int, Any]] = {}  # holding each object keeps its id unique
        packed = self._pack(state, name)
        if self._is_first:
            self._first_snapshots, self._is_first = self._snapshots(), False
        return packed, self._arrays | {k: np.frombuffer(v, k) for k, v in self._small.items()}

    def closures_with_state(self) -> list[str]:
        """The names of the closures that have changed since the first call, or may have."""
        now = self._snapshots().items()
        return [name for name, each in now if not each or each != self._first_snapshots.get(name)]

    def _snapshots(self) -> dict[str, bytes | None]:
        saved = self._elsewhere | {id(each) for each in self._initial.values()}

        def is_no_state(value: Any) -> bool:
            is_method = isinstance(value, BuiltinFunctionType)  # perhaps a generator's
            return id(value) in saved or (isinstance(value, _CONSTANT) and not is_method)

        return {name: snapshot(each, is_no_state) for name, each in self._closures.items()}

    def _pack(self, value: Any, name: str) -> Packed:
        """`name` is the value's path within the state."""
        if type(value) in _PLAIN:
            return ["plain", value]
        if isinstance(value, bytes):
            return ["bytes", value.hex()]
        if isinstance(value, np.generic):
            return self._pack_array(np.asarray(value))
        if type(value) in (tuple, frozenset):
            return [type(value).__name__, self._pack_items(list(value), name)]
        initial = (
            self._initial.setdefault(name, value) if self._is_first else self._initial.get(name)
        )
        if id(value) in self._seen:  # two names for one object stay so
            return ["again", self._seen[id(value)][0]]
        number, _ = self._seen[id(value)] = len(self._seen), value
        packed = self._pack_data(value, name, initial) or self._pack_object(value, name, initial)
        return ["mutable", packed, number, initial is value]

    def _pack_data(self, value: Any, name: str, initial: Any) -> Packed | None:
        """For what can be built anew."""
        kind = type(value)
        if isinstance(value, Tensor) and not is_lazy(value):
            dtype = str(value.dtype).removeprefix("torch.")
            return ["tensor", self._store(as_array(value)), value.device.type == "cpu", dtype]
        if isinstance(value, np.ndarray) and not value.dtype.hasobject:
            return self._pack_array(value)
        if isinstance(value, np.random.Generator):
            return ["generator", value.bit_generator.state]
        if isinstance(value, Enum) and (type(initial) is kind or kind in self._classes.values()):
            return ["enum", value.name, kind.__name__]
        if kind in (list, set):
            return [kind.__name__, self._pack_items(list(value), name)]
        if kind is deque:
            return ["deque", [value.maxlen, ["list", self._pack_items(list(value), name)]]]
        if kind in (dict, Counter, OrderedDict):
            return ["dict", self._pack_dict(value, name), kind.__name__]
        if kind is defaultdict and value.default_factory in _BUILT_IN.values():
            return ["dict", self._pack_dict(value, name), "dict", value.default_factory.__name__]
        if self._is_record(value) and (initial is not value or not hasattr(value, "__dict__")):
            return ["record", self._pack(_fields(value), name + "()"), kind.__name__]
        return None

    def _pack_object(self, value: Any, name: str, initial: Any) -> Packed:
        """For what can only be filled in, or left as it is."""
        kind = type(value)
        is_kept = isinstance(value, _CONSTANT) or id(value) in self._elsewhere or is_lazy(value)
        if type(initial) is not kind or (
            is_kept and not (self._is_first or is_lazy(value)) and initial != value
        ):
            raise UnsavableError(f"{name} holds a {kind.__name__} that __init__ did not make")
        if is_kept:
            return ["kept", None]
        self._classes |= _data_classes(value)
        if (inner := _wrapped(value)) is not None:
            return ["wrapper", self._pack(inner, f"{name}()")]
        if isinstance(value, FunctionType):
            if is_closure(value):
                self._closures[name] = value
            return ["kept", None]
        if (drawn := _generator_state(value)) is not None:
            return ["random", self._pack(drawn, f"{name}()")]
        if hasattr(value, "state_dict"):
            state = self._pack(dict(value.state_dict()), f"{name}.state_dict()")
            return ["state", state, self._pack_attributes(_left_out_by_torch(value), name)]
        content = None
        if isinstance(value, dict):
            content = self._pack_dict(value, name)
        elif isinstance(value, list | set | deque):
            content = self._pack_items(list(value), name)
        elif not (is_users_module(kind.__module__) and hasattr(value, "__dict__")):
            raise UnsavableError(f"{name} holds a {kind.__name__}")
        return ["object", content, self._pack_attributes(getattr(value, "__dict__", {}), name)]

    def _pack_attributes(self, attributes: dict[str, Any], name: str) -> dict[str, Packed]:
        return {key: self._pack(value, f"{name}.{key}") for key, value in attributes.items()}

    def _pack_array(self, array: Any) -> Packed:
        if array.dtype.kind in "biuf":
            return ["array", self._store(array)]
        content = np.frombuffer(array.tobytes(), np.uint8)  # text, or rows of states
        return ["raw", self._store(content), array.dtype.descr, array.shape]

    def _pack_dict(self, items: dict[Any, Any], name: str) -> Any:
        if len(items) >= _FEWEST_FOR_COLUMNS and not all(isinstance(key, str) for key in items):
            keys = self._pack_items(list(items), f"{name}.keys()")
            return {"keys": keys, "values": self._pack_items(list(items.values()), name)}
        return [
            ["tuple", [self._pack(key, f"{name}.keys()"), self._pack(value, f"{name}.{key}")]]
            for key, value in items.items()
        ]

    def _pack_items(self, items: list[Any], name: str) -> Any:
        """A long run of like items, such as a replay buffer, is packed by columns."""
        if len(items) >= _FEWEST_FOR_COLUMNS and len(set(map(type, items))) == 1:
            first = items[0]
            if isinstance(first, np.ndarray | np.generic | Tensor) and _can_be_joined(items):
                flat = [item.reshape(-1) for item in items]
                joined = torch.cat(flat) if isinstance(first, Tensor) else np.concatenate(flat)
                shapes = self._store(np.array([item.shape for item in items], np.int64))
                return {"joined": self._pack_data(joined, name, None), "shapes": shapes}
            if (rows := self._as_rows(items)) and len(set(map(len, rows))) == 1 and len(rows[0]):
                columns = [self._pack_items(list(each), f"{name}[:]") for each in zip(*rows)]
                keys = list(first) if type(first) is dict else None
                return {"rows": type(first).__name__, "keys": keys, "columns": columns}
        return [self._pack(item, f"{name}[{place}]") for place, item in enumerate(items)]

    def _as_rows(self, items: list[Any]) -> list[Any]:
        first = items[0]
        if type(first) is dict and all(isinstance(key, str) for key in first):
            is_alike = all(item.keys() == first.keys() for item in items)
            return [[item[key] for key in first] for item in items] if is_alike else []
        if type(first) in (tuple, list):
            return items
        return [*map(_fields, items)] if all(map(self._is_record, items)) else []

    def _is_record(self, value: Any) -> bool:
        """Whether it is a named tuple or a dataclass that holds nothing but its fields."""
        if self._classes.get(type(value).__name__) is not type(value) or isinstance(value, Enum):
            return False
        return len(getattr(value, "__dict__", ())) in (0, len(_fields(value)))

    def _store(self, array: Any) -> Any:
        """Its name. For a small one, a shared array's name, a start and a shape."""
        if array.size > _LARGEST_JOINED:
            self._arrays[name := str(len(self._arrays))] = array
            return name
        shared = self._small[array.dtype.name]
        start = len(shared) // array.itemsize
        shared += array.tobytes()
        return [array.dtype.name, start, array.shape]


class Unpacker:
    """Restores what a `Packer` packed. Tensors that were not on the CPU go to `device`.

    If the whole run `was_on_cpu`, they all go there, but those that `__init__` puts elsewhere.
    """

    def __init__(
        self,
        owner: Any,
        arrays: Tensors,
        device: torch.device,
        states: np.dtype[Any],
        was_on_cpu: bool = False,
    ) -> None:
        self._classes, self._arrays = _data_classes(owner), arrays
        self._device, self._states, self._was_on_cpu = device, states, was_on_cpu
        self._seen: dict[int, Any] = {}

    def unpack(self, packed: Sequence[Any], fresh: Any = None) -> Any:
        """`fresh` is what `__init__` made in the value's place, if anything."""
        if packed[0] == "again":
            return self._seen[packed[1]]
        if packed[0] != "mutable":
            return self._build(fresh, *packed)
        _, inner, number, is_initial = packed
        self._seen[number] = fresh  # for an object that refers to itself
        value = self._build(fresh, *inner)
        self._seen[number] = _moved_into(fresh, value) if is_initial else value
        return self._seen[number]

    def _build(self, fresh: Any, kind: str, content: Any, *more: Any) -> Any:
        match kind:
            case "plain":
                return content
            case "bytes":
                return bytes.fromhex(content)
            case "array":
                return self._array(content)[()]
            case "raw":
                fields = [tuple(tuple(p) if type(p) is list else p for p in f) for f in more[0]]
                dtype = np.dtype(fields) if fields[0][0] else np.dtype(fields[0][1])
                return self._as_states(self._array(content).view(dtype).reshape(more[1]))[()]
            case "tensor":
                return self._tensor(fresh, content, *more)
            case "generator":
                generator = np.random.Generator(getattr(np.random, content["bit_generator"])())
                generator.bit_generator.state = content
                return generator
            case "enum":
                return self._classes.get(more[0], type(fresh))[content]
            case "record":
                olds = _fields(fresh) if type(fresh).__name__ == more[0] else None
                return self._record(more[0], self.unpack(content, olds))
            case "list" | "tuple" | "set" | "frozenset":
                return _BUILT_IN[kind](self._items(content, fresh))
            case "deque":
                return deque(self.unpack(content[1], fresh), content[0])
            case "dict":
                items = _BUILT_IN[more[0] if more else "dict"](self._dict(content, fresh))
                return defaultdict(_BUILT_IN[more[1]], items) if more[1:] else items
        if fresh is None:
            raise UnsavableError("it holds an object that __init__ does not make")
        self._fill(fresh, kind, content, *more)
        return fresh

    def _fill(self, fresh: Any, kind: str, content: Any, attributes: Any = None) -> None:
        self._classes |= _data_classes(fresh)
        if kind == "wrapper":
            self.unpack(content, _wrapped(fresh))
        elif kind == "state":
            fresh.load_state_dict(self.unpack(content, dict(fresh.state_dict())))
        elif kind == "random":
            setter = fresh.setstate if isinstance(fresh, random.Random) else fresh.set_state
            setter(self.unpack(content))
        elif kind == "object" and content is not None:
            unpack = self._dict if isinstance(fresh, dict) else self._items
            _moved_into(fresh, unpack(content, fresh))
        for name, packed in (attributes or {}).items():
            vars(fresh)[name] = self.unpack(packed, vars(fresh).get(name))

    def _array(self, stored: Any) -> Any:
        if isinstance(stored, str):
            return self._arrays[stored].copy()
        name, start, shape = stored
        return self._arrays[name][start : start + math.prod(shape)].reshape(shape).copy()

    def _as_states(self, rows: Any) -> Any:
        """Rows of the game's states in today's layout, in which a later field is 0."""
        names = self._states.names or ()
        if not rows.dtype.names or rows.dtype.names[-1] != names[-1]:  # which names their class
            return rows
        states = np.zeros(rows.shape, self._states)
        for name in set(names[:-1]) & set(rows.dtype.names):
            states[name] = rows[name]
        return states

    def _tensor(self, fresh: Any, stored: Any, is_cpu: bool = False, dtype: str = "") -> Tensor:
        tensor = torch.from_numpy(self._array(stored)).to(getattr(torch, dtype, None))
        if self._was_on_cpu:
            return tensor.to(fresh.device if isinstance(fresh, Tensor) else self._device)
        return tensor if is_cpu else tensor.to(self._device)

    def _record(self, name: str, values: Sequence[Any]) -> Any:
        kind = self._classes[name]
        if issubclass(kind, tuple):
            return kind(*values)
        record = object.__new__(kind)
        for field, value in zip(dataclasses.fields(record), values):
            object.__setattr__(record, field.name, value)
        return record

    def _dict(self, content: Any, fresh: Any) -> dict[Any, Any]:
        olds = fresh if isinstance(fresh, dict) else {}
        if isinstance(content, dict):
            keys = self._items(content["keys"], None)
            return dict(zip(keys, self._items(content["values"], [*map(olds.get, keys)])))
        pairs = ((self.unpack(key), value) for _, (key, value) in content)
        return {key: self.unpack(value, olds.get(key)) for key, value in pairs}

    def _items(self, content: Any, fresh: Any) -> list[Any]:
        if isinstance(content, list):
            olds = [
                *(fresh if isinstance(fresh, list | tuple | deque) else ()),
                *[None] * len(content),
            ]
            return [self.unpack(packed, old) for packed, old in zip(content, olds)]
        if "joined" in content:
            joined, shapes = self.unpack(content["joined"]), self._array(content["shapes"])
            ends = shapes.prod(axis=1).cumsum().tolist()
            pieces = zip([0, *ends], ends, shapes.tolist())
            return [joined[begin:end].reshape(shape)[()] for begin, end, shape in pieces]
        rows, kind = zip(*(self._items(each, None) for each in content["columns"])), content["rows"]
        if kind == "dict":
            return [dict(zip(content["keys"], row)) for row in rows]
        return [*map(_BUILT_IN.get(kind) or functools.partial(self._record, kind), rows)]


def _moved_into(fresh: Any, value: Any) -> Any:
    """`fresh` with the value's content, so that whatever else refers to it sees that too."""
    if fresh is value:
        return fresh
    if isinstance(fresh, Tensor) and not is_lazy(fresh) and fresh.shape == value.shape:
        fresh.detach().copy_(value)
    elif isinstance(fresh, np.ndarray) and fresh.shape == value.shape and fresh.flags.writeable:
        fresh[...] = value
    elif isinstance(fresh, np.random.Generator):
        fresh.bit_generator.state = value.bit_generator.state
    elif isinstance(fresh, list | deque):
        fresh.clear()
        fresh.extend(value)
    elif isinstance(fresh, set | dict):
        fresh.clear()
        fresh.update(value)
    else:
        return value
    return fresh


def _wrapped(value: Any) -> Any:
    """The object behind a bound method, or the function behind a partial one."""
    if isinstance(value, functools.partial):
        return value.func
    return value.__self__ if inspect.ismethod(value) else None


def _left_out_by_torch(value: Any) -> dict[str, Any]:
    """The attributes of a user's module that are not in its `state_dict`."""
    kind = type(value)
    if kind.state_dict is not nn.Module.state_dict or not is_users_module(kind.__module__):
        return {}
    return {key: vars(value)[key] for key in sorted(vars(value).keys() - vars(nn.Module()).keys())}


def _can_be_joined(items: list[Any]) -> bool:
    """Whether these arrays or tensors are alike, and not parameters."""
    kinds = {(item.dtype, item.ndim, item.device) for item in items}
    is_numeric = isinstance(items[0], Tensor) or items[0].dtype.kind in "biuf"
    is_parameter = isinstance(items[0], nn.Parameter) or getattr(items[0], "requires_grad", False)
    return len(kinds) == 1 and is_numeric and not is_parameter


def _generator_state(value: Any) -> Any:
    if isinstance(value, random.Random):
        return value.getstate()
    return value.get_state() if isinstance(value, np.random.RandomState | torch.Generator) else None


def _fields(record: Any) -> tuple[Any, ...]:
    if isinstance(record, tuple):
        return tuple(record)
    return tuple(getattr(record, field.name) for field in dataclasses.fields(record))


def _data_classes(owner: Any) -> dict[str, Any]:
    """The named tuples, dataclasses and enums that the owner's own code can name."""
    kinds = [kind for kind in type(owner).__mro__ if is_users_module(kind.__module__)]
    members = [owner, *(each for kind in kinds for each in vars(kind).values())]
    scopes = {id(f.__globals__): f.__globals__ for f in members if isinstance(f, FunctionType)}
    return {
        kind.__name__: kind
        for kind in (*members, *(each for scope in scopes.values() for each in scope.values()))
        if isinstance(kind, type)
        and (hasattr(kind, "_fields") or dataclasses.is_dataclass(kind) or issubclass(kind, Enum))
    }
