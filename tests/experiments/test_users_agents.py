"""Whatever a user's agent does, the answer is a result or a clear error."""

import json

import pytest

from folkzoo.agents import make_agent
from folkzoo.envs import make_batch, make_game
from folkzoo.errors import InputError
from tests.experiments.agents_for_tests import StopsUs, numbers, spec
from tests.support import cli

IMITATING = ["run", "quickstart", "train.steps=9", "--out", "run"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (
            ["exploit", "bauernfangen:ranks=UK,legs=avoid,deals_per_leg=1", spec("Cheats")],
            "not legal",
        ),
        ([*IMITATING, "train.algorithm=imitate", f"train.teacher={spec('Cheats')}"], "not legal"),
        ([*IMITATING, "train.warm_start_steps=1", f"train.teacher={spec('Raises')}"], "no idea"),
        (["arena", "senet", spec("CannotStart"), "random"], "not today"),
        (["arena", "senet", "~nobody1/model", "random"], "no model file"),
        (["check", "~nobody1/config.yaml"], "there is no file"),
    ],
)
def test_a_failure_is_a_message_and_status_2(tmp_path, monkeypatch, arguments, message):
    monkeypatch.chdir(tmp_path)
    done = cli(*arguments)
    assert done.status == 2 and message in done.err


def test_what_an_agent_prints_stays_out_of_the_json():
    done = cli("arena", "kuhn_poker", spec("Talks"), "random", "--deals", 5, "--json")
    assert json.loads(done.out)["deals"] == 5 and "thinking" in done.err


def test_an_agent_refuses_the_view_of_another_game(two_piece_table):
    batch = make_batch("senet", size=2, pieces=7)
    batch.reset()
    for name, game in [
        (f"perfect:table={two_piece_table}", "senet:pieces=2"),
        ("champion", "bauernfangen"),
    ]:
        with pytest.raises(InputError, match="this agent was made for"):
            make_agent(name, make_game(game)).act(batch.view())


def test_an_arena_that_is_stopped_carries_on_to_the_same_results(tmp_path, monkeypatch):
    arena = ["arena", "kuhn_poker", spec("StopsUs"), "random", "--precision", 0.03, "--records"]
    whole = json.loads(cli(*arena, "--out", tmp_path / "whole", "--json").out)
    monkeypatch.setattr(StopsUs, "marker", tmp_path / "pressed")
    assert cli(*arena, "--out", tmp_path / "run").status == 130
    kept = (tmp_path / "run/games.jsonl").read_text()
    assert 100 < kept.count("\n") < whole["games"]
    assert numbers(json.loads(cli("resume", tmp_path / "run", "--json").out)) == numbers(whole)
    assert (tmp_path / "run/games.jsonl").read_text() == (
        tmp_path / "whole/games.jsonl"
    ).read_text()
