"""From a spec to an agent: a built-in name, a model or run folder, or a user's class."""

from typing import Any

from folkzoo.envs import make_game
from folkzoo.envs.drivers.random_games import rules_digest
from folkzoo.envs.game import AnyGame
from folkzoo.envs.registry import GameLike
from folkzoo.envs.validation import validated
from folkzoo.errors import InputError, SettingError, unknown
from folkzoo.loader import Loader
from folkzoo.specs import Spec
from folkzoo.user_code import FAILURES, describe_failure, split_code_name

from .base import Agent
from .heuristics.baselines import HeuristicAgent, RandomAgent
from .networks.agent import ChampionAgent
from .networks.mixture import stored_agent
from .networks.model_file import warn_of_hidden_run
from .search.gumbel import GumbelAgent
from .search.ismcts import IsmctsAgent
from .search.openspiel import OpenSpielIsmcts, OpenSpielMcts
from .search.pimc import OracleAgent, PimcAgent
from .search.senet_expectimax import ExpectimaxAgent
from .solvers.cfr import CfrAgent
from .solvers.endgame import EndgameAgent, EndgameSettings
from .solvers.senet.perfect import PerfectAgent

AgentLike = str | Agent | type[Agent]
"""A spec, an agent, or its class."""

BUILT_IN: dict[str, type[Agent]] = {
    "random": RandomAgent,
    "heuristic": HeuristicAgent,
    "pimc": PimcAgent,
    "ismcts": IsmctsAgent,
    "mcts": IsmctsAgent,
    "gumbel": GumbelAgent,
    "expectimax": ExpectimaxAgent,
    "perfect": PerfectAgent,
    "oracle": OracleAgent,
    "cfr": CfrAgent,
    "endgame": EndgameAgent,
    "champion": ChampionAgent,
    "openspiel_mcts": OpenSpielMcts,
    "openspiel_ismcts": OpenSpielIsmcts,
}


def make_agent(spec: AgentLike, game: GameLike, **settings: Any) -> Agent:
    """Build the agent for a class, or a spec such as `heuristic`, `runs/first` or `bots.py:Greedy`.

    `game` is a game or its name. An agent that is passed in is returned, if it is for these rules.
    Keywords are added to the spec's settings, and may be objects: `network=trainer`.
    """
    loader, source = Loader(), Spec.of(spec)
    if settings:
        if isinstance(spec, Agent):
            raise InputError(f"{source} is already built, so it takes no settings")
        source = source.with_settings(settings)
    agent = load_agent(source, make_game(game), loader)
    if agent is not spec:
        agent.files_read = {name: file.path for name, file in loader.files.items()}
    return agent


def load_agent(source: AgentLike | Spec, game: AnyGame, loader: Loader) -> Agent:
    """`make_agent`, as part of the experiment that the loader serves: each is built only once."""
    spec = Spec.of(source, loader.files)
    if isinstance(spec.given, Agent):
        own_game = spec.given.game
        if difference := game.difference_from(own_game.identity):
            raise InputError(f"this agent was made for {difference}")
        is_edited = type(own_game) is not type(game) and (
            rules_digest(own_game) != rules_digest(type(game)(**dict(own_game.options)))
        )
        if is_edited:
            raise InputError(f"this agent was made for other rules of {game.name}")
        loader.load(spec)
        return spec.given
    return loader.once((spec, type(game), str(game)), lambda: _build(spec, game, loader))


def _build(spec: Spec, game: AnyGame, loader: Loader) -> Agent:
    try:
        if spec.keyword not in BUILT_IN and spec.given is None and _is_path(spec.name, loader):
            agent = stored_agent(game, loader, spec.name, spec.settings)
        elif BUILT_IN.get(spec.keyword or "") is EndgameAgent:
            warn_of_hidden_run(spec.name)
            against = load_agent(validated(EndgameSettings, spec.settings).against, game, loader)
            agent = EndgameAgent(game, against, **spec.settings)
        else:
            kind = _class_of(spec, loader)
            arguments = (game, loader) if kind.reads_files else (game,)
            agent = kind(*arguments, **spec.settings)
    except SettingError as error:
        raise InputError(f"agent {spec}: {error}") from None
    except InputError:
        raise
    except FAILURES as error:
        raise InputError(f"agent {spec} could not be built: {describe_failure(error)}") from error
    agent.spec_text = spec.text
    _adopt_files(agent, loader)
    return agent


def _class_of(spec: Spec, loader: Loader) -> type[Agent]:
    if spec.keyword in BUILT_IN:
        warn_of_hidden_run(spec.name)
        return BUILT_IN[spec.keyword]
    if spec.given is None and split_code_name(spec.name) is None:
        others = "a run folder, a model file, or module:Class"
        raise InputError(f"{unknown('agent', spec.name, BUILT_IN)}, {others}")
    try:
        found = loader.load(spec).target
    except InputError as error:
        raise InputError(f"agent {spec.name}: {error}") from error.__cause__
    if not (isinstance(found, type) and issubclass(found, Agent)):
        raise InputError(f"agent {spec.name} is not a subclass of Agent")
    if found.__abstractmethods__:
        raise InputError(f"agent {spec.name} must define {', '.join(found.__abstractmethods__)}()")
    return found


def _is_path(name: str, loader: Loader) -> bool:
    if ".py:" in name or not name:
        return False
    return "/" in name or name.endswith(".safetensors") or loader.has_path(name)


def _adopt_files(agent: Agent, loader: Loader) -> None:
    """A user's agent may hold others from `make_agent`. Their models belong to the experiment."""
    for value in vars(agent).values():
        held = list(value.values()) if isinstance(value, dict) else value
        for inner in held if isinstance(held, list | tuple) else [held]:
            if isinstance(inner, Agent):
                for name, path in inner.files_read.items():
                    loader.file(name, place=path)
