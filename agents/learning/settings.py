"""The `train` section of a config. Importing it does not import torch."""

from collections.abc import Mapping
from contextlib import suppress
from types import MappingProxyType
from typing import Annotated, Any, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from folkzoo.envs.game import AnyGame
from folkzoo.envs.specs.grammar import parse_spec
from folkzoo.envs.specs.objects import SpecField, code_of
from folkzoo.envs.system.memory import require_memory
from folkzoo.envs.validation import (
    AnyCase,
    InputError,
    Real,
    SettingError,
    Settings,
    Whole,
    normal_name,
)

from ..networks.champions import CHAMPION
from ..networks.model import Architecture, Model
from ..networks.model_file import find_model
from ..networks.suits.shapes import size_of
from . import parts

_LONGEST_LIKELY_GAME = 4000  # Senet's max_steps can be far beyond any real game
_MOST_IN_32_BITS = 1e37

Share = Annotated[Real, Field(ge=0, le=1)]
Weight = Annotated[Real, Field(ge=0)]


def _weighting(name: object) -> object:
    return "pfsp" if normal_name(name) == "hardest" else normal_name(name)


class OpponentSettings(Settings):
    latest: Weight = 1.0
    """The weight of games in which the learner takes every seat."""
    pool: Weight = 0.0
    """The weight of games against a frozen snapshot."""
    weighting: Annotated[Literal["uniform", "pfsp", "psro"], BeforeValidator(_weighting)] = (
        "uniform"
    )
    """How a snapshot is drawn: uniform, pfsp (or hardest), or psro."""
    psro_deals: Annotated[Whole, Field(ge=1, le=100_000)] = 500
    """psro: the deals on which each two snapshots meet, in every seating."""
    baselines: dict[SpecField, Weight] = Field(default_factory=dict)
    """The weight of games against each of these agent specs."""

    @model_validator(mode="before")
    @classmethod
    def _psro_plays_the_pool(cls, given: Any) -> Any:
        keys = {normal_name(k): v for k, v in given.items()} if isinstance(given, Mapping) else {}
        if normal_name(keys.get("weighting")) == "psro" and "pool" not in keys:
            return {**given, "pool": 1.0} | ({} if "latest" in keys else {"latest": 0.0})
        return given

    @model_validator(mode="after")
    def _has_somebody(self) -> Self:
        if self.weighting == "psro" and self.pool == 0:
            raise SettingError("psro weighs the pool, so this must be above 0", ("pool",))
        if self.latest + self.pool + sum(self.baselines.values()) == 0:
            raise ValueError("latest, pool or a baseline needs a weight above 0")
        return self


