"""Commands that measure agents and games."""

from pathlib import Path
from typing import Annotated

import typer

from .shared import AsJson, GameSpec, Seed, print_json, say, show


def arena(
    game: GameSpec,
    agents: Annotated[list[str], typer.Argument(metavar="AGENT AGENT...", help="Agent specs.")],
    deals: Annotated[
        int | None, typer.Option(help="Default: 1000, or with --until-decided as many as it takes.")
    ] = None,
    seed: Seed = 0,
    seating: Annotated[str, typer.Option(help="alone, teams, pairs, mixed or auto.")] = "auto",
    precision: Annotated[
        float | None, typer.Option(help="Play until every 95% interval is within this of its mean.")
    ] = None,
    until_decided: Annotated[
        bool, typer.Option("--until-decided", help="Stop once the order is known, or at --deals.")
    ] = False,
    tolerance: Annotated[
        float | None,
        typer.Option(help="With --until-decided, the largest gap that is a tie. Default: 0.01."),
    ] = None,
    adjust: Annotated[
        bool | None, typer.Option(help="Senet: also report luck-adjusted results.")
    ] = None,
    table: Annotated[str | None, typer.Option(help="A solved table to measure luck by.")] = None,
    workers: Annotated[
        int | None, typer.Option(help="Processes. Default: one for each core, if that saves time.")
    ] = None,
    out: Annotated[Path | None, typer.Option(help="Save the results in this new folder.")] = None,
    records: Annotated[bool, typer.Option("--records", help="Save every game too.")] = False,
    breakdown: Annotated[bool, typer.Option("--breakdown", help="Print the details.")] = False,
    as_json: AsJson = False,
) -> None:
    """Compare agents on duplicate deals, with 95% intervals."""
    from folkzoo.loader import Loader

    from ..config.loading import load_with
    from ..progress import progress_bar
    from ..reports.printing import print_results
    from ..runs import runner

    settings = {"agents": agents, "deals": deals, "seating": seating, "precision": precision}
    settings |= {"until_decided": until_decided or tolerance is not None, "tolerance": tolerance}
    settings |= {"adjust": adjust, "table": table, "records": records}
    given = {key: value for key, value in settings.items() if value is not None}
    sections = {"arena": given, "compute": {"workers": workers}}
    with progress_bar("Playing") as report:
        loader = Loader()
        config = load_with(loader, {"game": game, "seed": seed, **sections})
        results, folder = runner.run_arena_command(config, out, loader, report)
    if as_json:
        print_json(folder.read_json("results") if folder else results.to_dict())
        return
    print_results(results, with_breakdown=breakdown)
    if folder is not None:
        say(f"Saved in {folder.path}")


def exploit(
    game: GameSpec,
    agent: Annotated[str, typer.Argument(metavar="AGENT", help="An agent spec.")],
    table: Annotated[Path | None, typer.Option(help="A solved Senet table.")] = None,
    deals: Annotated[
        int | None,
        typer.Option(
            min=2, help="Deals to sample. In a small game, this estimates the exact figure."
        ),
    ] = None,
    cards: Annotated[
        int | None,
        typer.Option(min=1, help="Respond exactly from this many cards in hand. Default: by time."),
    ] = None,
    steps: Annotated[
        int | None,
        typer.Option(min=1, help="Training steps for a trained response. Default: a million."),
    ] = None,
    from_agent: Annotated[
        bool, typer.Option("--from-agent", help="Train the response from the agent's own weights.")
    ] = False,
    responder: Annotated[
        str | None,
        typer.Option(
            help="endgame, trained, search, or an agent spec. Default: the best possible."
        ),
    ] = None,
    seed: Seed = 0,
    as_json: AsJson = False,
) -> None:
    """Measure an agent's exploitability: what a best response gains against it."""
    from ..exploit.measure import exploitability
    from ..exploit.responders import Request
    from ..progress import progress_bar
    from ..reports.judgements import print_exploitability

    with progress_bar("Measuring") as report:
        request = Request(table, deals, cards, steps, from_agent, seed, responder)
        found = exploitability(game, agent, request, report)
    show(found, as_json, print_exploitability)


def bench(
    rounds: Annotated[int, typer.Option(min=1, help="Timings of each workload.")] = 7,
    seconds: Annotated[float, typer.Option(min=0, help="The length of one timing.")] = 0.4,
    learning_seconds: Annotated[
        float, typer.Option(min=0.01, help="How long each learner trains on Leduc poker.")
    ] = 10,
    peers: Annotated[
        bool, typer.Option(help="Measure the other libraries that are installed.")
    ] = True,
    as_json: AsJson = False,
) -> None:
    """Measure folkzoo's speed against other libraries. Run it on an idle machine."""
    from ..bench.suite import run_suite, tables
    from ..progress import progress_bar
    from ..reports.printing import print_table

    with progress_bar("Timing") as report:
        results = run_suite(rounds, seconds, learning_seconds, peers, report)
    if as_json:
        print_json(results.to_dict())
        return
    print("{processor}, {cores} cores, {platform}\n".format(**dict(results.machine)))
    for table in tables(results):
        print_table(*table)
    for note in results.skipped:
        print(note)


def check_device(
    device: Annotated[str, typer.Argument(metavar="DEVICE", help="A torch device, such as cuda.")],
    seconds: Annotated[float, typer.Option(min=0, help="The length of one timing.")] = 1,
    as_json: AsJson = False,
) -> None:
    """Check a device's games and learners against the CPU, and time them. Status 1 on a fault."""
    from ..bench import device_check
    from ..progress import progress_bar
    from ..reports.printing import print_table

    with progress_bar("Checking") as report:
        found = device_check.check_device(device.lower(), seconds, report)
    if as_json:
        print_json(found.to_dict())
    else:
        verdicts = [[label, fault or "passed"] for label, fault in found.faults.items()]
        print_table(f"{found.device}, against the CPU", ["check", "result"], verdicts)
    if any(found.faults.values()):
        raise typer.Exit(1)
    if not as_json:
        rates = [[label, f"{rate:,.0f}"] for label, rate in found.rates.items()]
        print_table("Decisions a second", ["workload", "rate"], rates)
