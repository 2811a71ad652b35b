"""Draws the pictures in docs/images: `python docs/figures.py table`, `budget` or `league DIR`."""

import json
import sys
from pathlib import Path

from PIL import Image

from folkzoo.agents import make_bot
from folkzoo.envs import make_env, make_game
from folkzoo.experiments import play_arena
from folkzoo.experiments.reports.charts import draw_band, learning_curves, panels, save_chart
from folkzoo.experiments.reports.printing import duration_text, interval_text

IMAGES = Path(__file__).with_name("images")
CARD_BUDGETS = {"pimc:worlds": (12, 50, 200), "ismcts:iterations": (125, 500, 2000)}
BUDGETS = {
    "grasobern": (600, CARD_BUDGETS),
    "bauernfangen": (150, CARD_BUDGETS),
    "senet": (500, {"expectimax:depth": (2, 3, 4)}),
}


def table():
    """A card table beside a Senet board."""
    picture = Image.new("RGB", (1600, 520), "#f6efdd")
    for game, moves, place in (("grasobern", 11, (0, 0)), ("senet", 70, (800, 65))):
        env = make_env(game)
        env.reset(seed=4)
        bot = make_bot("heuristic", env)
        for _ in range(moves):
            env.step(bot.act())
        picture.paste(env.scene().image(), place)
    picture.quantize(128).save(IMAGES / "games.png", optimize=True)


def budget():
    """Each search at several budgets, alone against heuristics. It prints the figures too."""
    figure, row = panels(list(BUDGETS), "seconds per move", "per game against heuristic")
    for axes, (name, (deals, searches)) in zip(row, BUDGETS.items()):
        game = make_game(name)
        for setting, budgets in searches.items():
            points, times = [], []
            for size in budgets:
                spec = f"{setting}={size}"
                agents = [spec, *["heuristic"] * (game.players - 1)]
                play_arena(game, agents, deals=2)  # so that loading the kernels is not timed
                results = play_arena(game, agents, deals=deals)
                points.append(results["agents"][0])
                times.append(results["seconds_per_move"][spec])
                print(name, spec, interval_text(points[-1]), duration_text(times[-1]), flush=True)
            draw_band(axes, times, points, setting.partition(":")[0])
        axes.set(xscale="log", title=f"{name}, in {game.unit}")
        axes.legend(loc="lower right")
    save_chart(figure, IMAGES / "budget.png")


def league(folder):
    """The learning curves of a finished `study_league` run."""
    results = json.loads(Path(folder, "results.json").read_text())
    curves = {group["name"]: group["curve"] for group in results["groups"]}
    save_chart(learning_curves(curves, results["unit"]), IMAGES / "league.png")


if __name__ == "__main__":
    {"table": table, "budget": budget, "league": league}[sys.argv[1]](*sys.argv[2:])
