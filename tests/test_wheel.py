"""The package as users install it, outside the checkout."""

import http.client
import json
import os
import shutil
import subprocess
import sys
import sysconfig
import zipfile

import pytest

from tests.experiments.serving import served
from tests.experiments.test_run import TINY
from tests.support import ROOT

pytestmark = pytest.mark.slow
PACKAGES = ("folkzoo", "envs", "agents", "experiments", "configs")


def call(*command, **options):
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, **options)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """A repository that holds the working tree as it is now."""
    folder = tmp_path_factory.mktemp("source")
    for package in PACKAGES:
        shutil.copytree(
            ROOT / package,
            folder / package,
            symlinks=True,
            ignore=shutil.ignore_patterns("__pycache__"),
        )
    for name in ("pyproject.toml", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, folder)
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for command in (["init"], ["add", "."], [*identity, "commit", "-m", "test"]):
        call("git", *command, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def wheel(source, tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    call(sys.executable, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", folder, source)
    return next(folder.glob("*.whl"))


def test_the_wheel_holds_every_module_and_data_file(source, wheel):
    tracked = call("git", "ls-files", *PACKAGES, cwd=source).split()
    packed = [name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name]
    files = [name for name in tracked if not (source / name).is_symlink()]
    assert sorted(packed) == sorted(f"folkzoo/{name.removeprefix('folkzoo/')}" for name in files)


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_an_install_works_beside_a_users_own_envs_and_agents(source, wheel, tmp_path, origin):
    call(sys.executable, "-m", "venv", "--without-pip", tmp_path / "venv")
    python = tmp_path / "venv/bin/python"
    what = wheel if origin == "wheel" else f"git+{source.as_uri()}"
    call(sys.executable, "-m", "pip", "--python", python, "install", "--no-deps", what)
    # The libraries are borrowed from here. A path file does not bring the editable install along.
    site = next((tmp_path / "venv/lib").glob("*/site-packages"))
    (site / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    for name in ("envs", "agents"):
        (tmp_path / name).mkdir()
        (tmp_path / name / "__init__.py").write_text(
            "raise ImportError('this one is the user\\'s')"
        )
    here = {"cwd": tmp_path, "env": {**os.environ, "PYTHONPATH": str(tmp_path)}}

    assert str(site) in call(python, "-c", "import folkzoo.envs as e; print(e.__file__)", **here)
    folkzoo = tmp_path / "venv/bin/folkzoo"
    assert "heuristic" in call(folkzoo, "run", "quickstart", *TINY, "--out", "run", **here)
    assert call(folkzoo, "report", "run", **here).strip() == "run/report.html"
    arena = call(folkzoo, "arena", "senet", "champion", "random", "--deals", 50, "--json", **here)
    assert json.loads(arena)["agents"][0]["ci95"][0] > 0
    scores = json.loads(call(folkzoo, "score", "senet", "heuristic", "--json", **here))
    assert scores["agents"][0]["mean"] > scores["references"][0]["mean"] > 0
    with served(tmp_path, command=[folkzoo], env=here["env"]) as address:
        connection = http.client.HTTPConnection(address.split("/")[2])
        for path in ("/", "/page/table.js", "/api/offers"):
            connection.request("GET", path)
            assert (answer := connection.getresponse()).status == 200 and answer.read()
