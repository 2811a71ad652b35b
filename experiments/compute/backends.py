"""The `compute` section of a config, and the workers that it chooses."""

from typing import Annotated, Literal

from pydantic import Field

from folkzoo.envs.system.cores import usable_cores
from folkzoo.envs.validation import AnyCase, Settings, Whole

from .processes import Processes
from .ray_workers import RayWorkers
from .workers import Workers


class ComputeSettings(Settings):
    backend: Annotated[Literal["local", "ray"], AnyCase] = "local"
    """local or ray."""
    address: str | None = None
    """With ray, the cluster to join, such as auto. If unset, a private one is started."""
    workers: Annotated[Whole, Field(ge=1, le=1024)] | None = None
    """Worker processes. If unset, one for each core wherever that pays."""
    threads: Annotated[Whole, Field(ge=1, le=1024)] | None = None
    """Threads of a training run. If unset, one for each core, or 1 within a sweep."""

    @property
    def is_chosen(self) -> bool:
        """Whether workers were asked for, so that even small jobs go to them."""
        return self.workers is not None or self.backend == "ray"


def make_workers(settings: ComputeSettings) -> Workers:
    if settings.backend == "ray":
        return RayWorkers(settings.workers, settings.address)
    count = settings.workers or usable_cores()
    return Processes(count) if count > 1 else Workers()
