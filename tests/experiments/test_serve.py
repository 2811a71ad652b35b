"""The table's server, without a browser."""

import json
import threading

import pytest

from folkzoo.agents import SimpleAgent
from folkzoo.agents.learning import Trainer
from folkzoo.envs import make_game
from folkzoo.experiments import read_records
from folkzoo.experiments.play.browser.offers import Offers
from folkzoo.experiments.play.browser.room import Room
from folkzoo.experiments.play.browser.server import MAX_REQUEST_BYTES, make_app
from folkzoo.experiments.play.sitting import Sitting
from tests.support import cli

HINT = "pimc:worlds=8"


class Slow(SimpleAgent):
    may_answer = threading.Event()

    def choose(self, decision):
        self.may_answer.wait(60)
        return decision.legal_actions[0]


class Blurting(SimpleAgent):
    def choose(self, decision):
        raise RuntimeError(decision.text)


class Client:
    def __init__(self, folder, *agents, games=()):
        room = Room(Offers(games, agents, HINT), folder, seed=0)
        room.is_warm.set()
        self.http, self.room = make_app(room).test_client(), room

    def get(self, path):
        return self.http.get(f"/api/{path}").json

    def begin(self, game, agent="random", seat=0, **options):
        chosen = {"game": game, "agents": [agent], "seat": seat, "options": options}
        return self.http.post("/api/games", json=chosen).json

    def once(self, state, deed, **more):
        body = {} if deed == "review" else {"version": state["version"], **more}
        return self.http.post(f"/api/games/{state['id']}/{deed}", json=body).json

    def do(self, state, deed, **more):
        while "thinking" in (answer := self.once(state, deed, **more)):
            pass
        return answer

    def step(self, state):
        if state["legal"]:
            return self.do(state, "move", action=state["legal"][0])
        return self.do(state, "advance")


