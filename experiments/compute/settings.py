"""The `compute` section of a config, and the workers that it chooses."""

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
    """Worker processes. Defaults to one for each core, wherever that saves time."""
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
    """`device` is where the tasks compute gradients, if they do."""
    if settings.backend == "ray":
        return RayWorkers(settings.workers, settings.address, loader, device)
    count = settings.workers or usable_cores()
    # A worker of multiprocessing.Pool may not have children.
    return Processes(count, loader) if count > 1 and not current_process().daemon else Workers()
