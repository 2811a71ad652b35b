"""A user's game: by spec, as a variant, edited, miswritten, and under a debugger."""

import json
import os
import subprocess

import gymnasium
import numba
import numpy as np
import pettingzoo
import pytest

from folkzoo.agents.heuristics import heuristic_action
from folkzoo.envs import contract, game_names, make_batch, make_game, register_game
from folkzoo.envs.compiling import rule
from folkzoo.envs.compiling.records import own_rules
from folkzoo.envs.kuhn_poker import KuhnPoker
from folkzoo.envs.kuhn_poker import game as kuhn
from folkzoo.errors import InputError
from folkzoo.experiments import measure_exploitability, play_arena
from tests.support import FOLKZOO, ROOT, cli, run_python

SOURCE = (ROOT / "envs/kuhn_poker/game.py").read_text().replace('"kuhn_poker"', '"my_poker"')


class DoubledState(kuhn.State):
    pass


@contract.apply_action.register
def doubled(state: DoubledState, action: int) -> None:
    kuhn.apply_action(state, action)
    state.score[0], state.score[1] = 2 * state.score[0], 2 * state.score[1]


class Plain(KuhnPoker):
    name = "versioned_poker"


class Doubled(Plain):
    version = 1
    state_class = DoubledState
    max_return = 4.0


def stake(game):
    state = make_game(game).new_state()
    for event in (1, "bet", "bet"):
        state.apply(event)
    return state.returns[1]


def test_a_new_version_stands_beside_the_old_and_inherits_its_other_rules(monkeypatch):
    monkeypatch.setattr("folkzoo.envs.registry._entries", {})
    register_game(Doubled)
    register_game(Plain)
    assert game_names() == ["versioned_poker", "versioned_poker_v1"]
    assert [stake(f"versioned_poker{ending}") for ending in ("", "_v0", "_v1")] == [2, 2, 4]
    assert str(make_game("versioned_poker_v1")) == "versioned_poker_v1"
    assert pettingzoo.make("aec", "folkzoo/versioned_poker-v1").unwrapped.game.version == 1
    assert gymnasium.make("folkzoo/versioned_poker-v0").unwrapped.aec.game.version == 0
    with pytest.raises(InputError, match="unknown game 'versioned_poker_v2'"):
        make_game("versioned_poker_v2")
    old, new = (
        measure_exploitability(f"versioned_poker_v{version}", "heuristic")["nash_conv"]
        for version in (0, 1)
    )
    assert new == pytest.approx(2 * old)


@pytest.mark.slow
def test_a_file_enters_by_spec_and_runs_its_new_code_once_edited(tmp_path):
    (file := tmp_path / "poker.py").write_text(SOURCE)
    before = make_game(f"{file}:KuhnPoker")
    file.write_text(SOURCE.replace("chips = 2 if", "chips = 1 if"))
    assert (stake(f"{file}:KuhnPoker"), stake(before)) == (1, 2)


@pytest.mark.slow
def test_a_notebooks_game_follows_every_edit_and_goes_to_workers():
    cell = f"""
def stake():
    state = make_game("my_poker").new_state()
    for event in (1, "bet", "bet"):
        state.apply(event)
    return state.returns[1]

from folkzoo.envs import make_game, register_game
from folkzoo.experiments import play_arena
source = {SOURCE.replace("chips = 2 if", "chips = STAKE if").replace("= 2.0", "= 4.0")!r}
STAKE = 2
for cell in (source, "STAKE = 3", source.replace("STAKE if", "4 if")):
    exec(cell, globals())
    register_game(KuhnPoker)
    print(stake())
here, there = (play_arena("my_poker", ["random"] * 2, deals=99, workers=n) for n in (1, 2))
print(here["agents"] == there["agents"])
"""
    done = run_python(cell)
    assert done.stdout.split() == ["2.0", "3.0", "4.0", "True"] and "Warning" not in done.stderr


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("state.moves += 1", "state.movs += 1", "unknown field 'movs' (did you mean 'moves'?)"),
        ("chips = 2 if", "chips = len([1]) if", "a rule cannot allocate"),
        ("chips = 2 if", "chips = dir() if", "numba cannot compile dir()"),
        ("chips = 2 if", "chips = two if", "name 'two' is not defined"),
        ("chips = 2 if", "chips = state.moves[0] if", "numba cannot compile getitem(int8"),
        ("PASS, BET = 0, 1", "PASS, BET = 0", "TypeError: cannot unpack"),
    ],
)
def test_a_mistake_is_a_few_lines_that_name_the_file_and_line(tmp_path, old, new, cause):
    (tmp_path / "poker.py").write_text(SOURCE.replace(old, new))
    done = cli("arena", f"{tmp_path}/poker.py:KuhnPoker", "random", "random")
    line = SOURCE[: SOURCE.index(old)].count("\n") + 1
    assert done.status == 2 and done.err.count("\n") <= 3
    assert f"poker.py, line {line}" in done.err and cause in done.err and new in done.err


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("return bit(PASS) | bit(BET)", "bit(PASS)", "must return a whole number on every path"),
        (
            "def conceal(state: State, seat: int)",
            "def conceal(state: State)",
            "takes (state, seat)",
        ),
        ("moves: Int8", "moves: int", "State.moves needs a size"),
        ("    num_actions = 2\n", "", "KuhnPoker must define num_actions"),
        ("players = 2", "players = 7", "from 1 to 6 seats"),
        ("class KuhnPoker", "class KuhnPokr", "did you mean 'KuhnPokr'"),
    ],
)
def test_a_game_that_is_not_whole_is_refused(tmp_path, old, new, cause):
    (tmp_path / "poker.py").write_text(SOURCE.replace(old, new))
    done = cli("arena", f"{tmp_path}/poker.py:KuhnPoker", "random", "random")
    assert done.status == 2 and cause in done.err


