"""The oldest libraries that we allow work, and so does `make` beside a Python that is too old."""

import http.client
import os
import re
import shutil
import subprocess
import sys
import tomllib

import pytest

from tests.experiments.serving import served
from tests.support import ROOT
from tests.test_wheel import call, source  # noqa: F401

PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
EXTRAS = ("onnx", "openspiel", "ray", "sb3")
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


def test_make_passes_over_an_old_python_or_says_which_is_needed(tmp_path):
    shutil.copy(ROOT / "Makefile", tmp_path)
    (bin := tmp_path / ".venv/bin").mkdir(parents=True)
    for old in (tmp_path / "python3", bin / "python", bin / "pip"):
        old.write_text("#!/bin/sh\nexit 1\n")
        old.chmod(0o755)
    (tmp_path / ".venv/pyvenv.cfg").touch()
    make = [shutil.which("make"), ".venv/pyvenv.cfg"]
    here = {"cwd": tmp_path, "env": {"PATH": str(tmp_path)}, "capture_output": True, "text": True}
    assert "needs Python 3.11 or later" in subprocess.run(make, **here).stderr
    (tmp_path / "python3.12").symlink_to(sys.executable)
    assert "python3.12 -m venv --clear .venv" in subprocess.run([*make, "-n"], **here).stdout
