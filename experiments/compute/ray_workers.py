"""Tasks on Ray: an existing cluster, or a private one on this machine."""

import functools
import os
import signal
import tempfile
from collections import deque
from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

from folkzoo.envs.compiling.cache import cache_folder
from folkzoo.errors import InputError
from folkzoo.loader import Loader
from folkzoo.machine import usable_cores

from .shipping import Bundle, run_packed
from .workers import MAX_RETRIES, SECONDS_TO_SAVE, Packed, RemoteWorkers, WorkerLostError

_USERS_HOME = "FOLKZOO_USERS_HOME"


@contextmanager
def private_ray_environment(home: str) -> Iterator[None]:
    """While Ray's processes start, the settings that keep them from reporting or looking around.

    `home` is an empty folder that lasts as long as they do.
    """
    Path(home, "ray_bootstrap_config.yaml").write_text("{}")
    settings = {
        "RAY_USAGE_STATS_ENABLED": "0",
        "RAY_ENABLE_WINDOWS_OR_OSX_CLUSTER": "0",
        "FOLKZOO_CACHE_DIR": str(cache_folder().absolute()),
        _USERS_HOME: str(Path.home()),
        "HOME": home,
    }
    if (token := Path.home() / ".ray/auth_token").exists():
        settings["RAY_AUTH_TOKEN_PATH"] = os.environ.get("RAY_AUTH_TOKEN_PATH", str(token))
    before = {name: os.environ.get(name) for name in settings}
    os.environ.update(settings)
    try:
        yield
    finally:
        for name, value in before.items():
            if value is None:
                del os.environ[name]
            else:
                os.environ[name] = value


@functools.cache
def _private_home() -> tempfile.TemporaryDirectory[str]:
    """One for the process, since Ray reads its token once, and later nodes must find the same."""
    return tempfile.TemporaryDirectory()


def _run_task(bundle: Bundle, task: bytes) -> bytes:
    if _USERS_HOME in os.environ:
        os.environ["HOME"] = os.environ[_USERS_HOME]
    with suppress(ValueError):  # a node that began in the background would ignore a cancel
        signal.signal(signal.SIGINT, signal.default_int_handler)
    return run_packed(bundle, task)


class RayWorkers(RemoteWorkers):
    may_be_far = True

    def __init__(
        self, count: int | None, address: str | None, loader: Loader, device: str = "cpu"
    ) -> None:
        """`device` is where the tasks compute gradients. On a GPU, each task asks Ray for one."""
        super().__init__(loader)
        self._stack = ExitStack()
        try:
            with ExitStack() as starting:
                if address is None:
                    starting.enter_context(private_ray_environment(_private_home().name))
                self._ray = ray = _import_ray()
                if not ray.is_initialized():
                    self._start(count, address)
            gpus = gpus_for(device, ray.cluster_resources())
        except BaseException:
            self.close()
            raise
        self.count = count or max(int(ray.cluster_resources().get("CPU", 1)), 1)
        options = {"max_retries": MAX_RETRIES, "scheduling_strategy": "SPREAD", "num_gpus": gpus}
        self._call = ray.remote(**options)(_run_task)
        self._stored_bundle: Any = None
        self._running: deque[Any] = deque()

    def _let_tasks_save(self) -> None:
        if tasks := list(self._running):
            for task in tasks:
                self._ray.cancel(task)  # which is a Ctrl-C in its worker
            self._ray.wait(tasks, num_returns=len(tasks), timeout=SECONDS_TO_SAVE)

    def _start(self, count: int | None, address: str | None) -> None:
        local = {
            "num_cpus": count or usable_cores(),
            "include_dashboard": False,
            "resources": {"TPU": 0},
            "_node_ip_address": "127.0.0.1",
        }
        on_sigterm = signal.getsignal(signal.SIGTERM)
        self._ray.init(address or "local", log_to_driver=False, **({} if address else local))
        self._stack.callback(self._ray.shutdown)
        with suppress(ValueError, TypeError):  # Ray's handler would exit without saving
            signal.signal(signal.SIGTERM, on_sigterm)

    def _map_packed(self, bundle: Bundle, tasks: Iterable[bytes]) -> Iterator[Packed]:
        self._cancel()
        if self._stored_bundle is None:
            self._stored_bundle = self._ray.put(bundle)
        for task in tasks:
            self._running.append(self._call.remote(self._stored_bundle, task))
            if len(self._running) >= self.tasks_each * self.count:
                yield self._next_result()
        while self._running:
            yield self._next_result()

    def close(self) -> None:
        self._cancel()
        self._stack.close()

    def _next_result(self) -> Any:
        try:
            result = self._ray.get(self._running[0])
        except self._ray.exceptions.RayTaskError as error:
            raise error.cause from None
        except self._ray.exceptions.WorkerCrashedError:
            result = WorkerLostError(
                f"a worker of Ray died {1 + MAX_RETRIES} times on the same task"
            )
        except self._ray.exceptions.RayError as error:
            raise WorkerLostError(f"Ray could not finish a task: {error}") from None
        self._running.popleft()
        return result

    def _cancel(self) -> None:
        while getattr(self, "_running", None):
            self._ray.cancel(self._running.pop(), force=True)


def gpus_for(device: str, resources: Mapping[str, float]) -> int:
    """How many GPUs a task asks for. Ray would wait for ever for one that the cluster lacks."""
    if device.startswith("cuda") and device not in ("cuda", "cuda:0"):
        raise InputError(
            f"train.device is {device}, but Ray chooses each task's GPU, and shows it no other: "
            "write cuda"
        )
    has_gpu = resources.get("GPU", 0) >= 1
    if device.startswith("cuda") and not has_gpu:
        raise InputError(f"train.device is {device}, and the Ray cluster has no GPU")
    return int(has_gpu and (device == "auto" or device.startswith("cuda")))


def _import_ray() -> Any:
    try:
        import ray
    except ImportError:
        raise InputError("compute.backend is ray, which needs folkzoo's `ray` extra") from None
    return ray
