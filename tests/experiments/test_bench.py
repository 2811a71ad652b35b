"""That the benchmark runs and reports. How fast anything is, is not tested."""

import json
import sys

import pytest

from folkzoo.experiments.bench import details
from folkzoo.experiments.bench.suite import Speeds, tables
from tests.support import cli


@pytest.mark.slow
def test_bench_compares_what_is_installed_and_notes_the_rest(monkeypatch):
    for missing in ("rlcard", "jax"):
        monkeypatch.setitem(sys.modules, missing, None)
    monkeypatch.setattr(details, "_FIRST_ANSWERS", {"Kuhn": "arena kuhn_poker random random"})
    briefly = "--rounds", 1, "--seconds", 0, "--learning-seconds", 0.1
    results = json.loads(cli("bench", *briefly, "--json").out)
    assert list(results["start_up_seconds"]) == ["Kuhn, compiling", "Kuhn", "folkzoo --help"]
    assert all(0 < results["leduc_nash_conv"][name] < 12 for name in ("nfsp", "OpenSpiel NFSP"))
    assert "RLCard bridge is skipped: rlcard is not installed" in results["skipped"]
    first, speeds = results["comparisons"][0], results["steps_per_second"]
    assert first["median"] == speeds[first["ours"]]["median"] / speeds[first["peer"]]["median"]
    assert sum(results["training_time"].values()) == pytest.approx(1)
    printed = tables(Speeds.model_validate(results))
    assert all(len(row) == len(columns) for _, columns, rows in printed for row in rows)
