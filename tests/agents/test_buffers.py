"""Replay and reservoir buffers."""

import numpy as np
import pytest
import torch

from folkzoo.agents.learning import DMC, ReplayBuffer, ReservoirBuffer, SummingReservoir, Trainer
from folkzoo.errors import InputError
from tests.agents.test_checkpoints import assert_resumes_alike


def filled(buffer, sizes, seed=0):
    rng = np.random.default_rng(seed)
    for size in sizes:
        numbers = buffer.added + np.arange(size)
        buffer.add({"number": numbers, "twice": torch.tensor(2 * numbers)[:, None]}, rng)
    columns = buffer.state_dict()["columns"]
    assert (columns["twice"][:, 0] == 2 * columns["number"]).all()
    return sorted(columns["number"])


@pytest.mark.parametrize("sizes", [[3], [3, 0, 4], [23], [4, 12, 1]])
def test_a_replay_buffer_holds_the_latest_rows(sizes):
    assert filled(ReplayBuffer(5), sizes) == list(range(sum(sizes)))[-5:]


@pytest.mark.slow
def test_a_reservoir_holds_every_row_with_the_same_chance():
    kept = [filled(ReservoirBuffer(5), [3, 14, 3], seed) for seed in range(2000)]
    assert all(len(set(each)) == 5 for each in kept)
    assert np.bincount(np.ravel(kept)) / 2000 == pytest.approx([0.25] * 20, abs=0.035)


def test_samples_come_from_the_rows_that_it_holds():
    filled(buffer := ReplayBuffer(100), [3])
    assert set(buffer.sample(50, np.random.default_rng(0))["number"].tolist()) == {0, 1, 2}


def test_bad_use_is_refused():
    rng, buffer = np.random.default_rng(0), ReplayBuffer(5)
    with pytest.raises(InputError, match="is empty"):
        buffer.sample(1, rng)
    with pytest.raises(InputError, match="same number of rows"):
        buffer.add({"a": np.zeros(2), "b": np.zeros(3)}, rng)
    buffer.add({"a": np.zeros(2, np.int8)}, rng)
    with pytest.raises(InputError, match="holds a: int8, and not a: float64"):
        buffer.add({"a": np.zeros(2)}, rng)
    with pytest.raises(InputError, match="a buffer of 10,000,000,000,000 rows"):
        ReplayBuffer(10**13).add({"a": np.zeros(2)}, rng)


def test_a_checkpoint_holds_millions_of_rows(tmp_path):
    class Remembering(DMC):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            self.memory = ReservoirBuffer(2_000_000)

        def update(self, experience):
            self.memory.add({"x": self.rng.random((1_100_000, 2), np.float32)}, self.rng)
            self.log(mean=self.memory.sample(100, self.rng)["x"])
            super().update(experience)

    assert_resumes_alike({"algorithm": Remembering}, tmp_path)


def test_a_summing_reservoir_adds_up_the_rows_of_a_key():
    rng, buffer = np.random.default_rng(0), SummingReservoir(3, ["total"])
    for keys in ([7, 5, 7], [], [5, 9]):
        keys = np.array(keys, np.int64)
        buffer.add({"keys": keys, "total": keys / 10, "name": -keys}, rng)
    rows = zip(*(each.tolist() for each in buffer.state_dict()["columns"].values()))
    assert sorted(rows) == [(5, 1.0, -5), (7, 1.4, -7), (9, 0.9, -9)]


def test_the_guard_counts_all_buffers_and_the_copies_that_a_checkpoint_takes(monkeypatch):
    # Each takes 100 MB, and 300 MB while it is saved. The rest of the process takes 600 MB.
    train = {"algorithm": "nfsp", "games": 4, "replay": 10**8 // 35, "reservoir": 10**8 // 28}
    monkeypatch.setattr("folkzoo.machine.memory_limits", lambda: [1250 * 10**6])
    Trainer("kuhn_poker", train).update()
    monkeypatch.setattr("folkzoo.machine.memory_limits", lambda: [1150 * 10**6])
    with pytest.raises(InputError, match=r"needs 1\.2 GB of memory"):
        Trainer("kuhn_poker", train).update()
