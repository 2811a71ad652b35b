"""A trained network as plain arrays, and its file."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Literal

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, Field

from folkzoo.envs import InputError
from folkzoo.envs.game import AnyGame
from folkzoo.envs.system.paths import user_path
from folkzoo.envs.system.stored_formats import Tensors, header, load_tensors, save_tensors
from folkzoo.envs.validation import SettingError, normal_name, validated

FORMAT_VERSION = 1
FILE_NAME = "model.safetensors"
CHAMPION = "champion"
MAX_WIDTH = 1024
MAX_LAYERS = 8

Kind = Literal["policy", "action_values", "afterstate_values"]
Activation = Literal["relu", "tanh"]


class GameIdentity(BaseModel):
    name: str
    version: int
    options: dict[str, Any]


class _About(BaseModel):
    game: GameIdentity
    kind: Kind
    activation: Activation = "relu"
    temperature: Annotated[float, Field(ge=0, allow_inf_nan=False)]
    training: dict[str, Any]


@dataclass(frozen=True)
class Model:
    """A perceptron from an observation to a score for each action and a value for each seat.

    Values are the rewards still to come in the deal, by seat from the observer.
    """

    kind: Kind
    tensors: Tensors
    """`input_scale`, and `layers.N.weight` and `layers.N.bias` as torch lays them out."""
    temperature: float = 0.0
    """How it plays unless told otherwise: 0 takes the best action, 1 samples its policy."""
    activation: Activation = "relu"

    @property
    def layers(self) -> list[tuple[NDArray[np.float32], NDArray[np.float32]]]:
        return [
            (self.tensors[f"layers.{index}.weight"], self.tensors[f"layers.{index}.bias"])
            for index in range(len(self.tensors) // 2)
        ]

    def fits(self, game: AnyGame) -> bool:
        """Compiled code trusts these shapes."""
        width = game.observation_size
        try:
            layers, scale = self.layers, self.tensors["input_scale"]
        except KeyError:
            return False
        if scale.shape != (width,) or not 1 <= len(layers) <= MAX_LAYERS + 1:
            return False
        for weight, bias in layers:
            if bias.ndim != 1 or len(bias) > MAX_WIDTH or weight.shape != (len(bias), width):
                return False
            width = len(bias)
        return width == game.num_actions + game.players and all(
            array.dtype == np.float32 and np.isfinite(array).all()
            for array in self.tensors.values()
        )

    def save(self, path: Path, game: AnyGame, training: dict[str, Any] | None = None) -> None:
        about = {"game": game.identity, "kind": self.kind, "temperature": self.temperature}
        about = header(
            "model", FORMAT_VERSION, **about, activation=self.activation, training=training or {}
        )
        save_tensors(path, self.tensors, about)


def find_model(name: str, game: AnyGame) -> Model:
    """The model that a user names: `champion`, a model file or a run folder."""
    if normal_name(name) != CHAMPION:
        return load_model(user_path(name), game)
    path = Path(__file__).parents[1] / "pretrained" / f"{game.name}_v{game.version}.safetensors"
    if not path.exists():
        raise InputError(f"no champion ships for {game.name}")
    return load_model(path, game, shown_as="the champion")


def load_model(path: Path, game: AnyGame, shown_as: str = "") -> Model:
    """Read a model file, or the one in a run folder. It must be for these rules."""
    path = path / FILE_NAME if path.is_dir() else path
    tensors, stored = load_tensors(path, "model", FORMAT_VERSION)
    try:
        about = validated(_About, stored)
        difference = game.difference_from(about.game.model_dump())
    except SettingError as error:
        raise InputError(f"{path} is a damaged model: {error}") from None
    if difference:
        raise InputError(f"{shown_as or path} was trained for {difference}")
    model = Model(about.kind, tensors, about.temperature, about.activation)
    if not model.fits(game):
        raise InputError(f"{path} is a damaged model: its arrays do not form a {game.name} network")
    return model
