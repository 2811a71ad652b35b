"""The `folkzoo` command. Each subcommand imports what it needs, so that `--help` is quick."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer

app = typer.Typer(
    help="Game AI research on Grasobern, Bauernfangen and Senet.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)

ConfigName = Annotated[str, typer.Argument(metavar="CONFIG", help="A YAML file or a shipped name.")]
GameSpec = Annotated[
    str, typer.Argument(metavar="GAME", help="A name, with any options: senet:pieces=3.")
]
AsJson = Annotated[bool, typer.Option("--json", help="Print the results as JSON.")]
Overrides = Annotated[
    list[str] | None, typer.Argument(metavar="[KEY=VALUE]...", help="Such as train.steps=1e6.")
]


@app.command()
def run(
    config: ConfigName,
    overrides: Overrides = None,
    out: Annotated[Path | None, typer.Option(help="A new folder. Default: one in runs/.")] = None,
) -> None:
    """Run the experiment that a config describes."""
    from . import runner
    from .config import load_config
    from .printing import print_results
    from .progress import progress_bar
    from .run_folder import RunFolder

    loaded = load_config(config, overrides or [])
    runner.check(loaded)
    out = out or RunFolder.fresh(Path(config).stem).path
    with progress_bar("Running") as report:
        results = runner.run(loaded, out, report)
    print_results(results)
    print(f"Saved in {out}")


@app.command()
def check(config: ConfigName, overrides: Overrides = None) -> None:
    """Validate a config, and print it with every default filled in, as JSON."""
    from . import runner
    from .config import load_config

    loaded = load_config(config, overrides or [])
    runner.check(loaded)
    print(json.dumps(loaded.resolved(), indent=2))


@app.command()
def solve(
    game: GameSpec,
    pieces: Annotated[int | None, typer.Option(help="Pieces for each side.")] = None,
    ruleset: Annotated[str | None, typer.Option(help="full, late or kendall.")] = None,
    out: Annotated[Path | None, typer.Option(help="Default: a folder in tables/.")] = None,
    residual: Annotated[float, typer.Option(help="Stop when no chance moves by more.")] = 1e-6,
    threads: Annotated[int | None, typer.Option(min=1, help="Default: every core.")] = None,
    as_json: AsJson = False,
) -> None:
    """Solve Senet exactly. The same command carries on a solve that was stopped."""
    from folkzoo.agents.search.senet import solver, table
    from folkzoo.envs import InputError, make_game
    from folkzoo.envs.senet import Senet

    from .progress import progress_bar

    given = {"pieces": pieces, "ruleset": ruleset}
    senet = make_game(game, **{key: value for key, value in given.items() if value is not None})
    if not isinstance(senet, Senet):
        raise InputError(f"only senet can be solved, not {senet.name}; try `folkzoo exploit`")
    with progress_bar("Solving") as report:
        solved = solver.solve(senet, out or table.default_folder(senet), residual, threads, report)
    summary = (
        "{game}: with best play the starter wins with chance {starter_wins:.7f}\n"
        "{positions:,} positions, residual {residual:.1e}, {seconds:.1f} s; saved in {table}"
    )
    print(json.dumps(solved, indent=2) if as_json else summary.format(**solved))


@app.command("list")
def list_everything() -> None:
    """List the games, the agents and the shipped configs."""
    from folkzoo.agents.specs import BUILT_IN
    from folkzoo.envs import game_names, make_game

    from .config import shipped_configs
    from .printing import print_table

    games = [(name, make_game(name).options_class.model_fields) for name in game_names()]
    print_table("Games", ["name", "options"], ([name, ", ".join(keys)] for name, keys in games))
    print_table(
        "Agents",
        ["name", "settings", "what it is"],
        (
            [name, ", ".join(agent.settings_class.model_fields), str(agent.__doc__).split("\n")[0]]
            for name, agent in BUILT_IN.items()
        ),
    )
    print_table(
        "Configs",
        ["name", "what it does"],
        (
            [name, path.read_text(encoding="utf-8").split("\n")[0].lstrip("# ")]
            for name, path in shipped_configs().items()
        ),
    )


def main() -> None:
    try:
        app(prog_name="folkzoo")
    except (ValueError, OSError) as error:
        from folkzoo.envs import InputError

        if not isinstance(error, InputError | OSError):
            raise
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
