"""The `folkzoo` command. Each subcommand imports what it needs, so that `--help` is quick."""

import sys

import typer

from .commands import experiments, games, measuring

app = typer.Typer(
    help="Game AI research on Grasobern, Bauernfangen and Senet.",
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
    measuring.arena,
    measuring.exploit,
    measuring.solve,
    measuring.bench,
    games.play,
    games.replay,
    games.export,
):
    app.command()(command)
app.command("list")(games.list_everything)


def main() -> None:
    try:
        app(prog_name="folkzoo")
    except (ValueError, OSError) as error:
        from folkzoo.envs import InputError

        if not isinstance(error, InputError | OSError):
            raise
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
