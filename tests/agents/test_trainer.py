"""The trainer does with a user's parts what they say, or refuses them."""

import random
import resource
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch
from torch import nn

from folkzoo.agents import Agent, make_agent
from folkzoo.agents.learning import (
    DMC,
    MMD,
    PPO,
    PPOConfig,
    Trainer,
    TrainSettings,
    masked_log_softmax,
)
from folkzoo.agents.networks.inputs import sample_view
from folkzoo.agents.networks.threads import torch_threads
from folkzoo.errors import InputError
from folkzoo.experiments import load_config
from folkzoo.experiments.compute.ray_workers import gpus_for
from folkzoo.experiments.runs.runner import check
from folkzoo.loader import Loader
from tests.support import ROOT, run_python


class Net(nn.Module):
    def __init__(self, game, inputs, layer="none", autocast=False):
        super().__init__()
        middle = {"none": nn.Identity(), "dropout": nn.Dropout(0.3), "norm": nn.BatchNorm1d(16)}
        self.body = nn.Sequential(nn.Linear(inputs, 16), middle[layer], nn.Tanh())
        self.head, self.autocast = nn.Linear(16, game.num_actions + game.players), autocast

    def forward(self, x):
        with torch.autocast("cpu", torch.bfloat16, enabled=self.autocast):
            return self.head(self.body(x)).tensor_split([-2], dim=1)


def trainer(seed=0, **settings):
    return Trainer("kuhn_poker", {"steps": 300, "games": 32, **settings}, seed)


def weights(**settings):
    (trained := trainer(**settings)).train()
    return b"".join(array.tobytes() for array in trained.model().tensors.values())


def rates(**settings):
    return [line["learning_rate"] for line in trainer(learning_rate=0.01, **settings).train()]


@pytest.mark.parametrize(
    ("schedule", "factor"),
    [
        ("linear", lambda x: 1 - x),
        ("cosine", lambda x: np.cos(np.pi * x / 2) ** 2),
        ("constant", np.ones_like),
    ],
)
def test_the_learning_rate_follows_the_schedule(schedule, factor):
    lines = trainer(learning_rate=0.01, schedule=schedule).train()
    progress = np.array([0, *(line["steps"] for line in lines[:-1])]) / 300
    assert [line["learning_rate"] for line in lines] == pytest.approx(0.01 * factor(progress))


class Stepped(PPO):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.scheduler = torch.optim.lr_scheduler.StepLR(self.optimiser, 2, gamma=0.5)

    def update(self, experience):
        super().update(experience)
        self.scheduler.step()


class Halving(PPO):
    def update(self, experience):
        super().update(experience)
        self.optimiser.param_groups[0]["lr"] /= 2


def test_an_algorithms_own_rates_are_used_and_logged():
    assert rates(algorithm=Stepped)[:4] == [0.01, 0.01, 0.005, 0.005]
    assert rates(algorithm=Halving)[:3] == [0.01, 0.005, 0.0025]
    with pytest.raises(InputError, match="a scheduler of its own"):
        trainer(algorithm=Stepped, schedule="cosine")


@pytest.mark.parametrize("layer", ["dropout", "norm"])
def test_ppos_ratio_is_one_before_a_weight_has_moved(layer):
    network = {"name": Net, "layer": layer}
    lines = trainer(network=network, epochs=1, learning_rate=0.05).train()
    assert max(line["approx_kl"] for line in lines) < 1e-9
    assert (
        max(line["approx_kl"] for line in trainer(network=network, learning_rate=0.05).train())
        > 1e-4
    )
    assert weights(network=network) != weights(network=Net)


class DropsValues(Net):
    def forward(self, x):
        scores, values = super().forward(x)
        return scores, nn.functional.dropout(values)


class MixesRows(Net):
    def forward(self, x):
        return super().forward(x - x.mean(0))


class CountsPlainly(Net):
    passes = 0

    def forward(self, x):
        self.passes += self.training
        return super().forward(x + (self.passes > 6))


@pytest.mark.parametrize("network", [DropsValues, MixesRows, CountsPlainly])
def test_a_model_that_would_differ_from_its_network_is_never_saved(network, tmp_path):
    with pytest.raises(InputError, match="gives other scores or values"):
        (trained := trainer(network=network)).train()
        trained.save(tmp_path / "model.safetensors")
    assert not list(tmp_path.iterdir())


