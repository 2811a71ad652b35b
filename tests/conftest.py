import gc
import os
import signal

import pytest
from hypothesis import settings

from folkzoo.agents.search import solve_senet
from folkzoo.envs import make_game

# Tests run two at a time, so one thread each.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# A shell's background jobs ignore Ctrl-C, and a test that presses it would then never end.
signal.signal(signal.SIGINT, signal.default_int_handler)

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=150
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--rewrite", action="store_true", help="rewrite golden files and doc tables")


def pytest_collection_finish():
    gc.freeze()  # or each full collection walks all that torch and numba have imported


@pytest.fixture(autouse=True)
def without_learning_curve_picture(request, monkeypatch):
    """Drawing it takes half the time of a tiny run."""
    if not {"slow", "draws_curves"} & {mark.name for mark in request.node.iter_markers()}:
        monkeypatch.setattr("folkzoo.experiments.runs.training.save_chart", lambda *_: None)


@pytest.fixture
def rewrite(request):
    return request.config.getoption("--rewrite")


@pytest.fixture(scope="session")
def two_piece_table(tmp_path_factory):
    folder = tmp_path_factory.mktemp("table")
    solve_senet(make_game("senet", pieces=2), folder, threads=1)
    return folder
