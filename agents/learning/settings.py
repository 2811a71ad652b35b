"""The `train` section of a config. Importing it does not import torch."""

from typing import Annotated, Literal

from pydantic import Field

from folkzoo.envs.validation import AnyCase, Real, Settings, Whole

from ..model import MAX_LAYERS, MAX_WIDTH

Share = Annotated[Real, Field(ge=0, le=1)]
Weight = Annotated[Real, Field(ge=0)]


class TrainSettings(Settings):
    algorithm: Annotated[Literal["ppo"], AnyCase] = "ppo"
    """ppo."""
    steps: Annotated[Whole, Field(ge=1)] = 1_000_000
    """The learner's decisions to train on. Forced moves do not count."""
    learning_rate: Annotated[Real, Field(gt=0)] = 2e-3
    """Adam's step size at the start. It falls in a straight line to 0."""
    games: Annotated[Whole, Field(ge=1, le=100_000)] = 256
    """Whole games played for each update."""
    hidden: Annotated[
        tuple[Annotated[Whole, Field(ge=1, le=MAX_WIDTH)], ...], Field(max_length=MAX_LAYERS)
    ] = (128, 128)
    """The widths of the hidden layers: up to 8 layers of up to 1,024."""
    epochs: Annotated[Whole, Field(ge=1)] = 2
    """Passes over each update's decisions."""
    minibatch: Annotated[Whole, Field(ge=1)] = 2048
    """Decisions in one gradient step."""
    trace: Share = 0.9
    """λ of the advantages and value targets. There is no discount."""
    max_grad_norm: Annotated[Real, Field(gt=0)] = 1.0
    """Gradients are scaled down to this length."""
    clip: Annotated[Real, Field(gt=0)] = 0.2
    """PPO: how far the ratio of new to old probability may move."""
    entropy: Weight = 0.03
    """PPO: the entropy bonus at the start."""
    final_entropy: Weight | None = None
    """PPO: the bonus at the end, reached in a straight line. If unset, it stays as it is."""
    value_weight: Weight = 0.5
    """The weight of the value loss beside the policy's."""
    play_temperature: Weight = 0.0
    """How the saved model plays: 0 takes its best action, 1 samples its policy."""
    device: Annotated[Literal["auto", "cpu", "cuda"], AnyCase] = "auto"
    """Where gradients are computed. Games are always played on the CPU."""