def test_a_network_cannot_spoil_its_inputs():
    class InPlace(Net):
        def forward(self, x):
            return super().forward(x.mul_(3))

    class Copying(Net):
        def forward(self, x):
            return super().forward(x * 3)

    assert weights(network=InPlace) == weights(network=Copying)


@pytest.mark.parametrize("algorithm", ["ppo", "dmc", "branching"])
def test_a_frozen_layer_stays_as_it_is(algorithm):
    class Frozen(Net):
        def __init__(self, game, inputs):
            super().__init__(game, inputs, "norm")
            self.body.requires_grad_(False)

    before = (trained := trainer(network=Frozen, algorithm=algorithm)).model().tensors
    trained.train()
    changed = {k for k, v in trained.model().tensors.items() if not np.array_equal(v, before[k])}
    assert changed == {"head.weight", "head.bias"}


def noisy(experience):
    noise = np.random.rand(len(experience)) + torch.rand(len(experience)).numpy()
    return experience.rewards[:, 0] + noise * random.random()


class Counting:
    calls = 0

    def __call__(self, experience):
        self.calls += 1
        return experience.rewards[:, 0] + experience.actions / self.calls


@pytest.mark.parametrize("shaping", [noisy, Counting()])
def test_one_seed_gives_one_result_also_in_several_threads(shaping):
    def trained(seed):
        return weights(seed=seed, shaping=shaping, network={"name": Net, "layer": "dropout"})

    before, alone = np.random.get_state()[1].copy(), [trained(0), trained(1)]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(trained, [0, 1, 0, 1])) == alone * 2
    assert alone[0] != alone[1] and (np.random.get_state()[1] == before).all()


class Compiled(DMC):
    def new_network(self):
        return torch.compile(super().new_network(), backend="eager")


@pytest.mark.parametrize(
    "settings",
    [
        {"network": {"name": Net, "autocast": True}},
        pytest.param({"algorithm": Compiled}, marks=pytest.mark.slow),
        pytest.param({"algorithm": Compiled, "network": Net}, marks=pytest.mark.slow),
    ],
)
def test_a_network_that_is_sped_up_saves_a_model_that_plays_like_it(settings, tmp_path):
    (trained := trainer(**settings)).train()
    trained.save(tmp_path / "model.safetensors")
    view, algorithm = sample_view(trained.game), trained.algorithm
    scores = make_agent(f"{tmp_path}:trust=true", "kuhn_poker").outputs(view)[0]
    own = algorithm.predict(algorithm.network, algorithm.inputs(view))[0]
    np.testing.assert_allclose(scores, own, atol=0.01)


def test_a_subclass_inherits_its_keys_and_can_change_their_defaults():
    class BoldConfig(PPOConfig):
        entropy: float = 0.2
        boldness: float = 1.0

    class Bold(PPO):
        config_class = BoldConfig

    config = trainer(algorithm=Bold, boldness=2, clip=0.1).algorithm.config
    assert (config.entropy, config.boldness, config.clip) == (0.2, 2, 0.1)
    assert TrainSettings(entropy=0.1).entropy == 0.1
    with pytest.raises(InputError, match=r"entropy: .* a key of ppo"):
        trainer(algorithm=Compiled, entropy=0.1)


def test_the_first_model_must_be_of_the_algorithms_kind(tmp_path):
    trainer(algorithm="dmc").save(tmp_path / "model.safetensors")
    with pytest.raises(InputError, match="holds action values, and ppo learns a policy"):
        trainer(init=tmp_path).update()
    assert trainer(init=tmp_path, algorithm="imitate", teacher="random").update()["updates"] == 1


@pytest.mark.skipif(torch.cuda.is_available(), reason="needs a machine without CUDA")
def test_a_gpu_is_used_only_if_it_is_asked_for_and_works():
    assert (
        trainer().algorithm.device == trainer(device="auto").algorithm.device == torch.device("cpu")
    )
    with pytest.raises(InputError, match="torch cannot use"):
        trainer(device="cuda")


def test_a_ray_task_asks_for_a_gpu_if_it_wants_one():
    assert [gpus_for(device, {"GPU": 2}) for device in ("cpu", "auto", "cuda")] == [0, 1, 1]
    assert gpus_for("auto", {}) == 0
    with pytest.raises(InputError, match="has no GPU"):
        gpus_for("cuda", {"CPU": 8})


