import json
import re

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from folkzoo.agents import make_agent
from folkzoo.agents.learning.experience import collect
from folkzoo.agents.networks.inputs import sample_view
from folkzoo.envs import make_game
from folkzoo.envs.drivers.transcript import replay, transcribe
from folkzoo.envs.kuhn_poker import KuhnPoker
from folkzoo.envs.streams import root_key, spawn_keys
from folkzoo.errors import InputError
from folkzoo.experiments import decision_arrays, read_records, train_on_records
from folkzoo.experiments.play.sitting import Sitting
from folkzoo.experiments.records.files import RecordedGame
from folkzoo.experiments.records.offline import _experience
from tests.support import cli, new_matches


@pytest.fixture(scope="module")
def recorded(tmp_path_factory):
    folder = tmp_path_factory.mktemp("records")
    cli(
        "arena",
        "grasobern:deals=2",
        "heuristic",
        "random",
        "--deals",
        3,
        "--records",
        "--out",
        folder,
    )
    return folder / "games.jsonl"


def with_first_game(path, folder, **changes):
    head, line, *_ = path.read_text().splitlines()
    (folder / "changed.jsonl").write_text(
        f"{head}\n{json.dumps({**json.loads(line), **changes})}\n"
    )
    return folder / "changed.jsonl"


@pytest.mark.parametrize("game", ["grasobern", "bauernfangen", "senet:max_steps=150", "kuhn_poker"])
def test_records_verify_and_export(tmp_path, game):
    cli("arena", game, "random", "random", "--deals", 4, "--records", "--out", tmp_path)
    records = list(read_records(tmp_path))
    assert f"Verified {len(records)} games" in cli("replay", tmp_path).out
    assert cli("export", tmp_path, "--out", tmp_path / "a.npz").status == 0
    arrays = np.load(tmp_path / "a.npz", allow_pickle=False)
    assert arrays["action_mask"][np.arange(len(arrays["action"])), arrays["action"]].all()
    assert arrays["observation"].shape[1] == records[0].game.observation_size
    firsts = np.unique(arrays["game"], return_index=True)[1]
    paid = [record.returns[seat] for record, seat in zip(records, arrays["player"][firsts])]
    assert arrays["reward_to_go"][firsts] == pytest.approx(paid, abs=1e-6)
    assert "already exists" in cli("export", tmp_path, "--out", tmp_path / "a.npz").err


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"returns": [9, 9, 9, 9]}, "its moves give"),
        ({"actions": [39]}, "move 1: action 39 .* not legal"),
        ({"chance": [7]}, "chance outcome 1 is impossible"),
        ({"chance": [0] * 40}, "chance outcome 10 is impossible"),
        ({"chance": []}, "is missing"),
        ({"actions": [1.5]}, "actions"),
        ({"agents": ["a"]}, "4 agents"),
    ],
)
def test_a_tampered_record_is_refused_with_its_line(recorded, tmp_path, changes, message):
    with pytest.raises(InputError, match=f"line 2: .*{message}"):
        list(read_records(with_first_game(recorded, tmp_path, **changes)))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16-le", "utf-16-be"])
def test_records_open_as_editors_save_them(recorded, tmp_path, encoding):
    (tmp_path / "games.jsonl").write_bytes(
        ("\ufeff" + recorded.read_text()).replace("\n", "\r\n\r\n").encode(encoding)
    )
    assert cli("replay", tmp_path).out == cli("replay", recorded).out


@given(place=st.floats(0, 0.999), junk=st.binary(max_size=3), cut=st.booleans())
def test_a_damaged_record_is_refused_or_still_true(recorded, place, junk, cut):
    content, damaged = (
        b"\n".join(recorded.read_bytes().split(b"\n")[:2]),
        recorded.with_name("damaged"),
    )
    at = int(place * len(content))
    damaged.write_bytes(content[:at] + junk + (b"" if cut else content[at + 1 :]))
    try:
        for record in read_records(damaged):
            assert record.states[-1].player < 0 and sum(record.returns) == 0
    except InputError as error:
        assert "damaged" in str(error)


