# ruff: noqa: N802
"""A mock GPU: a torch device of its own, and a driver that assembles PTX and runs it on the CPU.

Like CUDA, the device refuses to mix its tensors with others, and to hand one to numpy. torch allows
one such device in a process, and never forgets it, so its tests run in a process of their own.
"""

import importlib.util
import subprocess
import tempfile
import traceback
from ctypes import CFUNCTYPE, POINTER, c_char_p, c_int, c_uint, c_void_p
from pathlib import Path
from types import SimpleNamespace

import torch
from torch.utils._python_dispatch import return_and_correct_aliasing
from torch.utils._pytree import tree_leaves, tree_map_only
from torch.utils.backend_registration import _setup_privateuseone_for_python_backend

from folkzoo.envs.devices import cuda, launch

from . import ptx_on_cpu

NAME = "mock"
TAKE_CPU_TENSORS = ("copy_", "index", "index_put", "index_put_", "_index_put_impl_")
WAITS = []
"""The operations so far for which the host would have had to wait for a GPU."""


class OnDevice(torch.Tensor):
    __torch_function__ = torch._C._disabled_torch_function_impl

    def __new__(cls, real):
        layout = {"strides": real.stride(), "storage_offset": real.storage_offset()}
        wrapper = cls._make_wrapper_subclass(
            cls, real.shape, dtype=real.dtype, device=f"{NAME}:0", **layout
        )
        wrapper.real_tensor = real
        return wrapper

    def data_ptr(self):
        return self.real_tensor.data_ptr()

    def __tensor_flatten__(self):
        return ["real_tensor"], None

    @staticmethod
    def __tensor_unflatten__(parts, *_):
        return OnDevice(parts["real_tensor"])

    def __deepcopy__(self, memo):
        copy = OnDevice(self.real_tensor.clone()).requires_grad_(self.requires_grad)
        copy._is_param = getattr(self, "_is_param", False)
        return copy

    @classmethod
    def __torch_dispatch__(cls, operator, types, arguments=(), keywords=None):
        keywords, name = dict(keywords or {}), operator.overloadpacket.__name__
        tensors = [each for each in tree_leaves((arguments, keywords)) if torch.is_tensor(each)]
        strangers = [each for each in tensors if each.ndim and not isinstance(each, cls)]
        if strangers and not (
            name in TAKE_CPU_TENSORS and (name == "copy_" or isinstance(tensors[0], cls))
        ):
            raise RuntimeError(f"{operator} got tensors on two devices")
        goes_home = torch.device(keywords.get("device") or NAME).type == "cpu"
        real_arguments, real_keywords = tree_map_only(
            cls, lambda each: each.real_tensor, (arguments, keywords)
        )
        real_keywords |= {"device": torch.device("cpu")} if "device" in keywords else {}
        result = operator(*real_arguments, **real_keywords)
        is_host_target = name == "copy_" and not isinstance(arguments[0], cls)
        is_masked = name.startswith("index") and any(t.dtype == torch.bool for t in tensors[1:])
        if goes_home or is_host_target or is_masked or name in ("nonzero", "_local_scalar_dense"):
            WAITS.append(name)
        if name == "copy_":
            return arguments[0]
        if goes_home or result is None:
            return result
        return return_and_correct_aliasing(
            operator, arguments, keywords, tree_map_only(torch.Tensor, cls, result)
        )


def install():
    """Returns the driver, and what must be kept for the device to last."""
    _setup_privateuseone_for_python_backend(NAME)
    torch.autograd.set_multithreading_enabled(False)
    library = torch.library.Library("aten", "IMPL", "PrivateUse1")
    library.impl(
        "empty.memory_format",
        lambda size, dtype=None, **_: OnDevice(torch.empty(size, dtype=dtype)),
    )
    library.impl(
        "empty_strided",
        lambda size, stride, dtype=None, **_: OnDevice(
            torch.empty_strided(size, stride, dtype=dtype)
        ),
    )
    for name, make in (("arange", torch.arange), ("randperm", torch.randperm)):
        library.impl(name, lambda end, make=make, **_: OnDevice(make(end)))
    driver = Driver()
    launch.GPU_TYPES.add(NAME)
    cuda._driver = lambda: driver
    torch.cuda.current_stream = lambda device: SimpleNamespace(cuda_stream=Driver.STREAM)
    return driver, library


def assemble(ptx):
    """NVIDIA's own assembler must take it, for an old GPU and for a new one."""
    folder = importlib.util.find_spec("nvidia.cuda_nvcc").submodule_search_locations[0]
    with tempfile.TemporaryDirectory() as scratch:
        (source := Path(scratch, "kernel.ptx")).write_text(ptx)
        for gpu in ("sm_70", "sm_90"):
            command = [Path(folder, "bin/ptxas"), "-arch", gpu, source, "-o", f"{source}.cubin"]
            subprocess.run(command, check=True)


def c_function(*parameters):
    """A method that is called as C would be, with its prototype from cuda.h."""

    def bind(method):
        return property(lambda self: CFUNCTYPE(c_int, *parameters)(lambda *a: method(self, *a)))

    return bind


class Driver:
    """NVIDIA's driver, as far as we use it. An exception in a method would only be printed."""

    CONTEXT, STREAM = 0x7F00_0000_0001, 0x7F00_0000_0002
    INVALID_CONTEXT, INVALID_PTX, LAUNCH_FAILED = 201, 218, 719

    def __init__(self):
        self.kernels, self.contexts, self.ptx = [], [], []

    @c_function(c_uint)
    def cuInit(self, flags):
        return flags

    @c_function(POINTER(c_int), c_int)
    def cuDeviceGet(self, device, ordinal):
        device[0] = ordinal
        return 0

    @c_function(POINTER(c_void_p), c_int)
    def cuDevicePrimaryCtxRetain(self, context, device):
        context[0] = self.CONTEXT
        return 0

    @c_function(c_void_p)
    def cuCtxPushCurrent_v2(self, context):
        self.contexts.append(context)
        return 0

    @c_function(POINTER(c_void_p))
    def cuCtxPopCurrent_v2(self, context):
        context[0] = self.contexts.pop()
        return 0

    @c_function(POINTER(c_void_p), c_char_p)
    def cuModuleLoadData(self, module, image):
        try:
            assemble(image.decode())
            self.kernels.append(ptx_on_cpu.compiled(image.decode()))
        except Exception:
            traceback.print_exc()
            return self.INVALID_PTX
        self.ptx.append(image.decode())
        module[0] = len(self.kernels)
        return 0 if self.contexts == [self.CONTEXT] else self.INVALID_CONTEXT

    @c_function(POINTER(c_void_p), c_void_p, c_char_p)
    def cuModuleGetFunction(self, function, module, name):
        function[0] = module
        return int(f".entry {name.decode()}(" not in self.ptx[module - 1])

    @c_function(c_void_p, *[c_uint] * 7, c_void_p, c_void_p, c_void_p)
    def cuLaunchKernel(self, function, blocks, y, z, threads, ty, tz, shared, stream, *rest):
        parameters, extra = rest
        if (self.contexts, stream) != ([self.CONTEXT], self.STREAM):
            return self.INVALID_CONTEXT
        if not blocks or (y, z, ty, tz, shared, extra) != (1, 1, 1, 1, 0, None):
            return 1
        faults = self.kernels[function - 1](parameters, blocks, threads)
        return self.LAUNCH_FAILED if faults else 0

    @c_function(c_int, POINTER(c_char_p))
    def cuGetErrorString(self, status, text):
        self.error = f"error {status}".encode()
        text[0] = self.error
        return 0
