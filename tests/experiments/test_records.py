import json

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from folkzoo.envs import InputError
from folkzoo.experiments import read_records
from tests.support import cli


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


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_records_open_as_editors_save_them(recorded, tmp_path, encoding):
    (tmp_path / "games.jsonl").write_bytes(
        recorded.read_text().replace("\n", "\r\n\r\n").encode(encoding)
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
