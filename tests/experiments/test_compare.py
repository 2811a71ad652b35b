import csv
import itertools
import json
import shutil
import subprocess

import numpy as np
import pytest

from folkzoo.experiments import compare_runs, run, run_table
from folkzoo.experiments.charts import learning_curves
from folkzoo.experiments.comparison.groups import _shared_name
from folkzoo.experiments.comparison.summaries import (
    Bootstrap,
    Scores,
    difference,
    interquartile_mean,
    mean_over_runs,
)
from folkzoo.experiments.reports.markup import latex_text, markdown_text
from folkzoo.experiments.results import Curves
from folkzoo.experiments.runs.pooling import pooled_curves
from folkzoo.experiments.runs.references import references_named
from tests.support import cli

HOSTILE = r"_50% λ & $x^2$ {ü} \input <b> 日"
EVALUATION = {"opponents": ["random"], "deals": 200, "curve_deals": 50, "snapshot_deals": 0}


@pytest.fixture(scope="module")
def runs(tmp_path_factory):
    folder = tmp_path_factory.mktemp("runs")
    train = {"steps": 3000, "games": 128, "hidden": [8]}
    base = {
        "game": "kuhn_poker",
        "train": train,
        "evaluation": EVALUATION,
        "compute": {"workers": 1},
    }
    sweep = {"seeds": [0, 1, 2], "grid": {"train.learning_rate": [1e-5, 0.03]}}
    run(base | {"sweep": sweep}, folder / "sweep")
    run(base | {"train": train | {"steps": 6000}}, folder / "longer")
    return folder


@pytest.mark.slow
def test_a_sweeps_points_are_paired_by_seed_and_a_lone_run_is_not(runs):
    (found,) = compare_runs([runs / "sweep", runs / "longer"])["measures"]
    slow, quick, longer = found["groups"]
    assert [slow["runs"], quick["runs"], longer["runs"]] == [3, 3, 1]
    table = run_table(runs / "sweep")
    results = np.array([row["against.random.mean"] for row in table]).reshape(2, 3)
    assert [slow["mean"], quick["mean"]] == pytest.approx(results.mean(axis=1))
    paired, lone, _ = found["differences"]
    assert paired["paired_by"] == ["seed"] and lone["paired_by"] == []
    margin = 4.303 * np.diff(results, axis=0).std(ddof=1) / 3**0.5
    assert np.diff(paired["ci95"])[0] / 2 == pytest.approx(margin, rel=0.05)
    assert lone["probability_of_improvement"] is None


def test_own_groups_of_agents_play_the_same_deals(runs):
    group = f"mine={runs}/sweep/runs/2-*"
    found = json.loads(
        cli("compare", group, "heuristic", "a=heuristic", "--json", "--deals", 300).out
    )
    (measure,) = found["measures"]
    assert [(each["name"], each["runs"]) for each in measure["groups"]] == [
        ("mine", 3),
        ("heuristic", 1),
        ("a", 1),
    ]
    assert measure["differences"][-1]["ci95"] == [0, 0]
    assert measure["groups"][1]["mean"] == pytest.approx(found["runs"][3]["against.random.mean"])


def test_tidy_tables_have_a_row_for_each_run_and_a_column_for_each_key(runs, tmp_path):
    cli("compare", runs / "sweep", "--out", tmp_path / "all.csv")
    for path in (tmp_path / "all.csv", runs / "sweep/runs.csv"):
        rows = list(csv.DictReader(path.read_text().splitlines()))
        keys = [(float(row["train.learning_rate"]), int(row["seed"])) for row in rows]
        assert keys == [(rate, seed) for rate in (1e-5, 0.03) for seed in range(3)]
        assert rows[0]["train.hidden"] == "[8]" and float(rows[0]["against.random.ci95_low"])


@pytest.mark.parametrize(
    ("suffix", "start"),
    [
        ("pdf", b"%PDF"),
        ("PNG", b"\x89PNG"),
        ("svg", b"<?xml"),
        ("html", b"<!doc"),
        ("md", b"**Chips"),
    ],
)
@pytest.mark.filterwarnings("ignore:Glyph")
@pytest.mark.slow
def test_the_suffix_chooses_the_format(runs, tmp_path, suffix, start):
    out = tmp_path / f"out.{suffix}"
    assert cli("compare", f"{HOSTILE}={runs}/longer", runs / "sweep", "--out", out).status == 0
    assert out.read_bytes().startswith(start)
    assert suffix not in ("html", "md") or b" <b> " not in out.read_bytes()


