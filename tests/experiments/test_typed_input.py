"""Numbers, paths and names as people and systems really write them."""

import io
import json
import os
import sys

import pytest

from folkzoo.agents import make_agent
from folkzoo.envs import make_game
from folkzoo.envs.compiling.cache import cache_folder
from folkzoo.errors import InputError
from folkzoo.experiments import load_config, measure_exploitability, read_records, resume
from folkzoo.experiments.cli import main
from tests.support import ROOT, cli

TINY = "train.steps=1", "train.games=4", "evaluation={opponents: [], snapshot_deals: 0}"


@pytest.mark.parametrize(
    "attempt",
    [
        lambda: make_agent("pimc:worlds=2.000", "kuhn_poker"),
        lambda: make_agent({"name": "pimc:worlds=2.000", "beliefs": False}, "kuhn_poker"),
        lambda: make_game("senet:max_steps=2.000"),
        lambda: make_game("senet", max_steps="2.000"),
        lambda: load_config("kuhn_poker", ["train.steps='2.000'"]),
        lambda: load_config("kuhn_poker", ["train.network=mlp:hidden=[1.000]"]),
        lambda: load_config("kuhn_poker", ["train.hidden=[1,024]"]),
        lambda: load_config("kuhn_poker", ["train.hidden=[1,536]"]),
        lambda: load_config("kuhn_poker", ["train.hidden=[512, 1,000]"]),
        lambda: load_config("kuhn_poker", ["sweep.grid={train.steps: [12,500, 25,500]}"]),
        lambda: load_config("kuhn_poker", ["sweep.grid={train.max_grad_norm: [1,5, 2,5]}"]),
        lambda: load_config("kuhn_poker", ["sweep.grid={train.entropy: [0,01]}"]),
        lambda: load_config("kuhn_poker", ["sweep.grid={train.entropy: [0,1, 0,2]}"]),
        lambda: load_config("kuhn_poker", ["sweep.grid={train.games: [500, 1,500]}"]),
    ],
)
def test_a_number_with_two_readings_is_refused(attempt):
    with pytest.raises(InputError, match="could be"):
        attempt()


def test_numbers_with_one_reading_are_read():
    assert make_agent("ismcts:exploration=2.000", "kuhn_poker").settings.exploration == 2
    lists = ["train.hidden=[256,128, 64]", "sweep.seeds=[0,1,100]"]
    config = load_config("kuhn_poker", lists)
    assert (config.train.hidden, config.sweep.seeds) == ((256, 128, 64), (0, 1, 100))
    config = load_config("kuhn_poker", ["train.hidden=[64,128]", "sweep={seeds: [1,100]}"])
    assert (config.train.hidden, config.sweep.seeds) == ((64, 128), (1, 100))
    assert load_config("kuhn_poker", ["train.hidden=[64,128, 8,8]"]).train.hidden == (64, 128, 8, 8)


def test_a_grid_cannot_spell_one_key_in_two_ways():
    grid = "sweep.grid={train.learning_rate: [0.1, 0.2], train.learning-rate: [0.3]}"
    with pytest.raises(InputError, match=r"learning[_-]rate"):
        load_config("kuhn_poker", [grid])


@pytest.mark.parametrize(
    "text", ["%YAML 1.3\n---\ngame: senet", "seed: !!bool x", "seed: !!timestamp x"]
)
def test_yaml_that_trips_the_parser_gets_a_message(tmp_path, text):
    (tmp_path / "config.yaml").write_text(text)
    done = cli("check", tmp_path / "config.yaml")
    assert done.status == 2 and "not valid YAML" in done.err


@pytest.mark.parametrize(
    "key", ["clip", "learning_rate", "entropy", "magnet", "value_coef", "max_grad_norm"]
)
def test_a_huge_setting_works_or_gets_a_message(tmp_path, key):
    done = cli("run", "kuhn_poker", *TINY, f"train.{key}=1e300", "--out", tmp_path)
    assert done.status == (0 if key == "max_grad_norm" else 2)


