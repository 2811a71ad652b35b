"""The contract suite passes our games, and finds each planted fault."""

import pytest

from folkzoo.envs import ContractError, check_game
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
