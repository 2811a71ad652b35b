"""Arrays on the host or on a torch device, for code that is written once for both.

On the host an array is numpy's, and the device is `None`. On a device it is a tensor, or
`DeviceRows` for records. torch is imported only once a device is named.
"""

import functools
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from folkzoo.errors import InputError

Array = NDArray[Any]
"""An array anywhere. It is typed as numpy's, since shared code keeps to what a tensor has too."""
Device = Any
"""A `torch.device`, or `None` for numpy's arrays."""


@dataclass(frozen=True)
class DeviceRows:
    """A record array on a device. As with numpy's, an index gives rows, and a name a field."""

    words: Any
    """[rows, words]: the rows' memory, as int64."""
    dtype: np.dtype[Any]

    def __len__(self) -> int:
        return len(self.words)

    @property
    def device(self) -> Device:
        return self.words.device

    def __getitem__(self, index: Any) -> Any:
        if not isinstance(index, str):
            return DeviceRows(self.words[index], self.dtype)
        assert self.dtype.fields is not None
        field, offset = self.dtype.fields[index][:2]
        items, first = self.words.view(torch_dtype(field.base)), offset // field.base.itemsize
        return items[:, first : first + field.shape[0]] if field.shape else items[:, first]

    def __setitem__(self, index: Any, value: Any) -> None:
        if isinstance(index, str):
            self[index].copy_(value)
        else:
            self.words[index] = value.words


def find_device(name: Any, setting: str = "device") -> Device:
    """The torch device of this name. `auto` is a GPU if one works, or the CPU.

    It is tried at once, since torch may see a card that it has no kernels for.
    """
    import torch

    try:
        device = torch.device("cuda" if name == "auto" else name)
        torch.ones(1).to(device).add(1).item()
    except (AssertionError, ImportError, RuntimeError, TypeError) as error:
        if name == "auto":
            return torch.device("cpu")
        cause = str(error).splitlines()[0]
        raise InputError(f"{setting} is {name}, which torch cannot use: {cause}") from None
    return device


def device_of(array: Any) -> Device:
    """Where an array is. numpy's arrays, lists and numbers give `None`."""
    if type(array) is np.ndarray:  # the usual case, for which each call counts
        return None
    device = getattr(array, "device", None)
    return None if isinstance(device, str) else device


def is_gpu(device: Device) -> bool:
    """Whether it has a memory of its own, so that the host must wait to read from it."""
    return device is not None and device.type != "cpu"


def library_of(array: Any) -> Any:
    """numpy or torch, for the functions that are alike in both, such as `where` and `argsort`."""
    if device_of(array) is None:
        return np
    import torch

    return torch


@functools.cache
def torch_dtype(dtype: Any) -> Any:
    import torch

    return torch.from_numpy(np.zeros(0, dtype)).dtype


def zeros(shape: int | tuple[int, ...], dtype: Any, device: Device) -> Array:
    return np.zeros(shape, dtype) if device is None else _tensor("zeros", shape, dtype, device)


def empty(shape: int | tuple[int, ...], dtype: Any, device: Device) -> Array:
    return np.empty(shape, dtype) if device is None else _tensor("empty", shape, dtype, device)


def _tensor(maker: str, shape: Any, dtype: Any, device: Device) -> Any:
    import torch

    if (record := np.dtype(dtype)).names:
        words = int(np.prod(shape)), record.itemsize // 8
        return DeviceRows(_tensor(maker, words, np.int64, device), record)
    return getattr(torch, maker)(shape, dtype=torch_dtype(dtype), device=device)


def numbered(length: int, device: Device) -> Array:
    """0, 1, 2 and so on."""
    if device is None:
        return np.arange(length)
    import torch

    return torch.arange(length, device=device)


def moved(array: Any, device: Device) -> Array:
    """The array on this device. It is copied only if it is in another memory."""
    if isinstance(array, DeviceRows):
        words = moved(array.words, device)
        return words.view(array.dtype)[:, 0] if device is None else DeviceRows(words, array.dtype)
    if device is None:
        return array if device_of(array) is None else array.detach().cpu().numpy()
    import torch

    if isinstance(array, np.ndarray) and array.dtype.names:
        words = array.view(np.int64).reshape(len(array), array.itemsize // 8)
        return DeviceRows(moved(words, device), array.dtype)
    return torch.as_tensor(array).to(device)


def as_type(array: Any, dtype: Any) -> Array:
    """The array as a kernel takes it: contiguous, and of this dtype. It may be the same array."""
    if device_of(array) is None:
        return np.ascontiguousarray(array, dtype)
    if isinstance(array, DeviceRows):
        return DeviceRows(array.words.contiguous(), array.dtype)
    return array.to(torch_dtype(dtype)).contiguous()


def is_like(array: Any, shape: tuple[int, ...], dtype: Any, device: Device) -> bool:
    """Whether a kernel can write to it as to an array from `empty`."""
    if device is None:
        is_writable = isinstance(array, np.ndarray) and array.flags.carray
        return bool(is_writable and array.dtype == dtype and array.shape == shape)
    is_writable = device_of(array) == device and array.is_contiguous()
    return bool(is_writable and array.dtype == torch_dtype(dtype) and array.shape == shape)


def rows_where(condition: Any) -> Array:
    """The indexes at which it is true. The host has to wait for a GPU to learn how many."""
    found = condition.nonzero()
    return found[0] if device_of(condition) is None else found[:, 0]


def joined(parts: Sequence[Any]) -> Array:
    """The arrays end to end."""
    first = parts[0]
    if isinstance(first, DeviceRows):
        return DeviceRows(joined([part.words for part in parts]), first.dtype)
    if device_of(first) is None and first.dtype.names:
        # numpy would copy records field by field, which is many times slower.
        return np.concatenate([part.view(f"V{part.itemsize}") for part in parts]).view(first.dtype)
    return library_of(first).concatenate(list(parts))
