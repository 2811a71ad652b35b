import json

import pytest
from safetensors import safe_open

from folkzoo.agents import make_agent
from folkzoo.envs import InputError, make_game
from folkzoo.experiments import Config, load_config
from folkzoo.experiments.arena.evaluation import evaluate
from tests.support import ROOT


@pytest.mark.parametrize(
    ("name", "deals"), [("grasobern", 10_000), ("bauernfangen", 300), ("senet", 300)]
)
def test_a_champion_is_small_names_its_config_and_beats_the_heuristic(name, deals):
    path, game = ROOT / f"agents/pretrained/{name}_v0.safetensors", make_game(name)
    assert path.stat().st_size <= 3_000_000
    with safe_open(path, "numpy") as file:
        training = json.loads(file.metadata()["folkzoo"])["training"]
    assert Config(**training["config"]).train == load_config(f"champion_{name}").train

    (result,) = evaluate(game, make_agent("champion", game), ["heuristic"], deals, 0, "tests")
    assert result["ci95"][0] > 0
    if name == "grasobern":
        rows = {row["name"]: row for row in result["breakdown"]}
        assert rows["any contract: profit each"]["ci95"][0] > 0


def test_a_champion_is_for_the_default_rules_at_any_length():
    assert make_agent("champion", make_game("bauernfangen", deals_per_leg=1)).model.kind == "policy"
    with pytest.raises(InputError, match=r"the champion was trained for .* players=4, not 5"):
        make_agent("champion", make_game("bauernfangen", players=5))
    with pytest.raises(InputError, match="no champion ships for kuhn_poker"):
        make_agent("champion", make_game("kuhn_poker"))
