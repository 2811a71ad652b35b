import json
import math
import shutil
import subprocess
import time

import numpy as np
import pytest

from folkzoo.agents import make_agent
from folkzoo.agents.referee.turns import turns
from folkzoo.agents.search import solve_senet
from folkzoo.agents.solvers.senet.index import index_of
from folkzoo.agents.solvers.senet.table_folder import index_for, load_table
from folkzoo.envs import InputError, make_env, make_game
from folkzoo.envs.compiling import kernel
from folkzoo.envs.drivers.game_tree import successors
from folkzoo.envs.drivers.view import view_of
from tests.support import FOLKZOO, cli, new_matches

TWO = make_game("senet", pieces=2)


@pytest.mark.parametrize(
    ("ruleset", "chance"), [("full", 0.54272680), ("late", 0.54526986), ("kendall", 0.53338984)]
)
def test_one_piece_has_its_known_value(tmp_path, ruleset, chance):
    done = cli("solve", "senet", "--pieces", 1, "--ruleset", ruleset, "--out", tmp_path, "--json")
    assert json.loads(done.out)["starter_wins"] == pytest.approx(chance, abs=2e-7)


def all_positions():
    squares = [1 << square for square in range(1, 31) if square != 27]
    sides = np.array(sorted({a | b for a in squares for b in squares}))
    own, other = (sides[index] for index in np.nonzero(sides[:, None] & sides == 0))
    states = np.repeat(TWO.initial_state(), 2 * len(own))
    states["pieces"] = np.tile(np.stack([own, other], axis=1), (2, 1))
    states["other_misses_turn"][len(own) :] = True
    states["stage"] = 2
    return states


@kernel
def indices(values, states, out):
    for row in range(len(states)):
        out[row] = index_of(values, states[row])


def test_the_index_is_perfect_and_the_table_satisfies_bellmans_equation(two_piece_table):
    table, states = load_table(two_piece_table, TWO), all_positions()
    found = np.zeros(len(states), np.int64)
    indices(table, states, found)
    np.testing.assert_array_equal(np.sort(found), np.arange(len(table.results)))

    thrown = successors(states[::7].copy())
    rows = np.arange(len(thrown.states))
    values = make_agent(f"perfect:table={two_piece_table}", TWO).values(
        view_of(TWO, thrown.states, rows, rows)
    )
    backed_up = np.bincount(thrown.parents, thrown.chances * np.nanmax(values, axis=1))
    assert np.abs(backed_up - table.results[found[::7]]).max() < 1e-6


def test_table_sizes():
    size = sum(math.comb(29, a) * math.comb(29 - a, b) for a in range(1, 6) for b in range(1, 6))
    assert index_for(make_game("senet:ruleset=late")).layer_starts[-1] == size


def test_simulated_perfect_play_agrees_with_the_value(two_piece_table):
    value, games = solve_senet(TWO, two_piece_table)["starter_wins"], 100_000
    lined_up = successors(TWO.initial_state()).states[:1]  # player_0 has won the opening
    matches = new_matches(TWO, games, start=lined_up)
    agent = make_agent(f"perfect:table={two_piece_table}", TWO)
    for _ in turns(matches, [agent], np.zeros((games, 2), np.int64)):
        pass
    wins = (matches.scores[:, 0] > 0).mean()
    assert wins == pytest.approx(value, abs=3 * 0.5 / games**0.5)


def test_expectimax_uses_the_table_for_a_larger_games_ending(two_piece_table):
    env = make_env("senet")
    env.reset(options={"position": {"pieces": [[9, 20], [11, 22]], "throw": 2}})
    small = make_env(TWO)
    small.reset(options={"position": env.position()})
    searched = make_agent(f"expectimax:table={two_piece_table}", env.game).values(env.table.view(0))
    exact = make_agent(f"perfect:table={two_piece_table}", TWO).values(small.table.view(0))
    np.testing.assert_array_equal(searched, exact)
    with pytest.raises(InputError, match="covers 2 pieces"):
        make_agent(f"perfect:table={two_piece_table}", env.game)


def test_a_killed_solve_carries_on(tmp_path, two_piece_table):
    command = [*FOLKZOO, "solve", "senet", "--pieces", "2", "--out", tmp_path, "--threads", "1"]
    about = tmp_path / "table.json"
    with subprocess.Popen(command) as process:
        while not about.exists() or len(json.loads(about.read_text())["residuals"]) < 2:
            assert process.poll() is None
            time.sleep(0.01)
        process.kill()
    with pytest.raises(InputError, match="not finished"):
        load_table(tmp_path, TWO)
    done_before = json.loads(about.read_text())["residuals"]
    solve_senet(TWO, tmp_path)
    assert json.loads(about.read_text())["residuals"][:2] == done_before
    whole = load_table(two_piece_table, TWO).results
    np.testing.assert_allclose(load_table(tmp_path, TWO).results, whole, atol=1e-6)


def test_the_table_does_not_depend_on_the_threads(tmp_path, two_piece_table):
    solve_senet(TWO, tmp_path, threads=3)
    assert (tmp_path / "values.npy").read_bytes() == (two_piece_table / "values.npy").read_bytes()


def test_what_does_not_fit_or_does_not_belong_is_refused(tmp_path, two_piece_table):
    done = cli("solve", "senet", "--pieces", 7, "--out", tmp_path / "big")
    assert done.status == 2 and "TB of memory" in done.err
    assert not (tmp_path / "big").exists()
    with pytest.raises(InputError, match="ruleset=full, not late"):
        solve_senet(make_game("senet:pieces=2,ruleset=late"), two_piece_table)
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(InputError, match="something other than a table"):
        solve_senet(TWO, tmp_path)


@pytest.mark.parametrize("length", [0, 50, 100_000])
def test_a_table_that_is_cut_short_is_refused(tmp_path, two_piece_table, length):
    copy = shutil.copytree(two_piece_table, tmp_path / "table")
    (copy / "values.npy").write_bytes((copy / "values.npy").read_bytes()[:length])
    for use in (lambda: load_table(copy, TWO), lambda: solve_senet(TWO, copy)):
        with pytest.raises(InputError, match=r"values\.npy is a damaged table"):
            use()
