"""Draws the pictures in docs/images: `python docs/figures.py NAME [DIR ...]`.

NAME is one of the functions here. `openings` and `self_play` only print their figures,
and `positions` writes a file of the package.
"""

import io
import sys
import tempfile
from pathlib import Path

import numpy as np
from PIL import Image

from folkzoo.agents import make_agent, make_bot
from folkzoo.agents.referee import turns
from folkzoo.agents.solvers.senet.lookup import openings as first_throws
from folkzoo.agents.solvers.senet.positions import SHIPPED, save_positions
from folkzoo.agents.solvers.senet.table_folder import TableFolder
from folkzoo.envs import make_env, make_game, make_matches
from folkzoo.envs.view import view_of
from folkzoo.experiments import play_arena
from folkzoo.experiments.analysis.grading import benchmark_for
from folkzoo.experiments.charts import (
    AXIS_LABELS,
    add_legend,
    draw_band,
    draw_curves,
    panels,
    save_chart,
)
from folkzoo.experiments.comparison.compare import compare
from folkzoo.experiments.metrics import curves_of, metrics_named
from folkzoo.experiments.progress import silent
from folkzoo.experiments.reports.wording import duration_text, interval_text
from folkzoo.experiments.results import Estimate
from folkzoo.experiments.statistics import mean_of
from folkzoo.experiments.tasks import TASKS
from folkzoo.loader import Loader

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


def browser(seed=11, moves=4):
    """The table in the browser. It borrows from the tests, so put the checkout on PYTHONPATH."""
    from tests.experiments import serving

    with (
        tempfile.TemporaryDirectory() as folder,
        serving.served(folder, "--seed", seed) as address,
        serving.browser() as chromium,
        serving.opened(chromium, address) as page,
    ):
        serving.sit_down(page, "grasobern", ["You"])
        for _ in range(int(moves)):
            serving.press(page, "[data-name=pass][data-action], .hand [data-action]")
        page.wait_for_selector(".hand [data-action]")
        page.click("#hint")
        page.wait_for_selector(".advised")
        Image.open(io.BytesIO(page.screenshot())).save(IMAGES / "table.png", optimize=True)


def budget():
    """Each search at several budgets, alone against heuristics. It prints the figures too."""
    figure, row = panels(list(BUDGETS), "seconds per move", "per game against heuristic")
    for axes, (name, (deals, searches)) in zip(row, BUDGETS.items()):
        game = make_game(name)
        for line, (setting, budgets) in enumerate(searches.items()):
            points, times = [], []
            for size in budgets:
                spec = f"{setting}={size}"
                agents = [spec, *["heuristic"] * (game.players - 1)]
                play_arena(game, agents, deals=2)  # so that loading the kernels is not timed
                results = play_arena(game, agents, deals=deals)
                points.append(Estimate.model_validate(results["agents"][0]))
                times.append(results["seconds_per_move"][spec])
                print(name, spec, interval_text(points[-1]), duration_text(times[-1]), flush=True)
            draw_band(axes, times, points, setting.partition(":")[0], line)
        axes.set(xscale="log", title=f"{name}, in {game.unit}")
        axes.legend(loc="lower right")
    save_chart(figure, IMAGES / "budget.png")


def positions(table):
    """Draws the shipped `exact_positions` from a table of Senet's default rules."""
    game = make_game("senet")
    save_positions(SHIPPED, game, benchmark_for(game, table, Loader()))


def openings(table):
    """For each first throw: every move with the starter's chance after it, best first."""
    perfect = make_agent(f"perfect:table={table}", game := TableFolder.open(Path(table)).game)
    states = first_throws(game)[0]
    rows = np.unique(states["throw"], return_index=True)[1]  # either seat may be the starter
    for state, values in zip(states[rows], perfect.values(view_of(game, states, rows, rows))):
        moves = sorted(np.flatnonzero(~np.isnan(values)), key=lambda move: -values[move])
        print(
            *(
                f"{game.announce(state, move, None)}: {(1 + values[move]) / 2:.4f};"
                for move in moves
            )
        )


def benchmark():
    """The reference results' learning curves, with a panel for each task."""
    figure, row = panels(list(TASKS), AXIS_LABELS["seconds"], "")
    names = list(dict.fromkeys(name for task in TASKS.values() for name in task.algorithms))
    for axes, task in zip(row, TASKS.values()):
        found = compare([task.name], (), None, None, 0, [task.metric], "seconds", silent)
        curves = {}
        for config, each in found.curves.items():
            by_metric = curves_of(each, found.unit)
            (metric,) = metrics_named([task.metric], by_metric)
            curves[config.partition("/")[2]] = by_metric[metric]
        draw_curves(axes, metric, curves, "seconds", names)
        axes.set_title(f"{task.name}: {metric.title.partition(':')[0]}", fontsize=11)
    add_legend(figure, names)
    save_chart(figure, IMAGES / "benchmark.png")


def self_play(deals=1_000_000):
    """Champions in every seat, without a knock: each place's result, and each contract's."""
    matches = make_matches("grasobern", int(deals), seed=0)
    cutters, everyone = matches.players.copy(), np.arange(int(deals))
    matches.step(everyone, np.full(int(deals), matches.game.action_named("pass")))
    for _ in turns(matches, [make_agent("champion", "grasobern")], np.zeros((int(deals), 4), int)):
        pass
    for place, seat in enumerate(("cutter", "dealer", "forehand", "second")):
        print(seat, interval_text(mean_of(matches.returns[everyone, (cutters + place) % 4])))
    for contract in np.unique(matches.states["contract"]):
        rows = np.flatnonzero(matches.states["contract"] == contract)
        profits = matches.returns[rows, matches.states["declarer"][rows]]
        share = interval_text(mean_of(100.0 * (matches.states["contract"] == contract)))
        figures = (interval_text(mean_of(x)) for x in (1.0 * (profits > 0), profits))
        print(
            *(
                (matches.game.action_name(contract), share, *figures)
                if contract
                else ("normal", share)
            )
        )


if __name__ == "__main__":
    makers = (table, browser, budget, positions, openings, benchmark, self_play)
    {maker.__name__: maker for maker in makers}[sys.argv[1]](*sys.argv[2:])
