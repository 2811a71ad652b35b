"""What earlier versions stored still opens, and what is damaged, foreign or newer is refused.

The files in `fixtures/` are never written again: a new format version gets a folder of its own.
"""

import json
import pickle
import shutil
from dataclasses import replace

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

from folkzoo.agents.networks.model_file import load_model, save_model
from folkzoo.agents.search import solve_senet
from folkzoo.envs import make_game
from folkzoo.experiments import measure_exploitability, read_records, resume
from tests.support import ROOT, cli


@pytest.fixture
def stored(tmp_path):
    return shutil.copytree(ROOT / "tests/fixtures/v1", tmp_path / "v1")


def test_version_1_opens(stored):
    assert measure_exploitability("kuhn_poker", str(stored / "training"))[
        "nash_conv"
    ] == pytest.approx(0.760562, abs=1e-5)
    assert cli("report", stored / "training", stored / "arena").status == 0
    for game in ("grasobern", "bauernfangen", "senet"):
        assert [record.game.name for record in read_records(stored / f"{game}.jsonl")] == [game] * 2
    solved = solve_senet(make_game("senet:pieces=1"), stored / "table")
    assert solved["starter_wins"] == pytest.approx(0.5427268, abs=1e-6)
    assert (
        solved["sweeps"]
        == json.loads((ROOT / "tests/fixtures/v1/table/table.json").read_text())["sweeps"]
    )

    before = (stored / "stopped/metrics.jsonl").read_text()
    assert resume(stored / "stopped")["steps"] >= 2000
    assert (stored / "stopped/metrics.jsonl").read_text().startswith(before)
    assert resume(stored / "stopped-arena")["deals"] == 50


def test_a_model_of_version_2_opens_after_it_has_moved_with_its_code(tmp_path):
    moved = shutil.copytree(ROOT / "tests/fixtures/v2", tmp_path / "v2")
    found = measure_exploitability("kuhn_poker", f"{moved}/model.safetensors:trust=true")
    assert found["nash_conv"] == pytest.approx(1.033584, abs=1e-5)


USES = {
    "training/model.safetensors": ["arena", "kuhn_poker", "training", "random"],
    "training/checkpoint.safetensors": ["resume", "training"],
    "arena/results.json": ["report", "arena"],
    "senet.jsonl": ["replay", "senet.jsonl"],
    "table/table.json": ["arena", "senet:pieces=1", "perfect:table=table", "random"],
}
DAMAGE = {
    "empty": lambda content: b"",
    "truncated": lambda content: content[: len(content) // 2 + 5],
    "a pickle": lambda content: pickle.dumps({"weights": [1]}),
    "foreign": lambda content: content.replace(b"folkzoo-", b"someone-"),
    "newer": lambda content: content.replace(b'version": 1', b'version": 9').replace(
        b'version\\": 1', b'version\\": 9'
    ),
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("name", USES)
def test_a_bad_file_is_refused_by_name(stored, monkeypatch, name, damage):
    monkeypatch.chdir(stored)
    (stored / "training/results.json").unlink()
    (stored / name).write_bytes(DAMAGE[damage]((stored / name).read_bytes()))
    done = cli(*USES[name])
    assert done.status == 2 and name in done.err
    assert ("upgrade folkzoo" in done.err) == (damage == "newer")


@pytest.mark.parametrize(
    "change",
    [
        {"layers.0.weight": np.zeros((8, 3), np.float32)},
        {"layers.1.bias": np.full(4, np.nan, np.float32)},
        {"layers.1.bias": np.zeros(4, np.float64)},
        {"input_scale": np.zeros(1, np.float32)},
    ],
)
def test_arrays_that_do_not_fit_never_reach_a_kernel(stored, change):
    path = stored / "training/model.safetensors"
    with safe_open(path, "numpy") as file:
        metadata = file.metadata()
    save_file({**load_file(path), **change}, path, metadata)
    assert "do not form a kuhn_poker network" in cli("arena", "kuhn_poker", path, "random").err


@pytest.mark.parametrize("has_checksum", [False, True])
def test_a_zeroed_model_is_refused(stored, has_checksum):
    path, game = stored / "training/model.safetensors", make_game("kuhn_poker")
    if has_checksum:
        save_model(load_model(path, game), path, game)
    content = path.read_bytes()
    lost = 64 if has_checksum else len(content) - 8 - int.from_bytes(content[:8], "little")
    path.write_bytes(content[:-lost] + bytes(lost))
    assert "damaged" in cli("arena", "kuhn_poker", path, "random").err


def test_an_array_in_another_order_is_saved_as_it_reads(stored, tmp_path):
    game = make_game("kuhn_poker")
    model = load_model(stored / "training", game)
    strided = {name: np.asfortranarray(array) for name, array in model.tensors.items()}
    save_model(replace(model, tensors=strided), tmp_path / "strided.safetensors", game)
    np.testing.assert_equal(load_model(tmp_path / "strided.safetensors", game).tensors, strided)
