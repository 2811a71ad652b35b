"""Whatever an algorithm or a shaping keeps is restored from a checkpoint, or refused at once."""

import random
import threading
from collections import Counter, defaultdict, deque, namedtuple
from dataclasses import dataclass
from enum import Enum

import numpy as np
import pytest
import torch
from torch import nn

from folkzoo.agents.learning import DMC, Trainer
from folkzoo.agents.learning.checkpoint import FORMAT_VERSION, Checkpoint
from folkzoo.errors import InputError
from folkzoo.formats import load_tensors

Step = namedtuple("Step", "observation action result")


@dataclass
class Total:
    value: float = 0.0


class RunningMean:
    def __init__(self):
        self.total, self.count = Total(), 0

    def __call__(self, value):
        self.total.value, self.count = self.total.value + value, self.count + 1
        return self.total.value / self.count


def running_sum():
    total = 0.0

    def add(value):
        nonlocal total
        total += value
        return total

    return add


def steps_of(experience):
    return map(Step, experience.view.observation, experience.actions, experience.returns()[:, 0])


def replay(buffer, experience):
    buffer.extend(steps_of(experience))
    return sum(step.result * step.observation.sum() + step.action for step in buffer)


def count(counts, experience):
    counts.update(row.tobytes() for row in experience.view.observation)
    return max(counts.values()) + counts[b"never seen"]


def keep_states(kept, experience):
    kept.append(experience.states)
    return sum(states["moves"].sum() + states[0].player for states in kept)


def keep_tensors(kept, experience):
    kept.extend(torch.full((1 + row % 3,), row / 7).bfloat16() for row in range(len(experience)))
    return sum(each.sum().item() * len(each) for each in kept)


class Buffer(deque):
    def __init__(self):
        super().__init__(maxlen=100)
        self.added = 0

    def add(self, experience):
        self.added += len(experience)
        self.extend(step._asdict() for step in steps_of(experience))
        return self.added + sum(step["result"] for step in self)


@dataclass
class Tally:
    size: int = 2

    def __post_init__(self):
        self.counts = np.zeros(self.size)
        self.same = [self.counts]

    def add(self, experience):
        self.counts += len(experience)
        return self.same[0].sum()


class Phase(Enum):
    EARLY, LATE = range(2)


def move_on(phases, experience):
    is_early, phases[0] = phases[0] is Phase.EARLY, Phase.LATE
    return is_early


def count_by_action(counts, experience):
    for action, seat in zip(experience.actions.tolist(), experience.seats.tolist()):
        counts[action][seat] += 1
    return counts[0][len(experience)] + counts[1][0]


def frozen_layer():
    layer = nn.Linear(1, 1).requires_grad_(False)
    return layer, list(layer.parameters())


def nudge(kept, experience):
    layer, parameters = kept
    parameters[0].add_(1)
    return layer(torch.ones(1)).item()


# What `__init__` makes, and a number that follows from all that it has seen.
STATES = {
    "callable": (RunningMean, lambda mean, experience: mean(len(experience))),
    "method": (lambda: RunningMean().__call__, lambda mean, experience: mean(len(experience))),
    "closure without state": (
        lambda: lambda x, k=[2]: x * k[0],
        lambda f, experience: f(len(experience)),
    ),
    "replay buffer": (lambda: deque(maxlen=100), replay),
    "subclass of deque": (Buffer, Buffer.add),
    "dataclass with more": (Tally, Tally.add),
    "enum": (lambda: [Phase.EARLY], move_on),
    "nested counts": (lambda: defaultdict(Counter), count_by_action),
    "frozen parameters": (frozen_layer, nudge),
    "counter": (Counter, count),
    "states": (list, keep_states),
    "ragged tensors": (list, keep_tensors),
    "generator": (lambda: np.random.default_rng(0), lambda rng, _: rng.random()),
    "random": (lambda: random.Random(0), lambda rng, _: rng.random()),
    "torch generator": (torch.Generator, lambda rng, _: torch.rand(1, generator=rng).item()),
    "lazy module": (lambda: nn.LazyLinear(1), lambda layer, _: layer(torch.ones(3)).item()),
}


def parts_with(make, use):
    class Keeping(DMC):
        def __init__(self, *arguments):
            super().__init__(*arguments)
            self.kept = make()

        def update(self, experience):
            self.log(number=float(use(self.kept, experience)))
            super().update(experience)

    class Bonus:
        def __init__(self):
            self.kept = make()

        def __call__(self, experience):
            return experience.rewards[:, 0] + float(use(self.kept, experience)) % 1.7

    return {"algorithm": Keeping, "shaping": Bonus}


