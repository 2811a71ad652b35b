"""The network that guides a search: one of ours in compiled code, or any other in batches.

A search is a kernel that asks for one position at a time. For a network that runs in torch, many
searches run in step, each in a greenlet of its own. A search is suspended at its question, and
once all have asked, the network answers them in one batch.
"""

from collections.abc import Callable
from itertools import pairwise
from typing import Any, get_args

import numpy as np
from greenlet import getcurrent, greenlet

from folkzoo.envs import View
from folkzoo.envs.game import AnyGame
from folkzoo.envs.validation import Settings, SpecField
from folkzoo.envs.view import view_of
from folkzoo.errors import InputError
from folkzoo.loader import Loader
from folkzoo.machine import even_edges

from ..networks.agent import NetworkAgent
from ..networks.inference import Network, compile_model
from ..networks.mixture import MixtureAgent
from ..networks.model import Kind, Model
from ..networks.model_file import find_model

_SEARCHES_IN_STEP = 256

Search = Callable[[Network, slice], object]
"""Searches some of the rows with this network."""


class NetworkChoice(Settings):
    """The settings by which a search names its network."""

    network: SpecField | None = None
    """A model file, a run folder or `champion`. In Python, also a trained agent or a `Trainer`."""
    transfer: bool = False
    """Use that network even if it was trained under other options of the game."""
    trust: bool = False
    """Allow running the user's network and encoder that the model's file holds."""


class SearchNetwork:
    """The network that a search's settings name, if any. A `Trainer`'s is always its latest."""

    def __init__(
        self, settings: NetworkChoice, game: AnyGame, loader: Loader, *, needs_values: bool
    ) -> None:
        self.game, self._trainer, self._updates = game, None, 0
        given = settings.network.given if settings.network else None
        if settings.network is None or given is not None:
            for key in ("transfer", "trust"):
                settings.refuse_if_changed(key, "no model is read from a file")
        if settings.network is None:
            model = None
        elif given is None:
            opening = {"transfer": settings.transfer, "trust": settings.trust}
            model = find_model(settings.network, game, loader, **opening)
        elif not isinstance(given, NetworkAgent | MixtureAgent) and not hasattr(given, "updates"):
            raise InputError(f"{settings.network} is neither a trained agent nor a Trainer")
        elif difference := game.difference_from(given.game.identity):
            raise InputError(f"this network was made for {difference}")
        elif isinstance(given, NetworkAgent | MixtureAgent):
            model = given.model
        else:
            self._trainer, self._updates, model = given, given.updates, given.model()
        if needs_values and model is not None and not model.has_values(game):
            raise InputError(
                "this model holds a policy and no values, so it cannot judge a search's leaves"
            )
        self._use(model)

    @property
    def transferred_from(self) -> str | None:
        return self.model.transferred_from if self.model else None

    @property
    def version(self) -> int:
        """A number that changes whenever the weights do."""
        return int(self._trainer.updates) if self._trainer else self._updates

    def run(self, search: Search, rows: int) -> None:
        """Search all of so many rows: in one call, or in many that run in step."""
        self._catch_up()
        if self._agent is None:
            search(self.compiled, slice(0, rows))
        elif rows:
            self._run_in_step(search, rows)

    def __getstate__(self) -> dict[str, Any]:
        self._catch_up()
        return vars(self) | {"_trainer": None}

    def _catch_up(self) -> None:
        if self._trainer and self._updates != self.version:
            self._updates = self.version
            self._use(self._trainer.model())

    def _use(self, model: Model | None) -> None:
        game, no_weights = self.game, np.zeros(0, np.float32)
        self.model, self._agent = model, None
        if model is None:
            self.compiled = Network(0, np.zeros(0, np.int64), no_weights, game.score_per_unit)
        elif model.needs_users_code:
            kind, outputs = get_args(Kind).index(model.kind), game.num_actions + game.players
            self.compiled = Network(kind, np.array([outputs]), no_weights, game.score_per_unit)
            self._agent = NetworkAgent(game, model)
        else:
            self.compiled = compile_model(model, game)

    def _run_in_step(self, search: Search, rows: int) -> None:
        suspend = getcurrent().switch
        network = self.compiled._replace(asker=id(suspend))
        parts = [slice(*ends) for ends in pairwise(even_edges(rows, min(rows, _SEARCHES_IN_STEP)))]
        searches = [greenlet(search) for _ in parts]
        try:
            questions = [each.switch(network, part) for each, part in zip(searches, parts)]
            while waiting := [pair for pair in zip(searches, questions) if not pair[0].dead]:
                searches = [each for each, _ in waiting]
                answers = self._answers(*zip(*(question for _, question in waiting)))
                questions = [each.switch(row.tobytes()) for each, row in zip(searches, answers)]
        finally:
            for each in searches:
                each.throw()

    def _answers(self, views: tuple[bytes, ...], viewers: tuple[int, ...]) -> np.ndarray:
        """[rows, actions + seats]: the scores, and then the values."""
        assert self._agent is not None
        states = np.frombuffer(bytearray().join(views), self.game.dtype)
        zeros = np.zeros(len(states), np.int64)
        if self._agent.model.kind == "afterstate_values":
            view = View(self.game, states, zeros, zeros, viewers=np.array(viewers))
        else:
            view = view_of(self.game, states, np.arange(len(states)), zeros, episodes=zeros)
        return np.hstack(self._agent.outputs(view), dtype=np.float32)
