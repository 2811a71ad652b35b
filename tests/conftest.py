import os

import pytest
from hypothesis import settings

# Tests run two at a time, so one thread each.
os.environ.setdefault("OMP_NUM_THREADS", "1")

settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, max_examples=150
)
settings.load_profile("seeded")


def pytest_addoption(parser):
    parser.addoption("--rewrite", action="store_true", help="rewrite golden files and doc tables")


@pytest.fixture
def rewrite(request):
    return request.config.getoption("--rewrite")
