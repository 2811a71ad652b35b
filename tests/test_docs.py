"""The manual is true: its tables come from the code, its examples run, and its links work."""

import re
import shlex

import pytest
from typer.main import get_command

from folkzoo.experiments import load_config
from folkzoo.experiments.cli import app
from tests import doc_tables
from tests.released.surface import code_blocks
from tests.support import ROOT, run_examples

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]


def pages_with(fragment):
    pages = [page for page in PAGES if fragment in page.read_text()]
    return pytest.mark.parametrize("page", pages, ids=[page.stem for page in pages])


@pages_with("<!-- generated")
def test_generated_tables_are_current(page, rewrite):
    def generated(match):
        function, *arguments = match[2].split()
        return f"{match[1]}{getattr(doc_tables, function)(*arguments)}\n<!-- end -->"

    text = re.sub(
        r"(<!-- generated: (.*?) -->\n).*?<!-- end -->", generated, page.read_text(), flags=re.S
    )
    if rewrite:
        page.write_text(text)
    assert text == page.read_text(), "run pytest --rewrite"


@pages_with("```python")
def test_python_examples_run(page, tmp_path):
    assert run_examples(code_blocks(page, "python"), tmp_path).endswith("ran\n")


@pages_with("```yaml")
def test_config_examples_are_valid(page, tmp_path):
    for _, text in code_blocks(page, "yaml"):
        (tmp_path / "config.yaml").write_text(text)
        assert load_config(tmp_path / "config.yaml").game.make().name in text


@pages_with("```sh")
def test_commands_parse(page):
    lines = [
        shlex.split(line, comments=True)
        for _, text in code_blocks(page, "sh")
        for line in text.split("\n")
    ]
    for _, name, *arguments in (line for line in lines if line[:1] == ["folkzoo"]):
        assert get_command(app).commands[name].make_context(name, arguments).args == []


@pages_with("](")
def test_links_lead_somewhere(page):
    for target, anchor in re.findall(r"\]\(([\w./-]*)(?:#([\w-]+))?\)", page.read_text()):
        path = page.parent / target if target else page
        assert path.exists()
        assert not anchor or f"# {anchor.replace('-', ' ')}\n" in path.read_text().lower()


def test_every_metric_is_explained():
    sources = "".join(path.read_text() for path in (ROOT / "agents/learning").rglob("*.py"))
    metrics = set(re.findall(r'"(\w+_(?:loss|kl|norm|fraction))"', sources))
    assert len(metrics) > 6
    assert [
        name for name in metrics if f"`{name}`" not in (ROOT / "docs/configs.md").read_text()
    ] == []
