"""Stable-Baselines3: a vector environment to train on, and the way back into the arena."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from stable_baselines3.common.vec_env import VecEnv
from torch import nn

from folkzoo.envs import InputError, make_game
from folkzoo.envs.registry import GameLike

from ..networks.model import Activation, Model
from ..networks.model_file import save_model
from .vector_env import SeatVectorEnv

__all__ = ["SeatVecEnv", "save_policy"]

_ACTIVATIONS: dict[type, Activation] = {nn.ReLU: "relu", nn.Tanh: "tanh"}


class SeatVecEnv(VecEnv):
    """`SeatVectorEnv` as an SB3 `VecEnv`, with the same arguments, and masks for MaskablePPO."""

    def __init__(self, game: GameLike, num_envs: int, **settings: Any) -> None:
        self.games = games = SeatVectorEnv(game, num_envs, **settings)
        super().__init__(num_envs, games.single_observation_space, games.single_action_space)

    def reset(self) -> NDArray[np.float32]:
        observations, _ = self.games.reset(seed=self._seeds[0])
        self._reset_seeds()
        return observations

    def step_async(self, actions: NDArray[Any]) -> None:
        self._actions = actions

    def step_wait(self) -> tuple[NDArray[Any], NDArray[Any], NDArray[Any], list[dict[str, Any]]]:
        observations, rewards, terminated, truncated, info = self.games.step(self._actions)
        infos: list[dict[str, Any]] = [{} for _ in range(self.num_envs)]
        for row in np.flatnonzero(terminated | truncated):
            infos[row]["terminal_observation"] = info["final_obs"][row]
            infos[row]["TimeLimit.truncated"] = bool(truncated[row])
        return observations, rewards.astype(np.float32), terminated | truncated, infos

    def close(self) -> None:
        self.games.close()

    def get_attr(self, attr_name: str, indices: Any = None) -> list[Any]:
        return [getattr(self.games, attr_name) for _ in self._get_indices(indices)]

    def set_attr(self, attr_name: str, value: Any, indices: Any = None) -> None:
        if indices is not None:
            raise InputError("the games share their attributes, so set one for all of them")
        setattr(self.games, attr_name, value)

    def env_method(
        self, method_name: str, *args: Any, indices: Any = None, **kwargs: Any
    ) -> list[Any]:
        """For methods that return a row for each game, as `action_masks` does."""
        rows: Sequence[Any] = getattr(self.games, method_name)(*args, **kwargs)
        return [rows[index] for index in self._get_indices(indices)]

    def env_is_wrapped(self, wrapper_class: type, indices: Any = None) -> list[bool]:
        return [False for _ in self._get_indices(indices)]


def save_policy(trained: Any, game: GameLike, path: str | Path) -> None:
    """Store the policy of a PPO or MaskablePPO with an `MlpPolicy` as a folkzoo model file.

    SB3's own files are pickles, which folkzoo never opens. The value network is left out.
    """
    game, policy, path = make_game(game), trained.policy, Path(path)
    if path.exists():
        raise InputError(f"{path} already exists")
    if policy.activation_fn not in _ACTIVATIONS or list(policy.features_extractor.parameters()):
        raise InputError("only an MlpPolicy with Tanh or ReLU layers can be stored")
    layers = [layer for layer in policy.mlp_extractor.policy_net if isinstance(layer, nn.Linear)]
    tensors = {"input_scale": np.ones(game.observation_size, np.float32)}
    for index, layer in enumerate([*layers, policy.action_net]):
        spare = game.players if layer is policy.action_net else 0
        weight, bias = (part.detach().cpu().numpy() for part in (layer.weight, layer.bias))
        tensors[f"layers.{index}.weight"] = np.pad(weight, ((0, spare), (0, 0)))
        tensors[f"layers.{index}.bias"] = np.pad(bias, (0, spare))
    model = Model("policy", tensors, activation=_ACTIVATIONS[policy.activation_fn])
    if not model.fits(game):
        raise InputError(f"this policy is not for {game}, or has more than 8 layers of 1,024")
    save_model(
        model, path, game, {"library": "stable-baselines3", "steps": int(trained.num_timesteps)}
    )
