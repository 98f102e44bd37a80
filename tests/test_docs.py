"""Every `python` block of the manual runs. Blocks fenced as `py` are illustrations."""

import re
from pathlib import Path

import pytest

from napari_sketchedges.cli.commands import app

ROOT = Path(__file__).resolve().parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
CHANGELOG = ROOT / "CHANGELOG.md"
BLOCK = re.compile(r"^( *)```python\n(.*?)^\1```$", re.MULTILINE | re.DOTALL)


def name_of(page):
    return page.relative_to(ROOT).as_posix()


def examples(page):
    """Each block, padded so that a traceback shows its line in the page."""
    text = page.read_text(encoding="utf-8")
    blocks = list(BLOCK.finditer(text))
    assert len(blocks) == text.count("```python"), f"a block of {name_of(page)} is not closed"
    return ["\n" * text.count("\n", 0, block.start(2)) + re.sub(f"(?m)^{block[1]}", "", block[2]) for block in blocks]


@pytest.mark.parametrize("page", [page for page in PAGES if examples(page)], ids=name_of)
def test_examples_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    namespace = {"__name__": "__main__"}
    for example in examples(page):
        exec(compile(example, str(page), "exec"), namespace)


def anchors(page):
    headings = re.findall(r"(?m)^#+ (.*)", page.read_text(encoding="utf-8"))
    return {re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, CHANGELOG], ids=name_of)
def test_links_lead_to_files_and_their_headings(page):
    for name, anchor in re.findall(r"\]\((?!\w+:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / name if name else page
        assert target.exists() and (not anchor or anchor in anchors(target)), f"{name}#{anchor}"


def test_the_flags_that_users_are_told_of_exist():
    commands = (app[name] for name in app if not name.startswith("-"))
    known = {name for command in commands for flag in command.assemble_argument_collection() for name in flag.names}
    of_benchmarks = ("benchmarks.md", "models.md")
    pages = [page.read_text(encoding="utf-8") for page in (*PAGES, CHANGELOG) if page.name not in of_benchmarks]
    named = {flag for page in pages for flag in re.findall(r"`(--[a-z][\w-]*)", page)}
    assert len(named) > 30 and named - known <= {"--help"}
