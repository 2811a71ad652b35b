import json
from unittest import mock

import numpy as np
import pytest
from safetensors import safe_open

from folkzoo.agents import make_agent, make_bot
from folkzoo.agents.learning.first_model import first_model
from folkzoo.agents.networks import model_file
from folkzoo.envs import make_env, make_game
from folkzoo.errors import InputError
from folkzoo.experiments import load_config, play_arena, resume, run
from folkzoo.loader import Loader
from tests.support import ONE_SUIT_EACH, ROOT, against

CONFIGS = {
    "grasobern_v0.0": "champions/grasobern_version0",
    "grasobern_v0.1": "champions/grasobern_last_stage",
    "grasobern_v0.1.bavarian": "champions/bavarian_bauernfangen",
    "grasobern_v0.2": "champions/grasobern_version2",
    "grasobern_v0.2.bavarian": "champions/bavarian_bauernfangen_version2",
    "bauernfangen_v0.0": "champions/bauernfangen_version0",
    "bauernfangen_v0.1": "champions/bauernfangen",
    "bauernfangen_v0.1.five": "champions/bauernfangen_five_players",
    "bauernfangen_v0.2": "champions/bauernfangen_version2",
    "bauernfangen_v0.2.five": "champions/bauernfangen_five_players_version2",
    "hearts_v0.1": "champions/hearts",
    "oh_hell_v0.1": "champions/oh_hell",
    "senet_v0.0": "champions/senet_version0",
    "senet_v0.1": "champions/senet",
    "senet_v0.1.late": "champions/senet_late",
    "senet_v0.1.kendall": "champions/senet_kendall",
}


@pytest.mark.parametrize(
    "path", sorted((ROOT / "agents/pretrained").glob("*.safetensors")), ids=lambda path: path.stem
)
@pytest.mark.slow
def test_a_champion_is_small_names_its_config_and_beats_the_heuristic(path):
    assert path.stat().st_size <= 3_000_000
    with safe_open(path, "numpy") as file:
        training = json.loads(file.metadata()["folkzoo"])["training"]
    config = load_config(CONFIGS[path.stem])
    assert load_config(training["config"]).resolved()["train"] == config.resolved()["train"]

    game, deals = config.game.make(), 4000 if "grasobern" in path.stem else 300
    champion = make_agent(f"champion:version={path.name.split('.')[1]}", game)
    np.testing.assert_equal(champion.model.tensors, make_agent(str(path), game).model.tensors)
    result = against(game, champion, "heuristic", deals)
    assert result["ci95"][0] > 0


@pytest.mark.slow
def test_the_grasobern_champion_beats_the_last_and_declares_contracts_at_a_profit():
    game = make_game("grasobern")
    result = against(game, make_agent("champion", game), "champion:version=0", 8000)
    rows = {row["name"]: row for row in result["breakdown"]}
    assert result["ci95"][0] > 0.15
    for contract in ("Bettel", "Herrenbettel", "Mord", "Schleichmord"):
        assert rows[f"{contract}: profit each"]["mean"] > 0


@pytest.mark.slow
@pytest.mark.parametrize(("game", "deals"), [("grasobern", 15_000), ("bauernfangen", 1500)])
def test_the_second_champion_beats_the_first(game, deals):
    agents = ["champion:version=2", "champion:version=1"]
    (margin,) = play_arena(game, agents, deals=deals)["margins"]
    assert margin["agent"] == agents[0] and margin["ci95"][0] > 0.005


def test_it_says_herrenmord_with_a_hand_that_cannot_lose():
    env = make_env("grasobern")
    env.reset(options={"dealer": 3, "hands": ONE_SUIT_EACH})
    bot = make_bot("champion", env)
    while not env.table.is_over:
        env.step(bot.act())
    assert env.game.action_name(env.table.state.contract) == "herrenmord"
    assert env.table.state.declarer == 0 and env.table.returns[0] >= 24


def test_a_champion_is_for_its_own_rules_at_any_length():
    assert make_agent("champion", "bauernfangen:deals_per_leg=1,players=5").transferred_from is None
    with pytest.raises(InputError, match=r"the champion was trained for .* players=4, not 5"):
        make_agent("champion:version=0", "bauernfangen:players=5")
    with pytest.raises(InputError, match=r"the champion was trained for .* knocking=true"):
        make_agent("champion", "grasobern:knocking=false")
    with pytest.raises(InputError, match="no champion ships for kuhn_poker"):
        make_agent("champion", "kuhn_poker")
    with pytest.raises(InputError, match="no champion of version 7; there are: 0, 1, 2"):
        make_agent("champion:version=7", "grasobern")


@pytest.mark.parametrize(
    ("train", "version"),
    [
        ({"hidden": [256, 128]}, 0),
        ({"algorithm": "branching", "network": "suits:blocks=4"}, 1),
        ({"algorithm": "mmd", "network": "suits:blocks=4,history=true"}, 2),
    ],
)
def test_training_starts_from_the_champion_that_has_its_network(train, version):
    config, loader = (
        load_config({"game": "grasobern", "train": train | {"init": "champion"}}),
        Loader(),
    )
    model = first_model(config.train, config.game.make(), loader)
    champion = make_agent(f"champion:version={version}", "grasobern")
    np.testing.assert_equal(model.tensors, champion.model.tensors)
    assert list(loader.files) == [f"champion grasobern_v0.{version}"]


@pytest.mark.slow
def test_a_run_of_the_first_release_keeps_its_champion(tmp_path):
    def config(champion):
        return {"game": "bauernfangen", "arena": {"agents": [champion, "heuristic"], "deals": 20}}

    with mock.patch.object(model_file, "NEWEST_CHAMPION", 0):
        run(config("champion"), tmp_path)
    about = json.loads((tmp_path / "run.json").read_text())
    del about["champions"]
    (tmp_path / "run.json").write_text(json.dumps(about))
    extended = resume(tmp_path, overrides=["arena.deals=40", "compute.workers=2"])
    whole = play_arena("bauernfangen", ["champion:version=0", "heuristic"], deals=40)
    assert extended["agents"][0]["mean"] == pytest.approx(whole["agents"][0]["mean"])