@pytest.mark.parametrize(
    "command",
    [
        "report DIR --out r.pdf",
        "compare DIR --out r.docx",
        "export DIR --out r.csv",
        "export-onnx senet champion --out r.pt",
        "play senet --out r.html",
    ],
)
def test_no_command_writes_one_format_under_anothers_name(runs, command, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    refused = cli(*command.replace("DIR", str(runs / "longer")).split())
    assert refused.status == 2 and command.split()[-1] in refused.err
    assert not list(tmp_path.iterdir())


def test_names_stay_text():
    assert latex_text("[a] -0.5 ± 1% ü") == r"{[}a] $-$0.5 $\pm$ 1\% \"{u}"
    assert markdown_text("a|b_c") == r"a\|b\_c"


@pytest.mark.slow
@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
@pytest.mark.filterwarnings("ignore:Glyph")
def test_a_figure_and_a_table_go_into_latex_unedited(runs, tmp_path):
    for name in ("figure.pdf", "table.tex"):
        cli("compare", f"{HOSTILE}={runs}/longer", runs / "sweep", "--out", tmp_path / name)
    (tmp_path / "paper.tex").write_text(
        r"\documentclass{article}\usepackage{graphicx}\begin{document}"
        r"\noindent\includegraphics[width=\linewidth]{figure}"
        r"\begin{table}[h]\centering\input{table}\caption{A}\end{table}\input{table}\end{document}"
    )
    command = ["pdflatex", "-interaction=nonstopmode", "paper.tex"]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0 and "Overfull" not in done.stdout, done.stdout


def test_curves_are_joined_by_steps():
    def straight(*steps):
        return Curves(
            curve=[{"steps": s, "opponent": "x", "mean": s, "ci95": [s, s]} for s in steps]
        )

    curve = pooled_curves([straight(0, 30, 60, 90), straight(0, 20, 40)]).curve
    assert [(p.steps, p.ci95) for p in curve] == [(s, [s, s]) for s in (0, 20, 40)]


def test_thirty_lines_differ_and_leave_the_panel_its_size():
    def drawn(lines):
        curve = [{"steps": s, "opponent": "x", "mean": s, "ci95": [0, 2]} for s in (0, 1)]
        figure = learning_curves(
            {f"train.entropy={n}": Curves(curve=curve) for n in range(lines)}, ""
        )
        figure.draw_without_rendering()
        return figure.axes[0]

    few, many = drawn(2), drawn(30)
    assert many.bbox.height > 0.95 * few.bbox.height
    styles = {(line.get_color(), line.get_linestyle(), line.get_marker()) for line in many.lines}
    assert len(styles) == 31


@pytest.mark.slow
@pytest.mark.parametrize(("seeds", "batches"), [(2, 64), (3, 1), (5, 1), (8, 64)])
def test_intervals_over_few_seeds_cover_the_truth(seeds, batches):
    rng, covered = np.random.default_rng(0), []
    for _ in range(400):
        luck = 3 * rng.normal(size=batches) * (batches > 1)
        one, other = (Scores(rng.normal(size=(seeds, 1)) + luck, (None,) * seeds) for _ in "ab")
        found = mean_over_runs(one), difference(one, other)[0], Bootstrap(rng, batches).middle(one)
        covered.append([each.low < 0 < each.high for each in found])
    assert (np.mean(covered, axis=0) > 0.925).all()


def test_two_seeds_that_agree_do_not_widen_the_error_of_the_deals():
    luck = np.random.default_rng(0).normal(size=64)
    alone, both = (mean_over_runs(Scores(np.tile(luck, (n, 1)), (None,) * n)) for n in (1, 2))
    assert both.margin == pytest.approx(alone.margin)


def test_the_interquartile_mean_and_the_chance_of_improvement():
    assert interquartile_mean(np.array([100.0, 1, 2, 3, 4, 5, -70, 6])) == 3.5
    one, other, worst = (
        Scores(np.c_[each], (None,) * 3) for each in ([1, 3, 5], [2, 3, 4], [0] * 3)
    )
    bootstrap = Bootstrap(np.random.default_rng(0), 1)
    assert bootstrap.improvement(one, other).mean == 0.5
    assert bootstrap.improvement(one, worst).ci95 == pytest.approx([0.025 ** (1 / 3), 1])


def test_a_repeat_is_not_another_run(runs, tmp_path):
    (found,) = compare_runs([runs / "longer"], against=["random", "random"], deals=20)["measures"]
    assert found["groups"][0]["runs"] == 1
    copy = shutil.copytree(runs / "longer", tmp_path / "copy")
    assert "copy repeats" in cli("compare", f"both={runs / 'longer'},{copy}").err


def test_a_run_from_before_a_key_existed_is_a_seed_like_the_rest(runs, tmp_path):
    seeds = [shutil.copytree(runs / f"sweep/runs/1-seed{n}", tmp_path / f"s{n}") for n in (0, 1)]
    about = json.loads((seeds[0] / "run.json").read_text())
    del about["config"]["evaluation"]["margin_over"]
    (seeds[0] / "run.json").write_text(json.dumps(about))
    assert [group["runs"] for group in compare_runs(seeds)["measures"][0]["groups"]] == [2]


@pytest.fixture(scope="module")
def widths(tmp_path_factory):
    """Two seeds each of two networks on Leduc poker, without curves."""
    folder = tmp_path_factory.mktemp("widths")
    evaluation = {"opponents": [], "curve_points": 0, "snapshot_deals": 0, "exploitability": True}
    for width in (32, 64):
        for seed in (0, 1):
            config = {"game": "openspiel:game=leduc_poker", "seed": seed, "evaluation": evaluation}
            train = {"steps": 10, "games": 4, "hidden": [width]}
            run(config | {"train": train}, folder / f"width{width}-{seed}")
    return sorted(folder.iterdir())


def nash_convs(sources):
    return compare_runs(sources, measures=["nash_conv"])["measures"][0]


@pytest.mark.parametrize(
    ("names", "shared"),
    [
        ("ppo-seed10 ppo-seed11", "ppo"),
        ("run1 run2", "run"),
        ("lr0.1_0 lr0.1_1", "lr0.1"),
        ("ppo-0-w32 ppo-1-w32", "ppo-w32"),
        ("seed0-w32 seed10-w32", "w32"),
        ("one two", "one and others"),
    ],
)
def test_a_group_is_named_by_what_its_runs_share(names, shared):
    assert _shared_name(names.split()) == shared


def test_groups_keep_the_setting_in_their_names(widths):
    assert [group["name"] for group in nash_convs(widths)["groups"]] == ["width32", "width64"]


def test_a_group_named_like_a_reference_stands_beside_it(widths):
    for sources in itertools.permutations([f"leduc/ppo={widths[0]}", "leduc/ppo"]):
        runs = {group["name"]: group["runs"] for group in nash_convs(sources)["groups"]}
        assert runs == {"leduc/ppo": 1, "leduc/ppo (reference)": 5}


def test_one_seed_is_taken_to_vary_as_the_seeds_that_it_is_compared_with(widths):
    found = nash_convs([widths[0], "leduc/ppo"])
    one, five = found["groups"]
    spread = np.std(references_named("leduc/ppo")["leduc/ppo"].scores, ddof=1)
    margin = np.diff(found["differences"][0]["ci95"])[0] / 2
    assert margin == pytest.approx(2.776 * spread * np.sqrt(1 + 1 / 5), rel=0.03)
    assert one["ci95"] is None and five["ci95"]
    assert nash_convs([widths[0], widths[2]])["differences"][0]["ci95"] is None


def test_a_run_without_a_curve_is_a_point_among_the_curves(widths):
    found = compare_runs([f"mine={widths[0]}", "leduc/ppo"], axis="seconds")
    (point,) = found["curves"]["mine"]["nash_conv_curve"]
    assert point["mean"] == found["runs"][0]["nash_conv.mean"] and point["seconds"] > 0
    assert compare_runs(widths)["curves"] == {}
