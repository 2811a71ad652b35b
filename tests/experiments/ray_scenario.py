"""Run by test_ray.py, inside a network namespace that has nothing but loopback."""

import ctypes
import os
import shutil
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil

from folkzoo.agents import make_agent
from folkzoo.agents.learning import Trainer
from folkzoo.experiments import load_config, resume, run, tune
from folkzoo.experiments.compute.ray_workers import RayWorkers, private_ray_environment
from folkzoo.loader import Loader
from folkzoo.signals import noting_interrupts
from tests.experiments import parts_for_tests
from tests.experiments.agents_for_tests import numbers, spec
from tests.experiments.test_resume import story

CLONE_NEWNS = 0x20000
TRAINING = ["train.steps=6000", "train.games=512", "evaluation.deals=50", "compute.threads=1"]


def node_of(_):
    import ray

    return ray.get_runtime_context().get_node_id()


def with_own_parts(folder):
    """One part from a file, one from a module, and one from this script."""
    mine = shutil.copy(parts_for_tests.__file__, folder / "mine.py")
    train = {
        "network": f"{mine}:Net",
        "algorithm": parts_for_tests.Calm,
        "encoder": lambda view: view.observation,
    }
    return {"game": "kuhn_poker", "train": train}


def home_of(_):
    return str(Path.home())


def saving_when_stopped(file):
    if file is None:
        return
    with suppress(KeyboardInterrupt), noting_interrupts() as interrupted:
        file.with_suffix(".begun").touch()
        while not interrupted.is_set():
            time.sleep(0.05)
        time.sleep(1)
        file.touch()


def stopped_in_a_task(file):
    with suppress(KeyboardInterrupt), RayWorkers(None, None, Loader()) as workers:
        next(_running := workers.map(saving_when_stopped, [None, file]))
        while not file.with_suffix(".begun").exists():
            time.sleep(0.05)
        raise KeyboardInterrupt
    assert file.exists()


def without_a_shared_folder(project, on_ray):
    """The nodes have started. What is mounted from now on, only this process sees."""
    project.mkdir()
    assert ctypes.CDLL(None).unshare(CLONE_NEWNS) == 0
    subprocess.run(["mount", "--make-rprivate", "/"], check=True)
    subprocess.run(["mount", "-t", "tmpfs", "private", project], check=True)
    os.chdir(project)
    shutil.copy(parts_for_tests.__file__, "my_parts.py")
    Trainer("kuhn_poker").save("first.safetensors")
    train = {"network": "my_parts.py:Net", "algorithm": "my_parts:Calm"}
    config = {"game": "kuhn_poker", "train": train, "sweep": {"seeds": [0, 1]}}
    config["evaluation"] = {"opponents": ["first.safetensors"]}
    for name, compute in (("here", ["compute.workers=1"]), ("far", on_ray)):
        run(load_config(config, TRAINING + compute), name)
        resume(name, overrides=["train.steps=9000"])
    assert story(Path("far/runs/1-seed1")) == story(Path("here/runs/1-seed1"))
    assert make_agent("far/runs/1-seed1:trust=true", "kuhn_poker").model
    with RayWorkers(None, None, Loader()) as workers:
        assert not any(workers.map(os.path.exists, [project / "my_parts.py"] * 4))


def main(folder):
    interfaces = [name for name, about in psutil.net_if_stats().items() if about.isup]
    assert interfaces == ["lo"], "Ray must not be started where it can reach a network"
    marker, start = folder / "died", Path.cwd()
    agent = f"{spec('DiesOnce')}:marker={marker},parent={os.getpid()}"
    arena = folder / "arena.yaml"
    arena.write_text(f"game: grasobern\narena:\n  agents: [heuristic, '{agent}']\n  deals: 400\n")
    local = numbers(run(load_config(arena, ["compute.workers=1"]), folder / "local"))
    trained = run(load_config("kuhn_poker", TRAINING), folder / "trained")["evaluation"]

    (folder / "home").mkdir()
    with private_ray_environment(str(folder / "home")):
        from ray.cluster_utils import Cluster

        node = {"num_cpus": 1, "resources": {"TPU": 0}, "node_ip_address": "127.0.0.1"}
        cluster = Cluster(True, head_node_args={**node, "include_dashboard": False})
        try:
            cluster.add_node(**node)
            cluster.wait_for_nodes()
            with RayWorkers(None, cluster.address, Loader()) as workers:
                assert len(set(workers.map(node_of, range(20)))) == 2
                on_ray = ["compute.backend=ray", f"compute.address='{cluster.address}'"]
                assert numbers(run(load_config(arena, on_ray), folder / "ray")) == local
                assert marker.exists()
                rollouts = run(load_config("kuhn_poker", TRAINING + on_ray), folder / "rollouts")
                assert rollouts["evaluation"] == trained
                sweep = load_config("kuhn_poker", [*TRAINING, *on_ray, "sweep.seeds=[0]"])
                (group,) = run(sweep, folder / "sweep")["groups"]
                assert group["results"][0]["mean"] == trained[0]["mean"]
                search = ["tune.finalists=1", "tune.seeds=1", "evaluation.curve_points=0"]
                tuned = tune("kuhn_poker", folder / "tuned", TRAINING + on_ray + search, trials=2)
                assert [trial["state"] for trial in tuned["trials"]] == ["finished"] * 2
                for name, compute in (("own-here", []), ("own-on-ray", on_ray)):
                    run(load_config(with_own_parts(folder), TRAINING + compute), folder / name)
                assert story(folder / "own-on-ray") == story(folder / "own-here")
                stopped_in_a_task(folder / "saved")
                without_a_shared_folder(folder / "project", on_ray)
        finally:
            cluster.shutdown()

    os.chdir(start)
    assert numbers(run(load_config(arena, ["compute.backend=ray"]), folder / "private")) == local
    home = home_of(None)
    with RayWorkers(1, None, Loader()) as workers:
        assert [home_of(None), *workers.map(home_of, [0])] == [home, home]
    print("the same numbers everywhere")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
