"""Training a network on game records."""

from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np

from folkzoo.agents.learning.algorithms import train_settings
from folkzoo.agents.learning.algorithms.imitation import Cloning
from folkzoo.agents.learning.experience import Experience, join_experience
from folkzoo.agents.learning.settings import REHEARSAL_KEYS
from folkzoo.agents.learning.trainer import Trainer
from folkzoo.envs.contract import FINISHED
from folkzoo.envs.rows import take_rows
from folkzoo.envs.streams import episode_ids, root_key
from folkzoo.envs.view import view_of
from folkzoo.errors import InputError, SettingError, unknown
from folkzoo.loader import Loader
from folkzoo.specs import normal_name, plain

from .export import next_decisions
from .files import RecordedGame
from .selection import of_one_game

_FOR_PLAYING = ("opponents", "teacher", "warm_start_steps", "epsilon", *REHEARSAL_KEYS)


def train_on_records(
    records: Iterable[RecordedGame],
    settings: Mapping[str, Any] | None = None,
    *,
    agent: str | None = None,
    seed: int = 0,
    threads: int = 1,
) -> Trainer:
    """Train a network on recorded games. The trainer that it returns has `agent()` and `save()`.

    `settings` is the `train` section of a config. Each update draws `games` of the records. The
    default algorithm is behaviour cloning; `dmc` and your own work too. With `agent`, only the
    moves of the seats that have this name in the records are learned from.
    """
    loader, keys = (
        Loader(),
        {normal_name(key): value for key, value in plain(settings or {}).items()},
    )
    chosen = train_settings({"algorithm": Cloning} | keys, loader)
    if not chosen.algorithm_class.supports_records:
        raise SettingError(f"{chosen.algorithm} learns only from its own play", ("algorithm",))
    for key in chosen.model_fields_set.intersection(_FOR_PLAYING):
        raise SettingError("no games are played, so this would have no effect", (key,))
    names, games = set[str](), list[Experience]()
    for record in of_one_game(records):
        names.update(record.agents)
        if len(experience := _experience(record, len(games), agent)):
            games.append(experience)
    if not games:
        is_misnamed = agent is not None and agent not in names
        cause = unknown("agent", agent, sorted(names)) if is_misnamed else "no seat had a choice"
        raise InputError(f"there is nothing to learn from these records: {cause}")

    trainer = Trainer(games[0].game, chosen, seed, threads, loader=loader)
    rng = np.random.default_rng(root_key(seed, "records") % 2**64)
    while trainer.progress < 1:
        drawn = rng.choice(len(games), min(chosen.games, len(games)), replace=False)
        trainer.learn_from(join_experience([games[number] for number in drawn]))
    return trainer


def _experience(record: RecordedGame, number: int, agent: str | None) -> Experience:
    game, states, moves = record.game, record.states, np.arange(len(record.actions))
    players, deals = states["player"][moves], states["deals_done"]
    is_choice = view_of(game, states, moves, moves).action_mask.sum(axis=1) > 1
    is_wanted = np.array([agent in (None, name) for name in record.agents])[players]
    rows = np.flatnonzero(is_choice & is_wanted)
    rows = rows[np.argsort(players[rows], kind="stable")]

    following = next_decisions(players, is_choice)[rows]
    next_deal = np.searchsorted(deals, deals[rows], side="right")
    continues = following < np.minimum(next_deal, len(moves))
    paid = states["score"][np.minimum(following, next_deal)] - states["score"][rows]
    from_mover = (players[rows, None] + np.arange(game.players)) % game.players
    return Experience(
        game=game,
        states=take_rows(states, rows),
        actions=np.array(record.actions, np.int64)[rows],
        rewards=(np.take_along_axis(paid, from_mover, 1) / game.score_per_unit).astype(np.float32),
        continues=continues,
        is_cut_off=~continues & (next_deal > len(moves)) & (states["player"][-1] != FINISHED),
        games=np.zeros(len(rows), np.int64),
        moments=rows,
        final_states=take_rows(states, slice(-1, None)),
        advice=np.zeros((len(rows), 0), np.float32),
        episodes=episode_ids([number]),
        lineups=np.zeros((1, game.players), np.int64),
    )
