"""Partners sit together in arenas and leagues, and a seat deviates alone in `exploit`."""

from dataclasses import replace

import numpy as np
import pytest

from folkzoo.agents import make_agent
from folkzoo.agents.learning import Trainer
from folkzoo.agents.learning.rollouts import margin_between
from folkzoo.agents.networks.agent import NetworkAgent
from folkzoo.agents.networks.mixture import MixtureAgent
from folkzoo.agents.referee import turns
from folkzoo.envs import InputError, contract, make_game, make_matches, tricks
from folkzoo.envs.bauernfangen import Bauernfangen, worth
from folkzoo.experiments import measure_exploitability, play_arena, run


class State(Bauernfangen.state_class):
    pass


@contract.team_of.register
def team_of(state: State, seat: int) -> int:
    return 7 * (seat % 2)


@tricks.score_trick.register
def score_trick(state: State, cards: int) -> None:
    for seat in range(4):
        state.score[seat] += worth(cards) * (1 if (seat - state.leader) % 2 else -1)


class Partners(Bauernfangen):
    """Bauernfangen in which each partner gets the team's lead over the other team."""

    name, state_class = "partners", State


GAME = make_game(Partners, legs="avoid", deals_per_leg=1)


def test_a_game_knows_its_teams():
    assert GAME.teams == ((0, 2), (1, 3)) and GAME.has_teams
    assert make_game("senet").teams == ((0,), (1,)) and not make_game("senet").has_teams


def test_an_arena_reports_what_a_team_wins():
    agents, matches = (
        [make_agent(name, GAME) for name in ("heuristic", "random")],
        make_matches(GAME, 20_000, 0),
    )
    list(turns(matches, agents, np.tile([0, 1, 0, 1], (20_000, 1))))
    results = play_arena(GAME, ["heuristic", "random"], deals=4000)
    assert (results["seating"], results["games"]) == ("teams", 8000)
    assert results["agents"][0]["mean"] == pytest.approx(matches.returns[:, 0].mean(), abs=0.03)
    assert results["agents"][1]["mean"] == pytest.approx(-results["agents"][0]["mean"])
    alone = play_arena(GAME, ["heuristic", "random"], deals=4000, seating="alone")
    assert alone["agents"][0]["ci95"][1] < results["agents"][0]["ci95"][0]


def test_four_agents_play_as_teams_too_and_a_game_without_any_refuses_that_seating():
    assert play_arena(GAME, ["random"] * 4, deals=2)["seating"] == "teams"
    with pytest.raises(InputError, match="bauernfangen has no teams"):
        play_arena("bauernfangen", ["random"] * 2, seating="teams")


def test_a_run_is_evaluated_as_a_team(tmp_path):
    evaluation = {"opponents": ["random"], "deals": 10, "curve_points": 0}
    config = {"game": GAME, "train": {"steps": 200, "games": 8}, "evaluation": evaluation}
    assert run(config, tmp_path)["evaluation"][0]["games"] == 20


def test_a_league_seats_the_learner_with_its_partner():
    opponents = {"latest": 0, "baselines": {"random": 1}}
    lineups = Trainer(GAME, {"opponents": opponents}).league.lineups(50, np.random.default_rng(0))
    assert set(map(tuple, lineups.tolist())) == {(0, 1, 0, 1), (1, 0, 1, 0)}


def test_psro_measures_teams_and_its_partners_draw_together():
    train = {"steps": 30_000, "games": 64, "snapshots": 3, "opponents": {"weighting": "psro"}}
    trainer = Trainer(GAME, train)
    trainer.train()
    first, last = (trainer.league.snapshots[index].model for index in (0, -1))
    margin = margin_between(GAME, last, first, np.arange(20_000), 1)
    agents = [NetworkAgent(GAME, each.as_in_league) for each in (last, first)]
    expected = play_arena(GAME, agents, deals=20_000)["margins"][0]["mean"]
    assert margin == pytest.approx(expected, abs=0.02) and abs(expected) > 0.04

    mixture = MixtureAgent(GAME, replace(last, mixture=((0.5, first), (0.5, last))))
    for number, member in enumerate(mixture.members):
        member.act = lambda view, number=number: np.full(len(view), number)
    view = make_matches(GAME, 100, 0).view(np.arange(100))
    drawn = [mixture.act(replace(view, viewers=np.full(100, seat))) for seat in range(3)]
    assert np.array_equal(drawn[0], drawn[2]) and not np.array_equal(drawn[0], drawn[1])


def test_exploit_lets_one_seat_deviate_and_says_so(monkeypatch):
    seated, update = [], Trainer.update

    def noting(trainer):
        seated.append(trainer.league.lineups(20, np.random.default_rng(0)))
        return update(trainer)

    monkeypatch.setattr(Trainer, "update", noting)
    found = measure_exploitability(GAME, "heuristic", steps=100, deals=10)
    assert "one seat that deviates" in found["notes"][0]
    assert ((np.concatenate(seated) == 0).sum(axis=1) == 1).all()
