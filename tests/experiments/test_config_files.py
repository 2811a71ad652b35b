"""Configs as people save them."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from folkzoo.agents.learning import Trainer
from folkzoo.errors import InputError
from folkzoo.experiments import load_config, resume, run
from folkzoo.experiments.config.yaml_text import dump_yaml, parse_yaml
from folkzoo.specs import Spec, write_spec

CLEAN = """\
# Größe
game:
  name: senet
  options:
    ruleset: kendall
train:
  steps: 1000000
  learning_rate: 0.0001
"""


def load(tmp_path, content):
    path = tmp_path / "mein Versuch é.yaml"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return load_config(path)


@pytest.mark.parametrize(
    "content",
    [
        *(("\ufeff" + CLEAN).encode(name) for name in ("utf-8", "utf-16-le", "utf-16-be")),
        CLEAN.encode("cp1252"),
        CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("  ", "\u00a0\u00a0"),
        CLEAN.replace("0.0001", "1e-4"),
        CLEAN.replace("0.0001", "'1E-4'"),
        CLEAN.replace("1000000", "1_000_000"),
        CLEAN.replace("1000000", "1e6"),
        CLEAN.upper().replace("LEARNING_RATE", "Learning-Rate"),
        "game: senet:ruleset=kendall\ntrain: {steps: 1e6, learning_rate: 1e-4}",
    ],
)
def test_a_saved_variant_means_the_same(tmp_path, content):
    config = load(tmp_path, content)
    assert config == load(tmp_path, CLEAN)
    assert (config.train.steps, config.train.learning_rate) == (1_000_000, 1e-4)


LAUGHS = "a0: &a0 [x, x, x, x]\n" + "".join(
    f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)
)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (CLEAN + "  steps: 5\n", 'line 9: duplicate key "steps"'),
        (CLEAN + "  Steps: 5\n", "line 9: train.Steps: this key is given twice"),
        (CLEAN.replace("learning_rate", "lerning_rate"), "line 8: .*did you mean 'learning_rate'"),
        (CLEAN.replace("ruleset", "rulset"), "line 5: .*did you mean 'ruleset'"),
        (CLEAN.replace("senet", "sennet"), "line 3: .*did you mean 'senet'"),
        (CLEAN.replace("kendall", "kendal"), "line 5: .*did you mean 'kendall'"),
        (CLEAN.replace("  steps", "\tsteps"), "line 7: .*tab"),
        (CLEAN.replace("0.0001", "0,0001"), "line 8: .*comma"),
        (CLEAN.replace("1000000", "1,000,000"), "line 7: .*comma"),
        (CLEAN.replace("1000000", "100.000"), "line 7: .*100.000 could be"),
        (CLEAN.replace("1000000", "true"), "line 7: .*expected a number"),
        (CLEAN + "version: 4\n", "line 9: .*versions up to 3"),
        (CLEAN + "x: !!python/object/apply:os.getpid []\n", "line 9: not valid YAML"),
        ("", "line 1: the file is empty"),
        ("# nothing\n", "the file is empty"),
        ("- game\n", "key: value"),
        (CLEAN + "arena: {agents: [random, random]}", "line 9: .*not both"),
        (b"\x89PNG\r\n\x1a\n\0\0", "not a text file"),
        pytest.param("#" * 300_000, "larger than the limit", id="size"),
        pytest.param("a: " + "[" * 5000, "nested deeper", id="nesting"),
        pytest.param(LAUGHS, "counting aliases", id="aliases"),
        ("a: &a [*a]", "counting aliases"),
        pytest.param(
            CLEAN
            + f"sweep: {{seeds: {list(range(200))}, grid: {{train.epochs: {list(range(1, 99))}}}}}",
            "line 9: .*over the limit of 10,000",
            id="sweep",
        ),
        (CLEAN + "sweep: {grid: {train.entrpy: [1]}}", "line 9: .*did you mean 'entropy'"),
    ],
)
def test_a_bad_file_gets_its_line_and_cause(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        load(tmp_path, content)


def test_a_game_alone_trains_with_the_defaults(tmp_path):
    assert load(tmp_path, "game: senet\ncompute:\n") == load(tmp_path, "game: senet\ntrain: {}")


def test_old_names_are_read_only_in_a_config_of_version_1(tmp_path):
    old = CLEAN + "  trace: 0.5\n  opponents: {pool: 1, weighting: hardest}\n"
    with pytest.raises(InputError, match=r"line 9: .*unknown key 'trace'"):
        load(tmp_path, old)
    config = load(tmp_path, old + "version: 1\nsweep: {grid: {train.value_weight: [0, 1]}}")
    assert (config.train.gae_lambda, config.train.opponents.weighting) == (0.5, "pfsp")
    assert [runs[0].train.value_coef for _, runs in config.sweep_points()] == [0, 1]
    with pytest.raises(InputError, match="twice, under two names"):
        load(tmp_path, CLEAN + "sweep: {grid: {train.gae_lambda: [0], train.gae-lambda: [1]}}")


@given(st.lists(st.text("ab /:#'\"-~é", max_size=300), min_size=1, max_size=3))
def test_any_path_in_a_config_is_read_back(paths):
    data = {"baselines": dict.fromkeys(paths, 1), "opponents": paths}
    assert parse_yaml(dump_yaml(data), "config") == data


@pytest.mark.parametrize("is_folded", [False, True])
def test_a_run_with_a_long_path_in_its_config_resumes(tmp_path, monkeypatch, is_folded):
    monkeypatch.chdir(tmp_path)
    rival = "Library/Mobile Documents/com~apple~CloudDocs/Master Thesis/runs of last week/model"
    Trainer("kuhn_poker").save(rival)
    train = {"steps": 1, "opponents": {"baselines": {rival: 1}}}
    run({"game": "kuhn_poker", "train": train, "evaluation": {"opponents": []}}, "run")
    if is_folded:  # as version 1 stored it
        about = json.loads((tmp_path / "run/run.json").read_text()) | {"version": 1}
        (tmp_path / "run/run.json").write_text(json.dumps(about))
        (tmp_path / "run/config.yaml").write_text(dump_yaml(about["config"], width=80))
    assert resume("run", overrides=["train.steps=1000"])["steps"] >= 1000


@pytest.mark.parametrize("name", ["λ0.9", "测试", "lr×2", "한국", "Größe"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_name_in_any_script_is_read_as_it_was_written(tmp_path, name, encoding):
    content = f"game: kuhn_poker\ntrain:\n  init: runs/{name}\n".encode(encoding)
    assert load(tmp_path, content).train.init.text == f"runs/{name}"


def test_utf_16_without_its_mark_is_refused_in_words(tmp_path):
    with pytest.raises(InputError, match="save it as UTF-8"):
        load(tmp_path, CLEAN.encode("utf-16-le"))


@pytest.mark.parametrize("value", ["{[64, 64]: 1}", "{[64, 64]}", "{{a: 1}: 2}"])
def test_a_list_in_place_of_a_key_is_refused_with_its_line(tmp_path, value):
    with pytest.raises(InputError, match=r"line 2: .*where a key should"):
        load(tmp_path, f"game: kuhn_poker\ntrain: {value}")
    with pytest.raises(InputError, match="a key is a name"):
        load_config({"game": "kuhn_poker", "train": {(64, 64): 1}})


@given(st.text(alphabet='a"\\,=[]{}():/ ', max_size=12), st.integers())
def test_a_specs_text_gives_back_its_settings(text, number):
    settings = {"network": text, "worlds": number, "inner": write_spec("x", {"path": text})}
    assert Spec.of(write_spec("pimc", settings)).settings == settings


@pytest.mark.parametrize(
    ("typed", "meant"), [('runs/13"-laptop', 'runs/13"-laptop'), (r'"C:\my,runs"', r"C:\my,runs")]
)
def test_a_quote_as_people_type_it_takes_no_other_setting_with_it(typed, meant):
    assert Spec.of(f"pimc:network={typed},worlds=3").settings == {"network": meant, "worlds": 3}