@pytest.mark.slow
def test_a_debugger_stops_in_a_rule_without_the_compiler(tmp_path):
    (tmp_path / "poker.py").write_text(SOURCE.replace("    state.moves += 1", "    breakpoint()"))
    done = subprocess.run(
        [*FOLKZOO, "arena", "poker.py:KuhnPoker", "random", "random"],
        input="p state.seats + 1000\nimport os; os._exit(0)\n",
        env={**os.environ, "NUMBA_DISABLE_JIT": "1"},
        capture_output=True,
        text=True,
        cwd=tmp_path,
    )
    assert "apply_action()" in done.stdout + done.stderr and "1002" in done.stdout + done.stderr


@pytest.mark.slow
def test_uncompiled_rules_give_the_compiled_results():
    arenas = [
        ("grasobern", ["heuristic", "random"]),
        ("bauernfangen:legs=avoid,deals_per_leg=1", ["heuristic", "pimc:worlds=1"]),
        ("senet:pieces=2", ["heuristic", "expectimax:depth=1"]),
    ]
    code = f"""
import json
from folkzoo.experiments import play_arena
print(json.dumps([play_arena(game, agents, deals=2)["agents"] for game, agents in {arenas}]))
"""
    done = run_python(code, env={**os.environ, "NUMBA_DISABLE_JIT": "1"})
    assert json.loads(done.stdout) == [play_arena(*each, deals=2)["agents"] for each in arenas]
    assert done.stderr == ""


def test_a_negative_index_counts_from_the_end_wherever_a_rule_is_written():
    source = "def pick(row, index):\n    return row[index]"
    for module in ("mine", "folkzoo.envs.mine"):
        exec(source, names := {"__name__": module})
        pick = rule(names["pick"])
        assert numba.njit(lambda row, index: pick(row, index))(np.arange(3), -1) == 2  # noqa: B023


class AnteState(kuhn.State):
    pass


@contract.apply_chance.register
def deal_with_an_ante(state: AnteState, outcome: int) -> None:
    kuhn.apply_chance(state, outcome)
    state.score[0], state.score[1] = -1, 1


@pytest.mark.slow
def test_a_batchs_rewards_include_what_is_paid_before_the_first_move():
    class Ante(KuhnPoker):
        name, state_class = "ante", AnteState

    batch = make_batch(Ante, size=20, seed=0)
    batch.reset()
    bet, fold = (batch.step(np.full(20, action)).rewards for action in (kuhn.BET, kuhn.PASS))
    assert (bet == [-1, 1]).all() and (bet + fold == [1, -1]).all()


def test_a_rule_of_the_contract_makes_a_game_a_users_and_a_heuristic_does_not(monkeypatch):
    rules = own_rules(kuhn.State)
    monkeypatch.setitem(rules, heuristic_action, doubled)
    assert not KuhnPoker().has_users_rules and Plain().has_users_rules
    monkeypatch.setitem(rules, contract.apply_action, doubled)
    assert KuhnPoker().has_users_rules