@pytest.mark.slow
def test_with_one_thread_a_users_network_never_wakes_another():
    code = """
import torch
from folkzoo.agents.learning import Trainer
torch.set_num_threads(2)
class Wide(torch.nn.Linear):
    def __init__(self, game, inputs):
        super().__init__(inputs, game.num_actions + game.players)
    def forward(self, x):
        seen.add(torch.get_num_threads())
        return super().forward(x).tensor_split([-4], dim=1)
seen = set()
trainer = Trainer("bauernfangen", {"network": Wide, "steps": 20_000}, threads=1)
trainer.train()
print(seen, torch.get_num_threads())
"""
    assert run_python(code, cwd=ROOT).stdout == "{1} 2\n"


@pytest.mark.parametrize(("hidden", "wanted"), [([64, 64], 1), ([1024, 512], 2)])
def test_only_a_large_network_gets_a_second_thread_of_torch(hidden, wanted):
    seen = set()

    class Watching(PPO):
        def loss(self, batch):
            seen.add(torch.get_num_threads())
            return super().loss(batch)

    before = torch.get_num_threads()
    Trainer("kuhn_poker", {"algorithm": Watching, "hidden": hidden}, threads=2).update()
    assert seen == {wanted} and torch.get_num_threads() == before


@pytest.mark.skipif(sys.platform != "linux", reason="it is GNU OpenMP whose threads spin")
def test_several_threads_of_torch_sleep_while_they_wait():
    def sleeps():
        return resource.getrusage(resource.RUSAGE_SELF).ru_nvcsw

    numbers = torch.ones(2**17)
    with torch_threads(2):
        before = sleeps()
        for _ in range(200):
            numbers.add_(1)
            sum(range(10_000))  # far shorter than a thread would spin
        assert sleeps() - before > 100


@pytest.mark.parametrize("name", ["values", "scores", "log_policy"])
def test_a_column_that_the_networks_output_would_hide_is_refused(name):
    class Mine(PPO):
        def prepare(self, experience):
            data = super().prepare(experience)
            return data | {name: data["returns"]}

    with pytest.raises(InputError, match=f"cannot be called '{name}'"):
        Trainer("kuhn_poker", {"algorithm": Mine, "games": 4}).update()


def test_an_actors_own_scores_and_values_are_not_taken_for_the_networks():
    class Noting(Agent):
        def act(self, view):
            return np.zeros(len(view), np.int64)

        def act_with_extras(self, view):
            notes = np.tile(np.float32([9, 0]), (len(view), 1))
            return self.act(view), {"scores": notes, "values": notes}

    class Mine(PPO):
        def actor(self):
            return Noting(self.game)

    metrics = Trainer("kuhn_poker", {"algorithm": Mine, "games": 4, "epochs": 1}).update()
    assert metrics["approx_kl"] == pytest.approx(0, abs=1e-6)


def test_ray_refuses_a_numbered_gpu_before_it_starts():
    config = {"game": "kuhn_poker", "train": {"device": "cuda:1"}, "sweep": {"seeds": [0, 1]}}
    with pytest.raises(InputError, match="Ray chooses each task's GPU"):
        check(load_config(config | {"compute": {"backend": "ray"}}), Loader())


@pytest.mark.parametrize("game", ["kuhn_poker", "grasobern"])
@pytest.mark.parametrize(("name", "kind"), [("ppo", PPO), ("mmd", MMD)])
def test_an_empty_subclass_trains_to_the_same_weights_with_no_more_work(
    game, name, kind, monkeypatch
):
    class Mine(kind):
        pass

    monkeypatch.setattr(PPO, "predict", None)  # the actor has reported the network's outputs
    weights = []
    for algorithm in (name, Mine):
        trainer = Trainer(game, {"algorithm": algorithm, "games": 16, "hidden": [8]})
        trainer.update(), trainer.update()
        weights.append(trainer.model().tensors)
    np.testing.assert_equal(*weights)


def test_a_subclass_that_prepares_again_after_a_step_gets_the_present_policy():
    class Again(PPO):
        def update(self, experience):
            super().update(experience)
            data = self.prepare(experience)
            scores = self.predict(self.network, data["inputs"])[0]
            self.log(gap=(masked_log_softmax(scores, data["masks"]) - data["old_log_policy"]).abs())

    assert Trainer("kuhn_poker", {"algorithm": Again}).update()["gap"] == 0
