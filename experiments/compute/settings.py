"""The `compute` section of a config, and the workers that it chooses."""

import os
from multiprocessing import current_process
from typing import Annotated, ClassVar, Literal

from pydantic import Field

from folkzoo.envs.validation import AnyCase, Reasons, Settings, Whole
from folkzoo.loader import Loader
from folkzoo.machine import usable_cores

from .processes import Processes
from .ray_workers import RayWorkers
from .workers import Workers


class ComputeSettings(Settings):
    backend: Annotated[Literal["local", "ray"], AnyCase] = "local"
    """local or ray."""
    address: str | None = None
    """With ray, the cluster to join, such as auto. By default a private one is started."""
    workers: Annotated[Whole, Field(ge=1, le=1024)] | None = None
    """Worker processes. Defaults to one for each core, if that saves time, or for each GPU."""
    threads: Annotated[Whole, Field(ge=1, le=1024)] | None = None
    """Threads of a training run. Defaults to one for each core, or to 1 within a sweep."""

    _section: ClassVar = ("compute",)

    def idle_keys(self) -> Reasons:
        if self.backend != "ray":
            yield "address", "the backend is not ray"

    @property
    def is_chosen(self) -> bool:
        """Whether workers were asked for, so that even small jobs go to them."""
        return self.workers is not None or self.backend == "ray"


def make_workers(settings: ComputeSettings, loader: Loader, device: str = "cpu") -> Workers:
    """`device` is where the tasks train, if they do. On GPUs, each worker gets one of its own."""
    if settings.backend == "ray":
        return RayWorkers(settings.workers, settings.address, loader, device)
    gpus = _gpus_for(device)
    count = settings.workers or len(gpus) or usable_cores()
    # A worker of multiprocessing.Pool may not have children.
    if count == 1 or current_process().daemon:
        return Workers()
    return Processes(count, loader, gpus if device in ("auto", "cuda") else [])


def _gpus_for(device: str) -> list[str]:
    """The GPUs that runs on this device may take, as `CUDA_VISIBLE_DEVICES` names them."""
    if device not in ("auto", "cuda"):
        return [device] if device.startswith("cuda:") else []
    import torch

    count, named = torch.cuda.device_count(), os.environ.get("CUDA_VISIBLE_DEVICES")
    return named.split(",")[:count] if named else [str(number) for number in range(count)]
