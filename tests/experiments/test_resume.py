"""Stopping a run in any way loses nothing, and it ends as an unbroken one does."""

import errno
import json
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest
from safetensors.numpy import load_file, save

from folkzoo.agents.learning.trainer import Trainer
from folkzoo.envs.compiling import status
from tests.support import FOLKZOO, cli

RUN = [
    "kuhn_poker",
    "train.steps=40000",
    "train.games=256",
    "train.critic_sees_all=true",
    "train.magnet_every=7",
    "train.teacher=random",
    "train.warm_start_steps=3000",
    "train.opponents={pool: 1, weighting: pfsp, baselines: {random: 0.2}}",
    "train.checkpoint_seconds=0",
    "evaluation={opponents: [random], deals: 50, curve_deals: 10, snapshot_deals: 10}",
    "compute.threads=1",
]


@pytest.fixture(scope="module")
def unbroken(tmp_path_factory):
    folder = tmp_path_factory.mktemp("unbroken")
    assert cli("run", *RUN, "--out", folder).status == 0
    return folder


TIMES = ("seconds", "cpu_seconds")


def story(folder):
    """Everything that a run leaves, less its timings."""
    lines = (folder / "metrics.jsonl").read_text().splitlines()
    logs = [*map(json.loads, lines), json.loads((folder / "results.json").read_text())]
    weights = save(load_file(folder / "model.safetensors"))
    return weights, [{key: value for key, value in log.items() if key not in TIMES} for log in logs]


def started(folder, updates, *overrides):
    process = subprocess.Popen(
        [*FOLKZOO, "run", *RUN, *overrides, "--out", folder],
        stderr=subprocess.PIPE,
        text=True,
    )
    metrics = folder / "metrics.jsonl"
    while not metrics.exists() or metrics.read_text().count("\n") < updates:
        assert process.poll() is None, process.stderr.read()
        time.sleep(0.005)
    return process


@pytest.mark.slow
@pytest.mark.parametrize("updates", [3, 40])
def test_a_killed_run_resumes_bit_for_bit(tmp_path, unbroken, updates):
    with started(tmp_path, updates) as process:
        process.kill()
    assert not (tmp_path / "results.json").exists()
    assert cli("resume", tmp_path).status == 0
    assert story(tmp_path) == story(unbroken)


@pytest.mark.slow
def test_ctrl_c_saves_and_leaves_no_worker_and_workers_change_nothing(tmp_path, unbroken):
    with started(tmp_path, 20, "compute.workers=2", "train.checkpoint_seconds=1000") as process:
        workers = psutil.Process(process.pid).children()
        process.send_signal(signal.SIGINT)
        message = process.stderr.read()
    assert process.returncode == 130
    assert "folkzoo resume" in message and "Traceback" not in message
    assert len(workers) >= 2
    assert all(each.status() == "zombie" for each in psutil.wait_procs(workers, timeout=5)[1])
    before = (tmp_path / "metrics.jsonl").read_text()
    assert cli("resume", tmp_path).status == 0
    assert (tmp_path / "metrics.jsonl").read_text().startswith(before)
    assert story(tmp_path) == story(unbroken)


@pytest.mark.slow
def test_a_full_disk_leaves_the_last_checkpoint_whole(tmp_path, unbroken, monkeypatch):
    write, budget = Path.write_bytes, iter(range(15, -100, -1))

    def filling_up(path, content):
        if next(budget) <= 0:
            write(path, content[: len(content) // 2])
            raise OSError(errno.ENOSPC, "No space left on device")
        return write(path, content)

    with monkeypatch.context() as patch:
        patch.setattr(Path, "write_bytes", filling_up)
        done = cli("run", *RUN, "--out", tmp_path)
    assert done.status == 2 and "No space left" in done.err
    assert not list(tmp_path.glob(".*draft*"))
    assert cli("resume", tmp_path).status == 0
    assert story(tmp_path) == story(unbroken)


@pytest.mark.slow
def test_nan_stops_training_and_keeps_the_last_good_checkpoint(tmp_path, unbroken, monkeypatch):
    update = Trainer.update

    def poisoned(trainer, *arguments):
        if trainer.updates == 12:
            trainer.algorithm.network.layers[-1].bias.data[0] = np.nan
        return update(trainer, *arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Trainer, "update", poisoned)
        done = cli("run", *RUN, "--out", tmp_path)
    assert done.status == 2 and "NaN" in done.err and "checkpoint.safetensors" in done.err
    assert cli("resume", tmp_path).status == 0
    assert story(tmp_path) == story(unbroken)


def test_resuming_a_finished_run_changes_nothing_and_tensorboard_has_its_log(unbroken):
    before = (unbroken / "results.json").stat().st_mtime_ns
    assert cli("resume", unbroken).status == 0
    assert (unbroken / "results.json").stat().st_mtime_ns == before
    assert b"approx_kl" in next((unbroken / "tensorboard").iterdir()).read_bytes()


def test_a_changed_config_is_not_resumed(tmp_path, unbroken):
    config = shutil.copytree(unbroken, tmp_path / "run") / "config.yaml"
    config.write_text(config.read_text().replace("steps: 40000", "steps: 50000"))
    done = cli("resume", tmp_path / "run")
    assert done.status == 2 and "train.steps in" in done.err


@pytest.mark.slow
def test_a_file_that_is_held_for_a_moment_does_not_end_a_run(tmp_path, unbroken, monkeypatch):
    """As a virus scanner holds each new file on Windows."""
    replace, refused = Path.replace, set()

    def once_refused(old, new):
        if old not in refused:
            refused.add(old)
            raise PermissionError(errno.EACCES, "The process cannot access the file")
        return replace(old, new)

    monkeypatch.setattr(Path, "replace", once_refused)
    monkeypatch.setattr("folkzoo.files._PAUSES", (0, 0))
    assert cli("run", *RUN, "--out", tmp_path).status == 0
    assert story(tmp_path) == story(unbroken)


@pytest.mark.parametrize("in_a_thread", [False, True])
def test_a_runs_seconds_leave_out_compiling(tmp_path, monkeypatch, in_a_thread):
    update, clock, skipped = Trainer.update, time.perf_counter, [0]

    def compile_for_an_hour():
        with status.counted_as_compiling():
            skipped[0] += 3600

    def compiling(trainer, *arguments):
        with ThreadPoolExecutor() as pool:
            pool.submit(compile_for_an_hour).result() if in_a_thread else compile_for_an_hour()
        return update(trainer, *arguments)

    names = "perf_counter", "process_time", "thread_time"
    clocks = dict.fromkeys(names, lambda: clock() + skipped[0])
    monkeypatch.setattr(status, "time", SimpleNamespace(**clocks))
    monkeypatch.setattr(status, "_clock", status._Clock())
    monkeypatch.setattr(Trainer, "update", compiling)
    done = cli("run", *RUN, "train.steps=4000", "--out", tmp_path, "--json")
    assert skipped[0] and all(0 < json.loads(done.out)[key] < 3600 for key in TIMES)
