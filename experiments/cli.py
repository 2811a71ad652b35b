"""The `folkzoo` command. Each subcommand imports what it needs, so that `--help` is quick."""

import gc
import sys
from typing import Annotated

import typer

import folkzoo
from folkzoo.errors import InputError

from .commands import experiments, games, judging, measuring, senet
from .commands.shared import as_command, complain

app = typer.Typer(
    help="Game AI research on trick-taking games and Senet.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
for command in (
    experiments.run,
    experiments.check,
    experiments.resume,
    experiments.report,
    experiments.compare,
    experiments.tune,
    experiments.score,
    measuring.arena,
    measuring.exploit,
    senet.solve,
    measuring.bench,
    measuring.check_device,
    judging.advise,
    judging.review,
    judging.grade,
    games.play,
    games.serve,
    games.replay,
    games.export,
    games.export_onnx,
    games.check_game,
):
    app.command()(as_command(command))
app.command("list")(as_command(games.list_everything))


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"folkzoo {folkzoo.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    pass


def main() -> None:
    gc.set_threshold(50_000)  # importing and compiling make many objects, and little garbage
    try:
        app(prog_name="folkzoo")
    except (InputError, OSError) as error:
        complain(f"error: {error}")
        sys.exit(2)
