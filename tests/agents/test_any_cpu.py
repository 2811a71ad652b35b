import os
import subprocess
import sys

import pytest

VALUES = """
import hashlib
import numpy as np
from folkzoo.agents import make_agent
from folkzoo.agents.solvers.benchmark import shipped_benchmark
from folkzoo.envs import make_game
from folkzoo.envs.drivers.view import view_of

game, rows = make_game("senet"), np.arange(0, 50_000, 250)
view = view_of(game, shipped_benchmark(game).states, rows, rows)
for spec in ("champion", "expectimax:depth=2"):
    print(hashlib.sha256(make_agent(spec, game).values(view).tobytes()).hexdigest())
"""


@pytest.mark.slow
def test_a_cpu_without_vectors_gives_the_same_values_bit_for_bit():
    here, plain = (
        subprocess.check_output([sys.executable, "-c", VALUES], env=os.environ | target)
        for target in ({}, {"NUMBA_CPU_NAME": "generic", "NUMBA_CPU_FEATURES": ""})
    )
    assert here == plain and len(set(here.split())) == 2
