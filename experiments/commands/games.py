"""Commands for playing, watching and exporting games."""

from pathlib import Path
from typing import Annotated

import typer

from folkzoo.errors import InputError
from folkzoo.files import atomic_path, write_atomically

from .shared import (
    Force,
    GameNumber,
    GameSpec,
    Records,
    Seed,
    SolvedTable,
    Trust,
    require_free,
    say,
)


def play(
    game: GameSpec,
    against: Annotated[
        str | None,
        typer.Option(help="The agent in the other seats. Default: heuristic, or else a search."),
    ] = None,
    seat: Annotated[int, typer.Option(min=0, help="Your seat.")] = 0,
    hint: Annotated[str | None, typer.Option(help="The agent that gives hints.")] = None,
    seed: Annotated[int | None, typer.Option(min=0, help="Default: a new game each time.")] = None,
    out: Annotated[Path | None, typer.Option(help="The record. Default: in runs/.")] = None,
    review: Annotated[bool, typer.Option(help="Whether to judge your moves at the end.")] = True,
    force: Force = False,
) -> None:
    """Play a game in the terminal."""
    from folkzoo.agents.heuristics import heuristic_action
    from folkzoo.agents.search.defaults import default_search
    from folkzoo.envs import make_game

    from ..play.terminal import TerminalGame

    chosen = make_game(game)
    if against is None:
        against = "heuristic" if heuristic_action.supports(chosen.dtype) else default_search(chosen)
    session = TerminalGame(chosen, against, seat, hint, seed)
    if out is not None:
        require_free(out, force, "jsonl", "json", "txt")
    session.play(out, review=review)


def serve(
    agent: Annotated[
        list[str] | None, typer.Option(help="Offer this opponent too. It may repeat.")
    ] = None,
    game: Annotated[
        list[str] | None, typer.Option(help="Offer this game too. It may repeat.")
    ] = None,
    hint: Annotated[str | None, typer.Option(help="The agent that gives hints.")] = None,
    port: Annotated[
        int | None, typer.Option(min=0, max=65535, help="Default: 8765, if that is free.")
    ] = None,
    opens: Annotated[bool, typer.Option("--open/--no-open", help="Open a browser.")] = True,
    out: Annotated[Path, typer.Option(help="The folder for the records.")] = Path("runs/table"),
    seed: Annotated[int | None, typer.Option(min=0, help="Default: new games each time.")] = None,
) -> None:
    """Play and watch games in a browser."""
    from ..play.browser.offers import Offers
    from ..play.browser.room import Room
    from ..play.browser.server import serve_room

    serve_room(Room(Offers(game or [], agent or [], hint), out, seed), port, opens)


def replay(
    records: Records,
    game: GameNumber = 1,
    seat: Annotated[int | None, typer.Option(min=0, help="Show only what this seat saw.")] = None,
    out: Annotated[Path | None, typer.Option(help="Write a .gif or an .html page.")] = None,
    agent: Annotated[str | None, typer.Option(help="Whose probabilities a page shows.")] = None,
    review: Annotated[bool, typer.Option(help="Whether a page judges the moves.")] = True,
    table: SolvedTable = None,
    french: Annotated[bool, typer.Option("--french", help="Draw French suits.")] = False,
    trust: Trust = False,
    force: Force = False,
) -> None:
    """Verify game records, and show one game as text, a GIF or a page."""
    from ..analysis.review import review_of
    from ..progress import progress_bar
    from ..records.files import game_numbered
    from ..reports.pages.replay import Replay

    if out is not None and out.suffix.lower() not in (".gif", ".html"):
        raise InputError(f"--out must end in .gif or .html, not {out.name}")
    chosen, count = game_numbered(records, game, trust=trust)
    shown = Replay(chosen, seat, "french" if french else "german")
    if out is None:
        print(shown.text())
    else:
        require_free(out, force, "html", "gif")
        is_page, judged = out.suffix.lower() == ".html", None
        if is_page and review:
            try:
                with progress_bar("Reviewing") as report:
                    judged = review_of(chosen, seat, table=table, report=report)
            except InputError as error:
                raise InputError(f"{error}; --no-review writes the page all the same") from None
        write_atomically(out, shown.page(agent, judged) if is_page else shown.gif())
        say(f"Wrote {out}")
    print(f"Verified {count:,} game{'s' * (count != 1)} against the rules.")


def export(
    records: Records,
    out: Annotated[Path, typer.Option(help="The .npz file to write.")],
    drop_repeats: Annotated[
        bool, typer.Option("--drop-repeats", help="Leave out games that equal an earlier one.")
    ] = False,
    only: Annotated[
        str | None, typer.Option(metavar="GAME", help="Take only the games with these rules.")
    ] = None,
    trust: Trust = False,
    force: Force = False,
) -> None:
    """Write the decisions in game records as arrays."""
    import numpy as np

    from ..records.export import decision_arrays
    from ..records.files import read_records
    from ..records.selection import Selection

    require_free(out, force, "npz")
    selection = None if only is None else Selection(only)
    chosen = filter(selection, read_records(records, trust=trust))
    arrays = decision_arrays(chosen, drop_repeats=drop_repeats)
    with atomic_path(out) as draft, draft.open("wb") as file:
        np.savez_compressed(file, allow_pickle=False, **arrays)
    say(f"Wrote {len(arrays['action']):,} decisions to {out}")
    left_out = selection.left_out if selection else {}
    for spec, count in left_out.items():
        say(f"Left out {count:,} games of {spec}")
    if drop_repeats:
        print(f"Dropped {int(arrays['repeats_dropped']):,} games that repeat an earlier one")


def export_onnx(
    game: GameSpec,
    agent: Annotated[str, typer.Argument(metavar="MODEL", help="A run, a model file or champion.")],
    out: Annotated[Path, typer.Option(help="The .onnx file to write.")],
    force: Force = False,
) -> None:
    """Write a model's network as an ONNX file, checked against onnxruntime."""
    from folkzoo.agents import networks

    require_free(out, force, "onnx")
    about = networks.export_onnx(agent, game, out, force=force)
    say(f"Wrote {out}: from {' and '.join(about['inputs'])} to {' and '.join(about['outputs'])}")
    print(
        "In {positions:,} positions onnxruntime differs from us by at most "
        "{largest_difference:.1e}".format(**about)
    )


def check_game(
    game: GameSpec,
    games: Annotated[int, typer.Option(min=1, help="Compiled games to play.")] = 6000,
    moves: Annotated[int, typer.Option(min=1, help="Moves to make in plain Python.")] = 5000,
    seed: Seed = 0,
) -> None:
    """Run the contract suite on a game, such as whist.py:Whist. Status 1 if it fails."""
    from folkzoo import envs

    try:
        passed = envs.check_game(game, games=games, moves=moves, seed=seed)
    except envs.ContractError as fault:
        print(f"{game} fails a check: {fault}")
        raise typer.Exit(1) from None
    print(f"{passed['game']} passes every check: {', '.join(passed['checks'])}")


def list_everything() -> None:
    """List the games, the agents and the shipped configs."""
    from folkzoo.agents.registry import BUILT_IN
    from folkzoo.envs import game_names, make_game

    from ..config import shipped_configs
    from ..reports.printing import print_table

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
