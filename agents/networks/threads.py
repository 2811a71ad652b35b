"""How many threads torch gets, and keeping them from spinning on a busy machine."""

import os
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager

import torch
from torch import nn

_WORK_FOR_A_THREAD = 5 * 10**7  # weights × rows
_PARALLEL_SIZE = 2**17  # torch fills a smaller tensor on one thread


def useful_threads(network: nn.Module, rows: int, most: int) -> int:
    """How many threads speed up a gradient step on so many rows. A small network gets one.

    The answer reads no clock, since sums round differently on another number of threads.
    """
    work = rows * sum(weight.numel() for weight in network.parameters())
    return max(min(work // _WORK_FOR_A_THREAD, most), 1)


@contextmanager
def torch_threads(threads: int) -> Iterator[None]:
    """Run torch on so many threads, which sleep while they wait."""
    before = torch.get_num_threads()
    with ExitStack() as stack:
        if threads > 1:
            stack.enter_context(ThreadPoolExecutor(1)).submit(_outnumber_the_cores).result()
        if threads > 1 or before > 1:
            stack.callback(torch.set_num_threads, before)
            torch.set_num_threads(threads)
        yield


def _outnumber_the_cores() -> None:
    """Start a team of idle OpenMP threads, which lasts as long as the calling thread does.

    GNU OpenMP's threads spin for milliseconds after each operation. If one shares its core with
    the thread that it waits for, training is a hundred times slower. `OMP_WAIT_POLICY` would stop
    that, but is read only as torch is imported. They also stop once they outnumber the cores.
    """
    torch.set_num_threads((os.cpu_count() or 1) + 1)
    torch.ones(_PARALLEL_SIZE, device="cpu")
