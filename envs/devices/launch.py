"""Running a kernel wherever its arrays are."""

import functools
import struct
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..compiling.shared import SLOTS, shared_tables
from .arrays import Device, DeviceRows, moved, zeros
from .ptx import ArrayKind, NeedsHostError, ptx_of

GPU_TYPES = {"cuda"}
"""The types of torch device that run PTX."""


def launch(kernel: Any, *arguments: Any) -> None:
    """Call a kernel that loops over the `own_rows` of its first argument.

    Its arguments are numbers, contiguous arrays in one place, and tuples of those. On a GPU the
    call only joins torch's stream, so it can be captured in a CUDA graph once it has been made.
    """
    first = arguments[0]
    if isinstance(first, np.ndarray):
        kernel(*arguments)
    elif first.device.type == "cpu":
        kernel(*_as_numpy(arguments))
    elif len(first):
        words: list[int] = []
        key = first.device, _describe(arguments, first.device, words)
        if key not in kernel.entry_points:
            kernel.entry_points[key] = _loaded(kernel.py_func, *key)
        kernel.entry_points[key](len(first), words)


def _as_numpy(argument: Any) -> Any:
    if isinstance(argument, tuple):
        return tuple(map(_as_numpy, argument))
    return moved(argument, None)


def _describe(argument: Any, device: Device, words: list[int]) -> Any:
    """Return the argument's kind, and add its parameters to `words`."""
    if isinstance(argument, tuple):
        return tuple(_describe(each, device, words) for each in argument)
    if isinstance(argument, float):
        words += struct.unpack("q", struct.pack("d", argument))
        return float
    if isinstance(argument, int):
        words.append(argument)
        return int
    tensor = argument.words if isinstance(argument, DeviceRows) else argument
    if tensor.device != device or not tensor.is_contiguous():
        raise ValueError(f"a kernel's arrays must all be contiguous, and on {device}")
    words += tensor.data_ptr(), len(tensor)
    if isinstance(argument, DeviceRows):
        return ArrayKind(argument.dtype, ())
    return ArrayKind(_numpy_dtype(tensor.dtype), tuple(tensor.shape[1:]))


@functools.cache
def _numpy_dtype(torch_dtype: Any) -> np.dtype[Any]:
    return np.dtype(str(torch_dtype).removeprefix("torch."))


def _loaded(
    function: Callable[..., Any], device: Device, kinds: tuple[Any, ...]
) -> Callable[[int, Sequence[int]], None]:
    start, directory = _gpu(device).load(ptx_of(function, kinds)), _directory(device)
    return lambda threads, words: start(threads, [threads, directory.address(), *words])


@functools.cache
def _gpu(device: Device) -> Any:
    if device.type not in GPU_TYPES:
        raise NeedsHostError(
            f"rules compile for the CPU and for NVIDIA's GPUs, and not for {device.type}"
        )
    from .cuda import Gpu  # it imports torch

    return Gpu(device)


class _Directory:
    """A device's copies of the shared tables, and where each slot's is."""

    def __init__(self, device: Device) -> None:
        self._device, self._tables = device, dict[int, Any]()
        self._addresses_and_widths: Any = None

    def address(self) -> int:
        """Of the directory, once any new tables are copied. It is 0 while there are none."""
        if not (tables := shared_tables()):
            return 0
        if self._addresses_and_widths is None:
            self._addresses_and_widths = zeros((SLOTS, 2), np.int64, self._device)
        for slot in tables.keys() - self._tables.keys():
            self._tables[slot] = moved(tables[slot], self._device)
            entry = np.array([self._tables[slot].data_ptr(), tables[slot].shape[1]])
            self._addresses_and_widths[slot] = moved(entry, self._device)
        return int(self._addresses_and_widths.data_ptr())


_directory = functools.cache(_Directory)