def begin(settings, path, game="kuhn_poker"):
    hidden = {"hidden": [4]} if settings.get("network", "mlp") == "mlp" else {}
    trainer = Trainer(game, {"steps": 1000, "games": 20, **hidden, **settings})
    return trainer, Checkpoint(path / "checkpoint.safetensors", trainer)


def assert_resumes_alike(settings, path, game="kuhn_poker"):
    trainer, checkpoint = begin(settings, path, game)
    trainer.update(), trainer.update()
    checkpoint.save({"note": 1})
    resumed, checkpoint = begin(settings, path, game)
    assert checkpoint.restore(*load_tensors(checkpoint.path, "checkpoint", FORMAT_VERSION)) == {
        "note": 1
    }
    assert [resumed.update() for _ in range(2)] == [trainer.update() for _ in range(2)]


@pytest.mark.parametrize("kind", STATES)
def test_state_is_restored(kind, tmp_path):
    assert_resumes_alike(parts_with(*STATES[kind]), tmp_path)


@pytest.mark.parametrize("part", ["algorithm", "shaping"])
def test_a_closure_with_state_is_refused_on_resuming(part, tmp_path):
    parts = parts_with(running_sum, lambda add, experience: add(len(experience)))
    with pytest.raises(InputError, match="kept is a closure that keeps state"):
        assert_resumes_alike({"algorithm": "dmc", part: parts[part]}, tmp_path)


class Scheduled(DMC):
    """It holds what no checkpoint can, so it says what to save."""

    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.lock = threading.Lock()
        self.scheduler = torch.optim.lr_scheduler.OneCycleLR(self.optimiser, 0.1, total_steps=9)

    def update(self, experience):
        super().update(experience)
        self.scheduler.step()
        self.network.layers[0].requires_grad_(False)

    def state_dict(self):
        return {"scheduler": self.scheduler.state_dict()}

    def load_state_dict(self, state):
        self.scheduler.load_state_dict(state["scheduler"])


def test_state_dict_decides_what_is_saved(tmp_path):
    assert_resumes_alike({"algorithm": Scheduled}, tmp_path)


class Annealing(DMC):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.sizes = sizes = []
        self.weight = lambda: self.progress + len(sizes)

    def loss(self, batch):
        self.sizes.append(len(batch))
        return self.weight() * super().loss(batch)


def test_a_closure_may_read_what_is_saved_elsewhere(tmp_path):
    assert_resumes_alike({"algorithm": Annealing}, tmp_path)


class Thawing(DMC):
    def new_optimiser(self):
        return torch.optim.SGD(self.network.layers[1].parameters(), 0.1)

    def update(self, experience):
        if self.updates == 1:
            self.optimiser.add_param_group({"params": self.network.layers[0].parameters()})
        super().update(experience)


class Growing(DMC):
    def __init__(self, *arguments):
        super().__init__(*arguments)
        self.head, self.scale = nn.Linear(2, 1), nn.Parameter(torch.ones(1))

    def update(self, experience):
        if self.updates == 1:
            self.optimiser.add_param_group({"params": [*self.head.parameters(), self.scale]})
        super().update(experience)

    def loss(self, batch):
        return super().loss(batch) + (self.scale * self.head(batch.scores)).square().mean()


@pytest.mark.parametrize("algorithm", [Thawing, Growing])
def test_parameters_may_join_the_optimiser_later(algorithm, tmp_path):
    assert_resumes_alike({"algorithm": algorithm}, tmp_path)


def test_parameters_that_only_the_optimiser_holds_are_refused(tmp_path):
    trainer, checkpoint = begin({"algorithm": "dmc"}, tmp_path)
    trainer.algorithm.optimiser.add_param_group({"params": [nn.Parameter(torch.ones(1))]})
    trainer.update()
    with pytest.raises(InputError, match="added to the optimiser"):
        checkpoint.after_update()


@pytest.mark.parametrize("part", ["algorithm", "shaping"])
@pytest.mark.parametrize("make", [threading.Lock, RunningMean, lambda: nn.Linear(1, 1)])
def test_what_cannot_be_restored_is_refused_by_the_first_update(part, make, tmp_path):
    parts = parts_with(list, lambda kept, _: kept.append(make()) or 0)
    trainer, checkpoint = begin({"algorithm": "dmc", part: parts[part]}, tmp_path)
    trainer.update()
    with pytest.raises(InputError, match=r"kept\[0\] holds a .* define state_dict"):
        checkpoint.after_update()


def test_a_large_replay_buffer_takes_few_arrays(tmp_path):
    settings = parts_with(list, lambda kept, experience: kept.extend(steps_of(experience)) or 0)
    trainer, checkpoint = begin(settings | {"games": 3000}, tmp_path)
    trainer.update()
    checkpoint.save({})
    assert len(load_tensors(checkpoint.path, "checkpoint", FORMAT_VERSION)[0]) < 60
