"""The contract suite passes our games, and finds each planted fault."""

import pytest

from folkzoo.envs import ContractError, check_game, make_batch, make_env, make_game
from folkzoo.envs.checking import suite
from folkzoo.envs.kuhn_poker import KuhnPoker
from tests.envs import faulty_games
from tests.support import VARIANTS, cli


@pytest.mark.parametrize("spec", VARIANTS)
@pytest.mark.slow
def test_our_games_pass(spec):
    assert check_game(spec, games=300, moves=100)["checks"]


@pytest.mark.slow
@pytest.mark.parametrize(
    "spec", ["grasobern", "grasobern:revoke=penalise", "bauernfangen", "senet"]
)
def test_our_games_pass_at_full_effort(spec):
    assert cli("check-game", spec).status == 0


# Each compiles a game of its own, so the default tests try only the first two.
@pytest.mark.parametrize(
    "name",
    [
        pytest.param(name, marks=[pytest.mark.slow] * (place > 1))
        for place, name in enumerate(faulty_games.EXPECTED)
    ],
)
def test_a_planted_fault_is_found_and_named(name):
    with pytest.raises(ContractError) as caught:
        check_game(getattr(faulty_games, name), moves=300)
    assert (caught.value.check, caught.value.rule) == faulty_games.EXPECTED[name], caught.value


@pytest.mark.parametrize(
    ("name", "cause", "source"),
    [
        ("counts_too_far", "does not fit the field bets, an int8", "state.bets += 125"),
        ("has_a_typo", "unknown field 'movs' (did you mean 'moves'?)", "state.movs += 1"),
        ("writes_past_the_end", "index 10 is out of bounds", "out[8 + state.moves] = 1"),
    ],
)
def test_the_command_gives_status_1_and_the_users_line(name, cause, source):
    done = cli("check-game", f"tests.envs.faulty_games:{name}")
    with open(faulty_games.__file__) as file:  # noqa: PTH123
        line = [text.strip() for text in file].index(source) + 1
    assert done.status == 1 and done.out.count("\n") == 2
    assert f"faulty_games.py, line {line}," in done.out and cause in done.out and source in done.out


@pytest.mark.parametrize("make", [make_game, make_env, lambda game: make_batch(game(), 2)])
def test_a_game_that_leaks_is_refused_unasked(make):
    with pytest.raises(ContractError, match="leak, in observe"):
        make(faulty_games.shows_the_other_card)


def test_a_game_is_checked_once_after_each_edit(tmp_path, monkeypatch):
    checked = []
    monkeypatch.setattr(suite, "run_checks", lambda game, *_, **__: checked.append(game.title))
    monkeypatch.setenv("FOLKZOO_CACHE_DIR", str(tmp_path))

    class First(KuhnPoker):
        title = "first"

        def legend(self):
            return "one"

    class Edited(KuhnPoker):
        title = "edited"

        def legend(self):
            return "another"

    for game in (KuhnPoker, First, First, Edited, First):
        monkeypatch.setattr(suite, "_passed", set())  # as in a new process
        make_game(game)
    assert checked == ["first", "edited"]
