"""No worker process outlives its work."""

import os
import subprocess
import sys

import psutil
import pytest

from folkzoo.experiments.compute.processes import Processes
from folkzoo.experiments.compute.workers import WorkerLostError


def workers_of(process):
    return [child for child in process.children() if "spawn_main" in " ".join(child.cmdline())]


@pytest.mark.parametrize(
    ("function", "task", "error"), [(int, "x", ValueError), (os._exit, 1, WorkerLostError)]
)
def test_a_task_that_fails_is_reported_and_leaves_no_process(function, task, error):
    with pytest.raises(error), Processes(2) as workers:
        list(workers.map(function, [task] * 3))
    assert workers_of(psutil.Process()) == []


def test_workers_end_when_their_parent_is_killed():
    code = """
import time
from folkzoo.experiments.compute.processes import Processes
for _ in Processes(2).map(time.sleep, [0, 600, 600]):
    print(flush=True)
"""
    with subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) as parent:
        parent.stdout.readline()
        workers = workers_of(psutil.Process(parent.pid))
        parent.kill()
    assert len(workers) == 2
    _, left = psutil.wait_procs(workers, timeout=20)
    assert all(worker.status() == psutil.STATUS_ZOMBIE for worker in left)
