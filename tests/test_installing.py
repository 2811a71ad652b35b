"""The oldest libraries that we allow work, and so do `make` and the tests on other machines."""

import http.client
import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest

from tests.experiments.serving import served
from tests.support import ROOT, run_python
from tests.test_wheel import call, source  # noqa: F401

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = ("onnx", "openspiel", "ray", "sb3", "tune")
USES = """
import gymnasium, numpy, ray
from open_spiel.python.algorithms import cfr
from sb3_contrib import MaskablePPO
from tensorboard import main
from folkzoo.agents.adapters.sb3 import SeatVecEnv, save_policy
from folkzoo.envs import make_env
from folkzoo.envs.adapters.openspiel import load_game

assert "allow_pickle" not in numpy.load("games.npz")
envs = gymnasium.make_vec("folkzoo/kuhn_poker-v0", 1, seat=1)
envs = gymnasium.wrappers.vector.RecordEpisodeStatistics(envs)
envs.reset(seed=0)
for _ in range(9):
    _, reward, _, _, info = envs.step(numpy.ones(1, int))
    assert (info["episode"]["r"], info["episode"]["l"]) == (reward, 1)
model = MaskablePPO("MlpPolicy", SeatVecEnv("kuhn_poker", 2), n_steps=32).learn(64)
save_policy(model, "kuhn_poker", "sb3")
cfr.CFRSolver(load_game("kuhn_poker")).evaluate_and_update_policy()
env = make_env("kuhn_poker", render_mode="rgb_array")
env.reset()
env.render()
"""


@pytest.mark.slow
def test_every_lower_bound_is_true(source, tmp_path):  # noqa: F811
    extras = (PROJECT["optional-dependencies"][extra] for extra in EXTRAS)
    lines = [*PROJECT["dependencies"], *(line for extra in extras for line in extra)]
    bounds = dict(re.match(r"([\w.-]+)>=([\d.]+)", line).groups() for line in lines)
    uv, bin = [sys.executable, "-m", "uv", "--no-cache"], tmp_path / "venv/bin"
    call(*uv, "venv", "--python", sys.executable, tmp_path / "venv")
    pins = (f"{name}=={bound}" for name, bound in bounds.items())
    call(*uv, "pip", "install", "--python", bin / "python", source, *pins)

    here = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": ""}}
    for command in (
        "--help",
        "list",
        "run kuhn_poker train.steps=2000 evaluation.deals=9 sweep.seeds=[0,1] --out sweep",
        "arena kuhn_poker sweep/runs/1-seed0 pimc random --deals 9 --records --out duel",
        "tune kuhn_poker train.steps=9 evaluation.deals=9 evaluation.curve_points=0 train.games=8 "
        "compute.workers=1 tune.finalists=1 tune.seeds=1 --trials 6 --out tuning",
        "report sweep duel",
        "compare sweep --out curves.pdf",
        "replay duel --out game.html",
        "export duel --out games.npz",
        "export-onnx kuhn_poker sweep/runs/1-seed0 --out model.onnx",
    ):
        call(bin / "folkzoo", *command.split(), **here)
    call(bin / "python", "-c", USES, **here)
    with served(tmp_path, command=[bin / "folkzoo"], env=here["env"]) as address:
        connection = http.client.HTTPConnection(address.split("/")[2])
        connection.request("GET", "/api/offers")
        assert connection.getresponse().status == 200
    assert "scalars" in call(bin / "tensorboard", "--inspect", "--logdir", "sweep", **here)
    shutil.rmtree(tmp_path / "venv")  # it is several gigabytes


def fake_python(path, version):
    """It runs our own Python, which takes itself for that version."""
    pretend = f"import sys; sys.version_info = {version}; sys.version = '{version}';"
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f'#!/bin/sh\nexec "{sys.executable}" -c "{pretend} $2"\n')
    path.chmod(0o755)


def make_says(folder, *arguments):
    shutil.copy(ROOT / "Makefile", folder)
    command = [shutil.which("make"), ".venv/pyvenv.cfg", *arguments]
    done = subprocess.run(command, cwd=folder, env={"PATH": str(folder)}, capture_output=True)
    return (done.stdout + done.stderr).decode()


def fake_venv(folder, version):
    for name in ("python", "pip"):
        fake_python(folder / ".venv/bin" / name, version)
    (folder / ".venv/pyvenv.cfg").touch()


needs_make = pytest.mark.skipif(os.name == "nt" or not shutil.which("make"), reason="needs make")


@needs_make
@pytest.mark.parametrize("version", [(3, 10, 9), (3, 14, 0)])
def test_make_passes_over_an_unsupported_python_or_says_which_is_needed(tmp_path, version):
    fake_python(tmp_path / "python3", version)
    fake_venv(tmp_path, version)
    assert "needs Python 3.11, 3.12 or 3.13" in make_says(tmp_path)
    fake_python(tmp_path / "python3.12", (3, 12, 1))
    assert "python3.12 -m venv --clear .venv" in make_says(tmp_path, "-n")
    assert "needs Python 3.11" in make_says(tmp_path, "PYTHON=python3")


@needs_make
def test_make_obeys_the_named_python_though_it_has_an_environment(tmp_path):
    fake_venv(tmp_path, (3, 11, 0))
    fake_python(tmp_path / "same", (3, 11, 0))
    fake_python(tmp_path / "other", (3, 13, 0))
    assert "-m venv" not in make_says(tmp_path, "-n") + make_says(tmp_path, "-n", "PYTHON=same")
    assert "other -m venv --clear .venv" in make_says(tmp_path, "-n", "PYTHON=other")


@pytest.mark.slow
@pytest.mark.parametrize("platform", ["x86_64-pc-windows-msvc", "aarch64-apple-darwin"])
def test_the_pinned_test_extra_has_wheels_elsewhere(platform, tmp_path):
    extras = (PROJECT["optional-dependencies"][extra] for extra in (*EXTRAS, "test"))
    lines = [*PROJECT["dependencies"], *(line for extra in extras for line in extra)]
    (tmp_path / "in.txt").write_text("\n".join(x for x in lines if not x.startswith("folkzoo")))
    command = [sys.executable, "-m", "uv", "pip", "compile", tmp_path / "in.txt"]
    command += ["-c", ROOT / "constraints.txt", "--python-platform", platform, "--no-build"]
    assert "tianshou==" in call(*command, env={**os.environ, "MACOSX_DEPLOYMENT_TARGET": "14.0"})


@pytest.mark.slow
def test_the_tests_need_nothing_that_only_linux_has():
    elsewhere = (
        "import os, signal, sys, pytest, ray, torch;"
        "del signal.SIGHUP, signal.SIGUSR1, os.sched_getaffinity, os.killpg;"
        "sys.exit(pytest.main(['-q', '-p', 'no:cacheprovider', '-k', 'large_host or own_handler']))"
    )
    assert "4 passed, 1 skipped" in run_python(elsewhere, cwd=ROOT).stdout