@pytest.fixture
def client(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Client(tmp_path / "table")


def answers(client, name):
    """All that the server will say of a game as it stands."""
    state = client.get(f"games/{name}")
    said = [state, client.get(f"games/{name}/about/german"), client.do(state, "hint")]
    said += [client.get(f"games/{name}/frames/{step}") for step in range(state["step"] + 2)]
    refused = set(range(41)) - set(state["legal"])
    said += [client.do(state, "move", action=action) for action in refused]
    return [*said, client.do(state, "review"), client.once(state, "undo")]


@pytest.mark.parametrize(
    ("spec", "opening"),
    [
        ("grasobern", "pass pass pass pass pass"),
        ("grasobern", "pass mord"),
        ("grasobern", "pass herrenbettel pass pass pass"),
        ("bauernfangen:deals_per_leg=1,legs=avoid", ""),
        ("kuhn_poker", "pass"),
    ],
)
def test_no_response_changes_when_the_hidden_cards_are_redealt(client, spec, opening):
    game, script, redealt = make_game(spec), opening.split(), 0
    watcher = Sitting(game, ["random"] * game.players, None, seed=1)
    while not watcher.state.is_over and len(watcher.moves) < 14:
        legal = watcher.state.legal_actions
        watcher.make(game.action_named(script.pop(0)) if script else legal[0])
        seat = len(watcher.moves) % game.players
        drawn = [watcher.state.sample_world(seat, seed) for seed in range(9)]
        worlds = watcher.state, max(drawn, key=lambda world: world.history != watcher.state.history)
        redealt += worlds[0].history != worlds[1].history
        said = []
        for world in worlds:
            state, chance, actions = game.new_state(), [], []
            for event in world.history:
                (chance if state.is_chance else actions).append(event)
                state.apply(event)
            sitting = Sitting(game, watcher.names, seat, seed=1, chance=chance)
            for action in actions:
                sitting.make(action)
            sitting.save(client.room.folder / "game.jsonl")
            client.room._open.clear()
            said.append(answers(client, "game")[: -2 if world.is_over else None])
        assert said[0] == said[1]
    assert redealt


def test_a_game_is_an_ordinary_record_and_outlasts_its_server(client, tmp_path):
    state = client.begin("bauernfangen", "heuristic", seat=2, players=5, deals_per_leg=1)
    while len(state["log"]) < 6 or not state["legal"]:
        state = client.step(state)
    client.do(state, "hint")
    taken_back = client.do(client.step(state), "undo")
    assert taken_back["picture"] == state["picture"] and taken_back["version"] != state["version"]
    assert client.step(state) == taken_back  # a stale request changes nothing

    restarted = Client(tmp_path / "table")
    state = restarted.get(f"games/{state['id']}")
    assert state == taken_back and restarted.get("games")["games"][0]["id"] == state["id"]
    while not state["results"]:
        state = restarted.step(state)
    (record,) = read_records(tmp_path / "table")
    assert record.returns == state["results"] and record.agents[1:3] == ["heuristic", "human"]
    assert record.hints == record.undos == (taken_back["step"] + 1,)
    assert cli("export", tmp_path / "table", "--out", "all.npz").status == 0


def test_the_page_chooses_only_what_was_offered(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for name in ("runs/mine", "elsewhere"):
        Trainer("kuhn_poker").save(f"{name}/model.safetensors")
    (tmp_path / "planted.py").write_text("open('imported', 'w')")
    client = Client(tmp_path / "table")
    offered = {
        game["id"]: [a["id"] for a in game["agents"]] for game in client.get("offers")["games"]
    }
    assert "runs/mine" in offered["kuhn_poker"] and "runs/mine" not in offered["senet"]
    assert client.begin("kuhn_poker", "runs/mine")["names"] == ["human", "runs/mine"]
    for agent in ("elsewhere", "planted.py:Bot", "runs/mine:network=planted.py:Net", "oracle"):
        assert "not on offer" in client.begin("kuhn_poker", agent)["error"]
    assert "unknown game" in client.begin("planted.py:Game")["error"]
    assert "only numbers, words" in client.begin("senet", ruleset="planted.py:X")["error"]

    state = client.begin("kuhn_poker", seat=1)
    record = tmp_path / f"table/{state['id']}.jsonl"
    record.write_text(record.read_text().replace('"random"', '"planted.py:Bot"'))
    assert "not on offer" in Client(tmp_path / "table").do(state, "advance")["error"]
    assert not (tmp_path / "imported").exists()


def test_options_come_from_a_form(client):
    state = client.begin("senet", "champion", pieces=2, extra_throws="1, 4", marked_exits=False)
    state = client.begin("grasobern", **{"tariffs.mord": 9, "tariffs.retourbettel": ""})
    cards, senet = (record for record in read_records(client.room.folder))
    assert str(senet.game) == "senet:pieces=2,extra_throws=[1,4],marked_exits=false"
    assert senet.agents[1] == "champion:transfer=true" and cards.game.options.tariffs.mord == 9
    assert "±9" in state["picture"]["about_moves"]["mord"]
    assert "pieces: should be less" in client.begin("senet", pieces=9)["error"]


@pytest.mark.parametrize(
    ("request_", "status"),
    [
        ({"headers": {"Host": "rebound.example"}}, 403),
        ({"headers": {"Host": "localhost.example"}}, 403),
        ({"headers": {"Origin": "http://localhost:81"}}, 403),
        ({"headers": {"Origin": "null"}}, 403),
        ({"content_type": "text/plain"}, 415),
        ({"data": " " * (MAX_REQUEST_BYTES + 1)}, 413),
        ({"data": "[1"}, 400),
        ({"data": '{"game": "senet", "agents": ["random"], "seat": 2}'}, 400),
        ({"headers": {"Origin": "http://localhost"}}, 200),
    ],
)
def test_requests_from_elsewhere_and_bad_ones_are_refused(client, request_, status):
    usual = {"data": json.dumps({"game": "kuhn_poker", "agents": ["random"]})}
    answer = client.http.post(
        "/api/games", **usual | {"content_type": "application/json"} | request_
    )
    assert answer.status_code == status
    assert len(list(client.room.folder.iterdir())) == (status == 200)


def test_a_slow_opponent_thinks_and_blocks_nothing_else(tmp_path):
    client = Client(tmp_path, f"{__name__}:Slow")
    Slow.may_answer.clear()
    waiting = client.step(client.begin("kuhn_poker", f"{__name__}:Slow"))
    assert client.once(waiting, "advance") == {"thinking": True}
    assert client.step(client.step(client.begin("kuhn_poker")))["step"] == 2
    undone = client.once(waiting, "undo")
    Slow.may_answer.set()
    assert client.do(waiting, "advance") == undone and undone["step"] == 0


def test_an_opponent_that_fails_shows_no_card(tmp_path, capsys):
    client = Client(tmp_path, f"{__name__}:Blurting")
    answer = client.step(client.begin("kuhn_poker", f"{__name__}:Blurting", seat=1))
    assert "Cards" not in answer["error"] and "Cards" in capsys.readouterr().err