@pytest.mark.slow
def test_a_replay_page_imports_nothing_that_a_record_names(recorded, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "trap.py").write_text("open('sprung', 'w')")
    names = ["trap:Agent", "trap.py:Agent", "<script>alert(1)</script>", "heuristic"]
    assert (
        cli("replay", with_first_game(recorded, tmp_path, agents=names), "--out", "a.html").status
        == 0
    )
    page = (tmp_path / "a.html").read_text()
    assert not (tmp_path / "sprung").exists()
    assert "<script>alert" not in page and "As heuristic sees it" in page and "100%" in page


def test_a_gif_has_a_frame_for_each_position_and_a_seats_replay_hides_the_rest(recorded, tmp_path):
    assert cli("replay", recorded, "--game", 2, "--out", tmp_path / "a.gif").status == 0
    with Image.open(tmp_path / "a.gif") as gif:
        assert gif.n_frames == len(list(read_records(recorded))[1].states)
    assert "??" in cli("replay", recorded, "--seat", 0).out
    assert "??" not in cli("replay", recorded).out
    assert "no game 99" in cli("replay", recorded, "--game", 99).err


def test_an_export_names_each_games_deal_and_drops_repeats_on_request(tmp_path):
    cli("arena", "grasobern", *["heuristic"] * 4, "--deals", 5, "--records", "--out", tmp_path)
    cli("export", tmp_path, "--out", tmp_path / "all.npz")
    done = cli("export", tmp_path, "--out", tmp_path / "some.npz", "--drop-repeats")
    everything, some = np.load(tmp_path / "all.npz"), np.load(tmp_path / "some.npz")
    assert (everything["deal"] == everything["game"] // 4).all()
    assert set(some["game"]) == {0, 4, 8, 12, 16} and "Dropped 15 games" in done.out


def recorded_in(folder, name, game, *flags, agents=("heuristic", "random"), deals=3):
    """Add an arena's records to the folder `all`."""
    cli("arena", game, *agents, "--deals", deals, "--records", "--out", folder / name, *flags)
    (folder / "all").mkdir(exist_ok=True)
    (folder / name / "games.jsonl").rename(folder / "all" / f"{name}.jsonl")
    return folder / "all"


def test_games_share_a_deal_number_only_if_they_share_their_cards(tmp_path):
    for name, seed in (("a", 0), ("b", 1), ("c", 0)):
        folder = recorded_in(tmp_path, name, "bauernfangen", "--seed", seed)
    sitting = Sitting(make_game("bauernfangen"), ["a"] * 4, 0, seed=0)
    sitting.make(sitting.state.legal_actions[0])
    sitting.save(folder / "d.jsonl")
    records, arrays = list(read_records(folder)), decision_arrays(read_records(folder))
    pairs = {
        (deal, records[game].states[0].hands.tobytes())
        for deal, game in zip(arrays["deal"], arrays["game"])
    }
    assert len(pairs) == len({deal for deal, _ in pairs}) == len({cards for _, cards in pairs}) == 7


def test_only_drops_no_game_of_that_name_unasked(tmp_path):
    for name, game in enumerate(("senet:pieces=1", "senet:pieces=1,ruleset=late", "kuhn_poker")):
        folder = recorded_in(tmp_path, str(name), game, "--no-adjust")
    refusal = cli("export", folder, "--only", "senet", "--out", tmp_path / "a.npz").err
    choices = re.findall(r"--only (\S+) \(6\)", refusal)
    assert choices == ["senet:ruleset=full,pieces=1", "senet:ruleset=late,pieces=1"]
    done = cli("export", folder, "--only", choices[1], "--out", tmp_path / "a.npz")
    assert done.status == 0 and "Left out 6 games of senet:pieces=1" in done.out


class Namesake(KuhnPoker):
    """A user's game with the name of ours."""


def test_a_users_game_is_not_mixed_with_ours_of_the_same_name(tmp_path):
    recorded_in(tmp_path, "ours", "kuhn_poker", deals=2)
    folder = recorded_in(tmp_path, "theirs", f"{__name__}:Namesake", deals=5)
    assert "choose" in cli("export", folder, "--out", tmp_path / "a.npz").err
    for only, games in (("kuhn_poker", 4), (f"{__name__}:Namesake", 10)):
        cli("export", folder, "--only", only, "--out", tmp_path / "a.npz", "--force")
        assert np.load(tmp_path / "a.npz")["game"].max() + 1 == games


@pytest.mark.parametrize(("game", "deals"), [("bauernfangen", 8), ("grasobern:deals=2", 2)])
def test_each_step_has_its_reward_and_says_whether_the_deal_ended(tmp_path, game, deals):
    arrays = decision_arrays(read_records(recorded_in(tmp_path, "a", game)))
    tracks = 4 * arrays["game"] + arrays["player"]
    for rows in (tracks == track for track in np.unique(tracks)):
        still_to_come = arrays["reward"][rows][::-1].cumsum()[::-1]
        assert still_to_come == pytest.approx(arrays["reward_to_go"][rows], abs=1e-5)
        assert arrays["deal_ended"][rows][-1] and arrays["deal_ended"][rows].sum() <= deals
    assert arrays["deal_ended"].sum() > 0.8 * deals * len(np.unique(tracks))


@pytest.mark.parametrize("name", ["bauernfangen", "senet:max_steps=40"])
def test_records_give_the_experience_that_playing_gave(name):
    game = make_game(name)
    matches = new_matches(game, 1)
    key = spawn_keys(root_key(0, "tests"), np.arange(1))[0]
    played = collect(matches, [make_agent("random", game)], np.zeros((1, game.players), np.int64))
    transcript = transcribe(game.initial_state(), key, played.actions[np.argsort(played.moments)])
    states = replay(game, transcript)
    record = RecordedGame(game, ["a"] * game.players, transcript.actions, [], states)
    for field in ("actions", "rewards", "continues", "is_cut_off"):
        np.testing.assert_array_equal(
            getattr(_experience(record, 0, None), field), getattr(played, field)
        )


@pytest.mark.slow
def test_a_model_that_is_cloned_from_records_plays_as_they_did(tmp_path):
    folder = recorded_in(tmp_path, "a", "kuhn_poker", deals=300)
    settings = {"steps": 20_000, "minibatch": 64}
    train_on_records(read_records(folder), settings, agent="heuristic").save(tmp_path / "clone")
    with pytest.raises(InputError, match="is a path; pass read_records"):
        train_on_records(folder)
    view = sample_view(make_game("kuhn_poker"), 100)
    clone, teacher = (make_agent(spec, view.game) for spec in (tmp_path / "clone", "heuristic"))
    is_reached = view.states["moves"] < 2
    assert (clone.act(view) == teacher.act(view))[is_reached].all()
    for wrong in ({"agent": "heuristik"}, {"settings": {"algorithm": "ppo"}}):
        with pytest.raises(InputError, match=r"did you mean|its own play"):
            train_on_records(read_records(folder), **wrong)


def test_a_name_keeps_its_letters_wherever_the_sample_of_the_encoding_ends(
    recorded, tmp_path, monkeypatch
):
    header, line = recorded.read_text().splitlines()[:2]
    renamed = json.loads(line)
    renamed["agents"][0] = "λ测试"
    text = f"{header}\n{json.dumps(renamed, ensure_ascii=False)}\n"
    for encoding in ("utf-8", "utf-16"):
        (tmp_path / "games.jsonl").write_bytes(text.encode(encoding))
        for size in (3, 4, len(text[: text.index("λ")].encode()) + 1):
            monkeypatch.setattr("folkzoo.experiments.records.files._BYTES_FOR_ENCODING", size)
            assert next(read_records(tmp_path)).agents[0] == "λ测试"