@pytest.mark.parametrize("given", [{"deals": 0}, {"deals": 1}, {"deals": 2.5}, {"steps": 0}])
def test_a_measurement_of_nothing_is_refused(given):
    with pytest.raises(InputError, match="is a whole number from"):
        measure_exploitability("bauernfangen", "random", **given)


ODD_NAMES = [
    "Jürgen's run (2) [final] 100% #1 {a} $HOME",
    "ppo:lr=0.1,seed=2",
    "2026-01-01T12:30:00",
    "10.15\u202fAM\u00a0模型",
    os.fsdecode(b"J\xfcrgen"),
]


@pytest.mark.parametrize("name", ODD_NAMES, ids=range(len(ODD_NAMES)))
@pytest.mark.slow
def test_odd_paths_work_everywhere(tmp_path, monkeypatch, name):
    monkeypatch.chdir(tmp_path)
    model, duel = f"runs/{name}", f"{name}/duel"
    for command in (
        ["run", "kuhn_poker", *TINY, "--out", model],
        ["resume", model, "train.steps=20"],
        [
            "arena",
            "kuhn_poker",
            model,
            f"{model}:epsilon=0.5",
            "--deals",
            2,
            "--records",
            "--out",
            duel,
        ],
        ["report", duel],
        ["compare", f"{model}*", "--against", "random", "--deals", 2, "--out", f"{name}.tex"],
        ["export", duel, "--out", f"{name}.npz"],
    ):
        done = cli(*command)
        assert done.status == 0, done.err
    assert resume(duel, overrides=["arena.deals=3"])["deals"] == 3


def test_a_tilde_is_the_home_folder(tmp_path, monkeypatch):
    monkeypatch.setenv("FOLKZOO_CACHE_DIR", str(cache_folder()))
    monkeypatch.setenv("HOME", str(tmp_path))
    monkeypatch.chdir(tmp_path)
    cli("arena", "kuhn_poker", "random", "random", "--deals", 2, "--records", "--out=~/x")
    cli("report", "~/x", "--out=~/x.html")
    cli("export", "~/x", "--out=~/x.npz")
    assert sorted(os.listdir()) == ["x", "x.html", "x.npz"] and next(read_records("~/x"))  # noqa: PTH208


def test_a_console_in_windows_1252_gets_every_table(monkeypatch):
    console = io.TextIOWrapper(io.BytesIO(), "cp1252")
    monkeypatch.setattr(sys, "stdout", console)
    monkeypatch.setattr(sys, "argv", ["folkzoo", "list"])
    with pytest.raises(SystemExit, match="0"):
        main()
    console.flush()
    assert b"studies/league" in console.buffer.getvalue()


@pytest.mark.parametrize("encoding", ["cp1252", "utf-8-sig", "utf-16"])
def test_a_record_keeps_its_names_in_any_encoding(tmp_path, encoding):
    header, line = (ROOT / "tests/fixtures/v1/senet.jsonl").read_text().splitlines()[:2]
    line = json.dumps(json.loads(line) | {"agents": ["Jürgen…", "Zoë"]}, ensure_ascii=False)
    (tmp_path / "games.jsonl").write_text(f"{header}\n{line}\n", encoding)
    assert next(read_records(tmp_path)).agents == ["Jürgen…", "Zoë"]


def test_escapes_in_a_name_never_reach_the_terminal(tmp_path, monkeypatch):
    monkeypatch.setattr("builtins.input", lambda prompt: "quit")
    model = tmp_path / "\x1b[2J"
    for command in (
        ["run", "kuhn_poker", *TINY, "--out", model],
        ["arena", "kuhn_poker", model, "random", "--deals", 2],
        ["arena", "senet", model, "random"],
        ["play", "kuhn_poker", "--against", model, "--out", model / "games.jsonl"],
        ["replay", model],
        ["report", model],
    ):
        done = cli(*command)
        assert "\x1b" not in done.out + done.err and "x1b[2J" in done.out + done.err
