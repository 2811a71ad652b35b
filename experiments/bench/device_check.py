"""Checking a torch device's games and learners against the CPU's, and timing them."""

import functools
import math
import statistics
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np
import torch

from folkzoo.agents.learning.trainer import Trainer
from folkzoo.envs import Batch, Step, make_batch
from folkzoo.envs.devices.arrays import find_device, is_gpu, moved
from folkzoo.errors import InputError

from ..progress import Report
from ..results import Result
from .timing import Workload, rates

_GAMES = ("grasobern", "bauernfangen", "senet")
_LEARNERS = (
    ("grasobern", {"algorithm": "ppo", "opponents": {"pool": 1}}),
    ("grasobern", {"algorithm": "dmc", "network": "suits"}),
    ("bauernfangen", {"algorithm": "rnad", "network": "suits", "optimiser": "muon"}),
    ("senet", {"algorithm": "mmd", "games": 64}),
)
_NETWORKS = ("mlp:hidden=[128,128]", "suits:width=128,blocks=4")
# A device rounds otherwise, so now and then a move is drawn otherwise, and a whole game differs.
_TOLERANCE = 0.05
_STEPS_AT_ONCE = 20


class DeviceCheck(Result):
    device: str
    faults: dict[str, str]
    """For each check, what went wrong. It is empty for one that passed."""
    rates: dict[str, float]
    """Decisions a second. They are measured only if every check passed."""


def check_device(name: str, seconds: float, report: Report) -> DeviceCheck:
    """`seconds` is the length of each of a rate's three timings."""
    device, faults = find_device(name, "the device"), {}
    checks = dict(_checks(device))
    for number, (label, check) in enumerate(checks.items()):
        report(number / len(checks) / 2, label)
        try:
            faults[label] = check()
        except (InputError, RuntimeError) as error:
            faults[label] = str(error).splitlines()[0]
    measured = {}
    if not any(faults.values()):
        for label, make in _workloads(device):
            samples = rates({label: make()}, 3, seconds, lambda _, note: report(0.5, note))
            measured[label] = statistics.median(samples[label])
    title = torch.cuda.get_device_name(device) if device.type == "cuda" else str(device)
    return DeviceCheck(device=title, faults=faults, rates=measured)


def _checks(device: torch.device) -> Iterator[tuple[str, Callable[[], str]]]:
    for game in _GAMES:
        yield f"{game}: a batch", functools.partial(_fault_of_batch, game, device)
    for game, train in _LEARNERS:
        label = f"{game}: an update of {train['algorithm']}"
        yield label, functools.partial(_fault_of_learner, game, train, device)


def _fault_of_batch(game: str, device: torch.device) -> str:
    ours, theirs = make_batch(game, 500, 1), make_batch(game, 500, 1, device=device)
    expected, found = ours.reset(), theirs.reset()
    advance = _random_steps(theirs, found)
    for _ in range(15):
        advance()
        for _ in range(_STEPS_AT_ONCE):
            ours.step(ours.random_actions(), out=expected)
        for name in Step._fields:
            if not np.array_equal(getattr(expected, name), moved(getattr(found, name), None)):
                return f"its {name} differs from the CPU's"
    return ""


def _random_steps(batch: Batch, out: Step) -> Callable[[], None]:
    """A function that makes `_STEPS_AT_ONCE` random steps, as one CUDA graph where it can.

    A graph holds only addresses, so the caller must keep the batch.
    """

    def advance() -> None:
        for _ in range(_STEPS_AT_ONCE):
            batch.step(batch.random_actions(), out=out)

    if batch.device.type != "cuda":
        return advance
    graph = torch.cuda.CUDAGraph()
    stream = torch.cuda.Stream(batch.device)  # type: ignore[no-untyped-call]
    with torch.cuda.device(batch.device), torch.cuda.graph(graph, stream=stream):
        advance()
    return graph.replay


def _fault_of_learner(game: str, train: dict[str, Any], device: torch.device) -> str:
    train = train | {"epochs": 1, "minibatch": 10**6}  # one step, so that no shuffle matters
    trainer = Trainer(game, train | {"device": str(device)}, in_tensors=True)
    if trainer.why_games_on_cpu:
        return f"its games stay on the CPU: {trainer.why_games_on_cpu}"
    expected, found = Trainer(game, train).update(), trainer.update()
    for name in ("steps", "value_loss", "grad_norm"):
        if not math.isclose(found[name], expected[name], rel_tol=_TOLERANCE):
            return f"its {name} is {found[name]:.4g}, and the CPU's {expected[name]:.4g}"
    return ""


def _workloads(device: torch.device) -> Iterator[tuple[str, Callable[[], Workload]]]:
    """Each is made in its turn, since all at once might not fit in memory."""
    size = 2**18 if is_gpu(device) else 4096
    for game in _GAMES:
        yield f"{game}: a batch of {size:,}", functools.partial(_stepping, game, size, device)
    for network in _NETWORKS:
        yield f"grasobern: ppo with {network}", functools.partial(_training, network, device)


def _stepping(game: str, size: int, device: torch.device) -> Workload:
    batch = make_batch(game, size, 0, device=device)
    out = batch.reset()
    advance = _random_steps(batch, out)

    def run() -> int:
        advance()
        int(out.player[0])  # which waits for the device
        return _STEPS_AT_ONCE * batch.size

    return Workload(run)


def _training(network: str, device: torch.device) -> Workload:
    train: dict[str, Any] = {"network": network, "steps": 10**15, "epochs": 1}
    if is_gpu(device):
        train |= {"device": str(device), "games": 65_536, "minibatch": 65_536}
    if device.type == "cuda" and torch.cuda.is_bf16_supported(including_emulation=False):
        train["precision"] = "bfloat16"
    trainer = Trainer("grasobern", train, in_tensors=True)

    def run() -> int:
        before = trainer.steps
        trainer.update()
        return trainer.steps - before

    return Workload(run)
