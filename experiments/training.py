"""A training run: the updates, their log, the learning curve, the model and its results."""

import json
import time
from typing import Any

import torch

from folkzoo.agents import model as model_file
from folkzoo.agents.learning.trainer import Trainer
from folkzoo.agents.network import NetworkAgent
from folkzoo.envs.threads import usable_cores

from .charts import learning_curve, save_chart
from .config import Config
from .evaluation import evaluate
from .progress import Report
from .run_folder import RunFolder


def train(config: Config, folder: RunFolder, report: Report) -> dict[str, Any]:
    assert config.train is not None
    game, evaluation = config.game.make(), config.evaluation
    threads = config.compute.threads or usable_cores()
    torch.set_num_threads(threads)
    trainer = Trainer(game, config.train, config.seed, threads)
    curve: list[dict[str, Any]] = []
    seconds, note = 0.0, ""

    def measure(deals: int, purpose: str) -> list[dict[str, Any]]:
        agent = NetworkAgent(game, trainer.learner.model(), threads)
        return evaluate(game, agent, evaluation.opponents, deals, config.seed, purpose)

    with (folder.path / "metrics.jsonl").open("w", encoding="utf-8") as log:
        next_point = 0
        while trainer.progress < 1:
            started = time.perf_counter()
            metrics = trainer.update()
            seconds += time.perf_counter() - started
            print(json.dumps({**metrics, "seconds": seconds}), file=log, flush=True)
            if trainer.progress * evaluation.curve_points >= next_point:
                next_point = int(trainer.progress * evaluation.curve_points) + 1
                points = measure(evaluation.curve_deals, "curve")
                keys = "opponent", "mean", "ci95"
                curve += [{"steps": trainer.steps, **{k: p[k] for k in keys}} for p in points]
                note = "  ".join(f"{point['opponent']} {point['mean']:+.2f}" for point in points)
            report(trainer.progress, note)
    trainer.learner.model().save(folder.path / model_file.FILE_NAME, game)
    save_chart(learning_curve(curve, game.unit), folder.path / "learning_curve.png")
    return {
        "kind": "training",
        "complete": True,
        "game": str(game),
        "unit": game.unit,
        "seed": config.seed,
        "steps": trainer.steps,
        "seconds": seconds,
        "evaluation": measure(evaluation.deals, "results"),
        "curve": curve,
    }
