"""A user's network, algorithm, encoder and shaping, in runs, sweeps, workers and the arena."""

import gc
import json
import shutil
import subprocess
import time
import weakref
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from folkzoo.agents import make_agent
from folkzoo.agents.learning import Trainer
from folkzoo.agents.networks.inputs import sample_view
from folkzoo.envs import make_game
from folkzoo.errors import InputError
from folkzoo.experiments import load_config, play_arena, resume, run
from folkzoo.loader import Loader
from folkzoo.specs import Spec
from folkzoo.user_code import read_sources
from tests.experiments import parts_for_tests as parts
from tests.experiments.test_resume import story
from tests.support import FOLKZOO, cli

EVALUATION = {"opponents": ["random"], "deals": 50, "curve_deals": 10, "snapshot_deals": 4}
BY_SPEC = {
    "network": "mine.py:Net:width=8",
    "algorithm": "mine.py:Calm:calm=0.02",
    "encoder": "mine.py:encode",
    "shaping": "mine.py:shape",
}


def config(game="kuhn_poker", **train):
    train = {"steps": 4000, "games": 200, "checkpoint_seconds": 0, **train}
    return {"game": game, "train": train, "evaluation": EVALUATION, "compute": {"threads": 1}}


@pytest.fixture(autouse=True)
def mine(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return Path(shutil.copy(parts.__file__, "mine.py"))


def stopping_at(wanted):
    def report(share, note):
        if share > wanted:
            raise KeyboardInterrupt

    return report


@pytest.mark.slow
def test_own_parts_resume_bit_for_bit_and_workers_change_nothing():
    own = config(**BY_SPEC, opponents={"pool": 1})
    run(own, "whole")
    with pytest.raises(KeyboardInterrupt):
        run(own, "stopped", stopping_at(0.5))
    resume("stopped", overrides=["compute.workers=2"])
    assert story(Path("stopped")) == story(Path("whole"))
    *metrics, last, _ = story(Path("whole"))[1]
    assert last["batches"] == 2 * len(metrics) + 1.5 and last["penalty"] > 0 < last["shaping"]


def test_a_run_records_the_settings_and_the_digest_of_its_parts():
    run(config(**BY_SPEC), "run")
    about = json.loads(Path("run/run.json").read_text())
    assert about["config"]["train"]["shaping"] == "mine.py:shape:bonus=0.1"
    assert about["config"]["train"]["algorithm"] == "mine.py:Calm:calm=0.02"
    assert set(about["code"]) == {"mine.py:Net", "mine.py:Calm", "mine.py:encode", "mine.py:shape"}


def test_edited_code_is_resumed_only_on_request(mine):
    with pytest.raises(KeyboardInterrupt):
        run(config(**BY_SPEC), "run", stopping_at(0.3))
    with pytest.raises(KeyboardInterrupt):
        resume("run", stopping_at(0.6))
    mine.write_text(mine.read_text().replace("batch.scores.square()", "batch.scores.abs()"))
    done = cli("resume", "run")
    assert done.status == 2 and "mine.py:Calm has changed" in done.err
    assert cli("resume", "run", "--changed-code").status == 0
    (change,) = json.loads(Path("run/run.json").read_text())["history"]
    assert "mine.py:Calm" in change["changed_code"]


@pytest.mark.slow
def test_a_model_that_needs_code_imports_it_only_with_trust(mine):
    mine.write_text(mine.read_text() + "\nopen('imported', 'w').close()\n")
    run(config("senet", network="mine.py:Net", encoder="mine.py:encode", games=20), "run")
    Path("imported").unlink()
    refused = cli("arena", "senet", "run", "champion", "--deals", 5)
    assert refused.status == 2 and "trust=true" in refused.err
    assert cli("report", "run").status == 0
    assert not Path("imported").exists()
    assert (
        cli(
            "arena", "senet", "run:trust=true", "champion", "--deals", 5, "--out", "a", "--records"
        ).status
        == 0
    )
    Path("imported").unlink()
    assert subprocess.run([*FOLKZOO, "replay", "a", "--out", "a.html"]).returncode == 0
    assert not Path("imported").exists()


def test_a_model_with_only_an_own_algorithm_or_shaping_needs_no_trust():
    run(config(algorithm="mine.py:Calm", shaping="mine.py:shape"), "run")
    assert play_arena("kuhn_poker", ["run", "pimc:network=run,worlds=2"], deals=5)["complete"]


def test_shaping_changes_what_is_learnt_and_not_what_is_reported():
    results = run(config(shaping="mine.py:shape:bonus=50", steps=20_000), "run")
    assert abs(results["evaluation"][0]["mean"]) <= 2
    assert all(abs(line["reward"]) <= 2 for line in story(Path("run"))[1][:-1])
    agent = make_agent("run", "kuhn_poker")
    assert (agent.act(sample_view(agent.game)) == 1).all()


@pytest.mark.slow
@pytest.mark.parametrize(
    "train",
    [
        {"network": parts.Net},
        {"algorithm": parts.Reinforce, "epochs": 1},
        {"algorithm": "dmc", "network": parts.Net, "encoder": parts.encode, "epsilon": 0.2},
    ],
)
def test_own_parts_learn(train):
    game = "bauernfangen:deals_per_leg=1"
    trainer = Trainer(game, {"steps": 60_000, "games": 128, "minibatch": 512, **train})
    before = trainer.agent()
    trainer.train()
    results = play_arena(game, [trainer.agent(), before], deals=300)
    assert results["differences"][0]["ci95"][0] > 0


def test_an_own_network_values_afterstates_as_the_compiled_mlp_does():
    def observation(view):
        return view.observation

    trainer = Trainer("senet:pieces=2", {"algorithm": "td", "steps": 3000, "games": 30})
    trainer.train()
    compiled = trainer.agent()
    with_torch = type(compiled)(
        trainer.game, replace(compiled.model, encoder=Loader().load(Spec.of(observation)))
    )
    view = sample_view(trainer.game)
    np.testing.assert_allclose(with_torch.values(view), compiled.values(view), atol=1e-5)


@pytest.mark.slow
def test_local_classes_and_built_objects_sweep_on_workers_and_extend():
    class Wide(parts.Net):
        def __init__(self, game, inputs):
            super().__init__(game, inputs, 24)

    game = make_game("kuhn_poker")
    built = parts.Net(game, game.observation_size, 5)
    study = config(
        game, algorithm=parts.Calm, shaping=lambda experience: experience.rewards, steps=600
    )
    study["sweep"] = {"seeds": [0], "grid": {"train.network": ["mlp", Wide, built]}}
    here = run(study | {"sweep": study["sweep"] | {"seeds": [0, 1]}}, "here")
    run(study | {"compute": {"workers": 2}}, "there")
    again = {
        "sweep.grid.train.network": ["mlp", Wide, built],
        "train.shaping": study["train"]["shaping"],
    }
    assert resume("there", overrides={"sweep.seeds": [0, 1]} | again) == here
    assert [group["name"].rpartition(".")[2] for group in here["groups"]][:2] == [
        "network=mlp",
        "Wide",
    ]
    folders = [f"there/{group['runs'][0]}" for group in here["groups"]]
    models = [
        folders[0],
        {"name": folders[1], "network": Wide},
        make_agent(folders[2], game, network=built),
    ]
    alone, shared = (play_arena(game, models, deals=600, workers=count) for count in (1, 2))
    assert alone["agents"] == shared["agents"]


def test_an_object_is_passed_again_and_must_compute_what_it_did():
    game = make_game("kuhn_poker")
    run(config(network=parts.Net(game, game.observation_size, 5), steps=600), "run")
    with pytest.raises(InputError, match=r"train\.network of run held an object"):
        resume("run", overrides={"train.steps": 1200}, changed_code=True)
    same, other = (parts.Net(game, game.observation_size, 5) for _ in range(2))
    other.body[2] = torch.nn.ReLU()
    with pytest.raises(InputError, match=r"train\.network has changed"):
        resume("run", overrides={"train.steps": 1200, "train.network": other})
    assert resume("run", overrides={"train.steps": 1200, "train.network": same})["steps"] >= 1200


def test_nothing_holds_on_to_an_object_after_its_run():
    game = make_game("kuhn_poker")
    network, shaping = parts.Net(game, game.observation_size), lambda experience: experience.rewards
    run(config(network=network, shaping=shaping, steps=1), "run")
    Trainer(game, {"network": network}).update()
    left = [weakref.ref(network), weakref.ref(shaping)]
    del network, shaping
    gc.collect()
    assert [each() for each in left] == [None, None]


def test_a_closure_resumes_unless_it_keeps_state():
    def bonus(fading):
        sizes = [1.0]

        def shape(experience):
            sizes[0] *= fading
            return experience.rewards[:, 0] + sizes[0] * experience.actions

        return shape

    for name, fading in (("steady", 1), ("fading", 0.5)):
        with pytest.raises(KeyboardInterrupt):
            run(config(shaping=bonus(fading), steps=1000), name, stopping_at(0.5))
    assert resume("steady", overrides={"train.shaping": bonus(1)})["steps"] >= 1000
    again = {"train.shaping": bonus(0.5)}
    with pytest.raises(
        InputError, match=r"shape is a closure that keeps state.*write it as a class"
    ):
        resume("fading", overrides=again)
    assert resume("fading", overrides=again, changed_code=True)["steps"] >= 1000


def test_a_setting_of_a_part_can_be_overridden_and_swept():
    loaded = load_config(
        config(**BY_SPEC), ["train.network.width=4", "sweep.grid.train.algorithm.calm=[1, 2]"]
    )
    trains = [runs[0].train for _, runs in loaded.sweep_points()]
    assert [train.algorithm.text for train in trains] == [
        "mine.py:Calm:calm=1.0",
        "mine.py:Calm:calm=2.0",
    ]
    assert trains[0].network.text == "mine.py:Net:width=4"


class OneOutput(parts.Net):
    def forward(self, x):
        return super().forward(x)[0]


class Unsaved(parts.Net):
    def __init__(self, game, inputs):
        super().__init__(game, inputs)
        self.shift = torch.randn(inputs)

    def forward(self, x):
        return super().forward(x + self.shift)


class Mixing(parts.Net):
    def forward(self, x):
        return super().forward(x + 0.01 * x.mean(0))


class MixingInHalfPrecision(Mixing):
    def forward(self, x):
        with torch.autocast("cpu", torch.bfloat16):
            return super().forward(x)


class ByPlace(parts.Net):
    def forward(self, x):
        return super().forward(x + 0.001 * torch.arange(len(x))[:, None])


@pytest.mark.parametrize(
    ("train", "message"),
    [
        ({"network": "mine.py:Net:widht=3"}, "did you mean 'width'"),
        ({"network": "mine.py:Nett"}, "did you mean 'Net'"),
        ({"network": "mine.py:Net:width=-1"}, r"mine\.py, line \d+"),
        ({"network": "yours.py:Net"}, "there is no such file"),
        ({"network": "resnet"}, "unknown network 'resnet'"),
        ({"network": OneOutput}, r"must return \[rows, actions\] and \[rows, seats\]"),
        ({"network": Unsaved}, "register_buffer"),
        ({"network": Mixing}, "each row depend on itself alone"),
        ({"network": MixingInHalfPrecision}, "each row depend on itself alone"),
        ({"network": ByPlace}, "each row depend on itself alone"),
        ({"algorithm": "mine.py:Calm:calm=much"}, "calm: should be a number"),
        ({"algorithm": "mine.py:Calm:clam=1"}, "did you mean 'calm'"),
        ({"algorithm": "mine.py:Net"}, "must be a subclass of Algorithm"),
        ({"encoder": lambda view: view.player}, r"must return \[rows, inputs\]"),
        ({"encoder": lambda view: view.observation * np.nan}, "NaN"),
    ],
)
def test_a_bad_part_is_refused_before_a_folder_is_made(train, message):
    with pytest.raises(InputError, match=message):
        run(config(**train), "run")
    assert not Path("run").exists()


def test_a_stopped_run_with_own_parts_resumes_bit_for_bit():
    own = config(**BY_SPEC, steps=1000)
    run(own, "whole")
    with pytest.raises(KeyboardInterrupt):
        run(own, "stopped", stopping_at(0.5))
    resume("stopped")
    assert story(Path("stopped")) == story(Path("whole"))


def test_threads_read_a_files_imports_at_once_while_finalisers_run(tmp_path):
    (tmp_path / "mine.py").write_text("import helper\n" + "x = [[1, [2]], 3]\n" * 200)
    (tmp_path / "helper.py").write_text("")

    def read(depth):
        return read(depth - 1) if depth else len(read_sources(tmp_path / "mine.py"))

    gc.callbacks.append(lambda *_: time.sleep(0.0002))  # lets another thread in, half way through
    try:
        with ThreadPoolExecutor(4) as pool:
            assert list(pool.map(read, range(8))) == [2] * 8
    finally:
        gc.callbacks.pop()
