import builtins

import pytest

from folkzoo.envs import InputError, make_game
from folkzoo.experiments import read_records
from folkzoo.experiments.play.terminal import TerminalGame, parse_move
from tests.support import cli


@pytest.mark.parametrize(
    ("game", "typed", "name"),
    [
        ("grasobern", " go ", "GO"),
        ("grasobern", "h10", "HT"),
        ("grasobern", "10 h", "HT"),
        ("grasobern", "Herrenb", "herrenbettel"),
        ("grasobern", "p", "pass"),
        ("senet", "12", "square 12"),
        ("senet", "Square 1", "square 1"),
        ("senet", "10", "square 10"),
    ],
)
def test_moves_may_be_typed_loosely(game, typed, name):
    game = make_game(game)
    assert game.action_name(parse_move(typed, game, list(range(game.num_actions)))) == name


@pytest.mark.parametrize(
    ("typed", "message"), [("GO", "not legal"), ("e", "several"), ("?!", "not a move")]
)
def test_a_wrong_move_is_explained(typed, message):
    with pytest.raises(InputError, match=message):
        parse_move(typed, make_game("grasobern"), [0, 1])


@pytest.mark.parametrize("typed", ["1-3", "1 3", "1.3"])
def test_two_numbers_are_not_one_square(typed):
    with pytest.raises(InputError, match="not a move"):
        parse_move(typed, make_game("senet"), [0, 2, 12])


@pytest.mark.parametrize(
    "spec", ["grasobern:deals=2", "bauernfangen:deals_per_leg=1", "senet:pieces=2"]
)
def test_a_whole_game_is_played_and_recorded(tmp_path, monkeypatch, capsys, spec):
    session, detours = TerminalGame(make_game(spec), "heuristic", 1, None, 5), ["hint", "nonsense"]
    first_legal = lambda: (session.table.legal & -session.table.legal).bit_length() - 1  # noqa: E731
    monkeypatch.setattr(
        builtins,
        "input",
        lambda _: detours.pop() if detours else session.game.action_name(first_legal()),
    )
    session.play(tmp_path / "games.jsonl")
    shown = capsys.readouterr().out
    assert "would play" in shown and "is not a move" in shown and "Your result" in shown
    (record,) = read_records(tmp_path)
    assert record.returns == session.table.returns and record.agents[1] == "human"


@pytest.mark.parametrize("ending", [EOFError, KeyboardInterrupt])
def test_leaving_early_is_clean_and_keeps_the_record(tmp_path, monkeypatch, ending):
    def leave(_):
        raise ending

    monkeypatch.setattr(builtins, "input", leave)
    done = cli("play", "grasobern:knocking=false", "--seed", 1, "--out", tmp_path / "games.jsonl")
    assert done.status == 0 and done.out.count("??") == 24
    assert "Left unfinished" in cli("replay", tmp_path).out
