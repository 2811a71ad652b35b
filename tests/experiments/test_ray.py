"""A new Ray node probes outside addresses, so it runs only where there is nothing but loopback."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support import ROOT

ISOLATED = [
    "unshare",
    "--map-root-user",
    "--net",
    "sh",
    "-c",
    'ip link set lo up && exec "$@"',
    "-",
]


@pytest.mark.slow
def test_ray_with_two_nodes_gives_the_local_numbers_when_a_worker_is_killed(tmp_path):
    can_isolate = shutil.which("unshare") and subprocess.run([*ISOLATED, "true"]).returncode == 0
    if not can_isolate:
        assert not os.environ.get("CI"), "CI must be able to make a network namespace"
        pytest.skip("needs unshare, ip and network namespaces")
    command = [*ISOLATED, sys.executable, "-m", "tests.experiments.ray_scenario", tmp_path]
    env = os.environ | {"RAY_worker_niceness": "0"}  # or a test beside this one starves them
    done = subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True, timeout=1500)
    assert done.returncode == 0, done.stderr[-4000:]
    assert "the same numbers everywhere" in done.stdout
