"""What a run does with GPUs, and the checks of `checks.py` on each device that is at hand."""

import json
import os
import subprocess
import sys

import pytest
import torch

from folkzoo.experiments.bench import device_check
from folkzoo.experiments.compute.settings import ComputeSettings, make_workers
from folkzoo.loader import Loader
from tests.support import ROOT, cli


@pytest.mark.slow
@pytest.mark.parametrize("device", ["mock", *["cuda"] * torch.cuda.is_available()])
def test_the_checks_pass_on_another_device(device):
    command = [sys.executable, "-m", "pytest", "-q", "-x", "tests/gpu/checks.py"]
    environment = os.environ | {"FOLKZOO_TEST_DEVICE": device}
    done = subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout


@pytest.mark.slow
def test_check_device_passes_on_the_cpu_and_gives_rates():
    done = cli("check-device", "cpu", "--seconds", 0, "--json")
    found = json.loads(done.out)
    assert done.status == 0 and set(found["faults"].values()) == {""}
    assert len(found["rates"]) == 5 and min(found["rates"].values()) > 0


def test_check_device_fails_on_a_fault_and_then_gives_no_rates(monkeypatch):
    monkeypatch.setattr(device_check, "_GAMES", ["kuhn_poker"])
    monkeypatch.setattr(device_check, "_LEARNERS", [])
    monkeypatch.setattr(device_check, "_random_steps", lambda *_: lambda: None)
    done = cli("check-device", "cpu")
    assert done.status == 1 and "differs from the CPU's" in done.out and "rate" not in done.out


@pytest.mark.parametrize("name", ["cuda:99", "abacus"])
def test_check_device_has_status_2_without_the_device(name):
    done = cli("check-device", name)
    assert done.status == 2 and f"the device is {name}, which torch cannot use" in done.err


@pytest.mark.parametrize(
    ("device", "gpus", "workers", "count"),
    [("cuda", 3, None, 3), ("auto", 1, None, 1), ("cuda:2", 3, None, 1), ("cuda", 1, 4, 4)],
)
def test_a_sweep_has_a_worker_for_each_gpu(device, gpus, workers, count, monkeypatch):
    monkeypatch.setattr(torch.cuda, "device_count", lambda: gpus)
    with make_workers(ComputeSettings(workers=workers), Loader(), device) as made:
        assert made.count == count


@pytest.mark.slow
def test_each_worker_sees_a_gpu_of_its_own(monkeypatch, tmp_path):
    def seen(number):
        import time

        (tmp_path / str(number)).touch()
        while len(list(tmp_path.iterdir())) < 2:  # so that one worker cannot take both tasks
            time.sleep(0.01)
        return os.environ["CUDA_VISIBLE_DEVICES"]

    monkeypatch.setattr(torch.cuda, "device_count", lambda: 2)
    monkeypatch.setenv("CUDA_VISIBLE_DEVICES", "5,3")
    with make_workers(ComputeSettings(), Loader(), "cuda") as workers:
        assert sorted(workers.map(seen, range(2))) == ["3", "5"]
