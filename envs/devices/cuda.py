"""Loading PTX into NVIDIA's driver, and starting it on torch's current stream."""

import ctypes
import functools
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from ctypes import byref, c_char_p, c_int, c_int64, c_uint, c_void_p
from typing import Any

import torch

from .ptx import ENTRY, NeedsHostError

LIBRARY = "nvcuda.dll" if sys.platform == "win32" else "libcuda.so.1"
_THREADS_IN_A_BLOCK = 64


class Gpu:
    """One GPU, in the context that torch uses too."""

    def __init__(self, device: torch.device) -> None:
        self._device, self._driver = device, _driver()
        number, self._context = c_int(), c_void_p()
        self._call("cuInit", c_uint(0))
        self._call("cuDeviceGet", byref(number), c_int(device.index))
        self._call("cuDevicePrimaryCtxRetain", byref(self._context), number)

    def load(self, ptx: str) -> Callable[[int, Sequence[int]], None]:
        """A function that starts so many threads of this code, with these 64-bit parameters."""
        module, function = c_void_p(), c_void_p()
        with self._as_current():
            self._call("cuModuleLoadData", byref(module), c_char_p(ptx.encode()))
            self._call("cuModuleGetFunction", byref(function), module, c_char_p(ENTRY.encode()))
        return functools.partial(self._start, function)

    def _start(self, function: c_void_p, threads: int, words: Sequence[int]) -> None:
        values = (c_int64 * len(words))(*words)
        first = ctypes.addressof(values)
        addresses = (c_void_p * len(words))(*range(first, first + ctypes.sizeof(values), 8))
        sizes = map(c_uint, (-(-threads // _THREADS_IN_A_BLOCK), 1, 1, _THREADS_IN_A_BLOCK, 1, 1))
        stream = c_void_p(torch.cuda.current_stream(self._device).cuda_stream)
        with self._as_current():
            self._call("cuLaunchKernel", function, *sizes, c_uint(0), stream, addresses, None)

    @contextmanager
    def _as_current(self) -> Iterator[None]:
        """This thread may have no context yet, or another GPU's."""
        self._call("cuCtxPushCurrent_v2", self._context)
        try:
            yield
        finally:
            self._call("cuCtxPopCurrent_v2", byref(c_void_p()))

    def _call(self, name: str, *arguments: Any) -> None:
        if status := getattr(self._driver, name)(*arguments):
            cause = c_char_p()
            self._driver.cuGetErrorString(status, byref(cause))
            words = (cause.value or b"an unknown error").decode()
            # After a launch has failed, the GPU is of no use to the networks either.
            failure = RuntimeError if name == "cuLaunchKernel" else NeedsHostError
            raise failure(f"{name} failed on {self._device}: {words}")


@functools.cache
def _driver() -> ctypes.CDLL:
    try:
        return ctypes.CDLL(LIBRARY)
    except OSError as error:  # as with AMD's GPUs, which torch calls cuda too
        raise NeedsHostError(f"NVIDIA's driver cannot be loaded: {error}") from None