class TrainSettings(Settings):
    """The `train` section of a config, with a field for each of its keys."""

    key_aliases = MappingProxyType(
        {"trace": "gae_lambda", "exploration": "epsilon", "value_weight": "value_coef"}
    )

    algorithm: Annotated[SpecField, AfterValidator(parts.checked_algorithm)] = "ppo"
    """ppo, branching, dmc (Deep Monte Carlo), td, expected_td, imitate, distil, or your spec."""
    network: Annotated[SpecField, AfterValidator(parts.checked_network)] = "mlp"
    """mlp, suits (for trick games), or the spec of a torch module."""
    encoder: Annotated[SpecField, AfterValidator(parts.checked_encoder)] | None = None
    """The spec of a function that makes the network's inputs. If unset, it gets the observation."""
    shaping: Annotated[SpecField, AfterValidator(parts.checked_shaping)] | None = None
    """The spec of a function that gives the rewards to train on. Results keep the game's own."""
    steps: Annotated[Whole, Field(ge=1)] = 1_000_000
    """The learner's decisions to train on. Forced moves do not count."""
    optimiser: Annotated[Literal["adam", "muon"], AnyCase] = "adam"
    """adam, or muon for the matrices of 32 × 32 or more and Adam for the rest."""
    learning_rate: Annotated[Real, Field(gt=0, le=_MOST_IN_32_BITS)] = 2e-3
    """The step size at the start. It falls in a straight line to 0."""
    games: Annotated[Whole, Field(ge=1, le=100_000)] = 256
    """Whole games played for each update."""
    hidden: parts.Hidden = (128, 128)
    """The MLP's hidden widths, unless its spec gives them: up to 8 layers of up to 1,024."""
    epochs: Annotated[Whole, Field(ge=1)] = 2
    """Passes over each update's decisions."""
    minibatch: Annotated[Whole, Field(ge=1)] = 2048
    """Decisions in one gradient step."""
    gae_lambda: Share = 0.9
    """λ of the advantages (GAE) and of the value targets (TD(λ)). There is no discount."""
    max_grad_norm: Annotated[Real, Field(gt=0)] = 1.0
    """Gradients are scaled down to this length."""
    clip: Annotated[Real, Field(gt=0, le=_MOST_IN_32_BITS)] = 0.2
    """PPO: how far the ratio of new to old probability may move."""
    entropy: Weight = 0.03
    """PPO: the entropy bonus at the start."""
    final_entropy: Weight | None = None
    """PPO: the bonus at the end, reached in a straight line. If unset, it stays as it is."""
    magnet: Weight = 0.0
    """PPO: the weight of the KL pull towards a reference policy."""
    magnet_every: Annotated[Whole, Field(ge=1)] | None = None
    """PPO: updates between moving the reference to the policy. If unset, it stays the first."""
    critic_sees_all: bool = False
    """PPO: take advantages from a second network that sees every hand."""
    stake_power: Share = 0.5
    """PPO: errors are divided by the deal's stakes to this power. Only Grasobern's stakes vary."""
    epsilon: Share = 0.05
    """The chance of a random move in training, for the learners of values."""
    branch_share: Annotated[Real, Field(gt=0, le=1)] = 0.3
    """branching: about this share of the decisions is played out, close calls first."""
    branch_stakes: Share = 1.0
    """branching: decisions are played out in proportion to their stakes to this power."""
    branch_horizon: Annotated[Whole, Field(ge=1)] = 10
    """branching: a playout ends at this many of the mover's later decisions, with its value."""
    bid_share: Share = 0.08
    """branching: each bid is made in at least this share of the games, where it looks best."""
    final_bid_share: Share = 0.02
    """branching: that share at the end, reached in a straight line."""
    teacher: SpecField | None = None
    """The agent spec that imitate, distil, a warm start and rehearsal learn from."""
    warm_start_steps: Annotated[Whole, Field(ge=0)] = 0
    """PPO: how many of the steps first go to imitating the teacher."""
    rehearsal: Share = 0.0
    """The share of deals picked for the teacher's rare stakes. It falls in a straight line to 0."""
    init: SpecField | None = None
    """A model file, a run folder or `champion`, whose weights to start from. It takes a spec."""
    opponents: OpponentSettings = OpponentSettings()
    snapshots: Annotated[Whole, Field(ge=1, le=100)] = 10
    """How many frozen copies to keep, evenly spaced, for the pool and for rating the run."""
    checkpoint_seconds: Weight = 30.0
    """The time between checkpoints."""
    value_coef: Weight = 0.5
    """The weight of the value loss beside the policy's."""
    play_temperature: Weight = 0.0
    """How the saved model plays: 0 takes its best action, 1 samples its policy."""
    device: Annotated[Literal["auto", "cpu", "cuda"], AnyCase] = "auto"
    """Where gradients are computed: cpu, cuda, or auto for cuda if there is one."""

    @model_validator(mode="after")
    def _is_consistent(self) -> Self:
        is_users = self.algorithm not in parts.ALGORITHM_NAMES
        is_taught = self.algorithm in ("imitate", "distil")
        is_taught = code_of(self.algorithm).needs_teacher if is_users else is_taught
        is_policy = (
            code_of(self.algorithm).kind == "policy" if is_users else self.algorithm == "ppo"
        )
        needs_teacher = is_taught or self.warm_start_steps + self.rehearsal > 0
        if needs_teacher != (self.teacher is not None):
            cause = "imitate, distil, warm_start_steps and rehearsal need a teacher, and only they"
            raise SettingError(cause, ("teacher",))
        if self.architecture == "suits" and self.encoder is not None:
            raise SettingError("the suits network has features of its own", ("encoder",))
        if self.algorithm == "branching" and self.shaping is not None:
            raise SettingError("branching learns from playouts, which are not shaped", ("shaping",))
        if self.algorithm == "branching" and (self.opponents.pool or self.opponents.baselines):
            raise SettingError("branching learns the values of self-play alone", ("opponents",))
        if self.warm_start_steps and (not is_policy or self.warm_start_steps >= self.steps):
            raise SettingError("this is for ppo, and must be below steps", ("warm_start_steps",))
        return self

    @property
    def users_network(self) -> str | None:
        """The spec of the network, unless that is one of ours."""
        return None if parse_spec(self.network)[0] in parts.NETWORKS else self.network

    @property
    def architecture(self) -> Architecture:
        """Which of our networks it is. A user's takes the inputs of `mlp`."""
        return "suits" if parse_spec(self.network)[0] == "suits" else "mlp"

    @property
    def mlp_hidden(self) -> tuple[int, ...]:
        """The hidden widths of our MLP, and of PPO's all-seeing critic."""
        inline = {} if self.users_network else parse_spec(self.network)[1]
        return tuple(inline.get("hidden", self.hidden))

    def entropy_at(self, progress: float) -> float:
        """PPO's entropy bonus when this share of the steps is done."""
        final = self.entropy if self.final_entropy is None else self.final_entropy
        return self.entropy + progress * (final - self.entropy)

    def require_room_for(self, game: AnyGame) -> None:
        """Refuse an update that would not fit in memory."""
        decisions = min(game.max_length, _LONGEST_LIKELY_GAME)
        per_game = decisions * (3 * game.dtype.itemsize + 2 * game.observation_size)
        require_memory(self.games * per_game, f"an update of {self.games:,} games")

    def initial_model(self, game: AnyGame) -> Model:
        """The model that `init` names. Its code is this config's, so it needs no `trust`."""
        assert self.init is not None
        if type(self.init) is not str:
            raise InputError(
                "train.init is a model file, a run folder or champion, and not an object"
            )
        code = {"network": self.users_network, "encoder": self.encoder}
        model = find_model(self.init, game, **code)
        is_champion = normal_name(parse_spec(self.init)[0]) == CHAMPION
        if is_champion and self.architecture == "mlp" and not self._is_mlp_like(model):
            # A config that was written for the first champion still means it.
            with suppress(InputError):
                first = find_model(self.init, game, **code, version=0)
                model = first if self._is_mlp_like(first) else model
        if (model.network is None, model.encoder is None) != (
            self.users_network is None,
            self.encoder is None,
        ):
            raise InputError("train.init has a user's network or encoder; name it under train too")
        if "suits" in (model.architecture, self.architecture):
            wanted = "mlp"
            if model.architecture == "suits":
                wanted = "suits:width={},blocks={}".format(*size_of(model.tensors))
            if wanted != self.network:
                raise InputError(f"train.init is another network; set train.network={wanted}")
            return model
        if model.network is None and model.activation != "relu":
            raise InputError(f"train.init has {model.activation} layers, and the learners use relu")
        if "input_range" in model.tensors:
            raise InputError("train.init normalises its inputs, and the learners do not")
        if model.network is None and model.hidden != list(self.mlp_hidden):
            raise InputError(
                f"train.init has the hidden layers {model.hidden}; set train.hidden to match"
            )
        return model

    def _is_mlp_like(self, model: Model) -> bool:
        return model.architecture == "mlp" and model.hidden == list(self.mlp_hidden)
