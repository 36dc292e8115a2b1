"""The guides' commands work as written, and no link in the documentation is dead."""

import re
import shlex
import shutil
from contextlib import ExitStack, redirect_stdout
from pathlib import Path
from urllib.parse import unquote, urlsplit

import pytest
from markdown_it import MarkdownIt

from storyweave.cli import main

ROOT = Path(__file__).parent.parent
GUIDES = [ROOT / "README.md", *sorted((ROOT / "docs/guides").glob("*.md"))]
PAGES = [
    *ROOT.glob("*.md"),
    *(page for folder in ("docs", "examples", "benchmarks") for page in (ROOT / folder).rglob("*.md")),
]
NOT_RUN = ("pip install ", "pytest")


def parsed(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def run_command(line):
    program, *arguments = shlex.split(line, comments=True)
    assert program == "storyweave", f"Cannot run {line!r}"
    with ExitStack() as stack:
        if arguments[-2:-1] == [">"]:
            *arguments, _, name = arguments
            stack.enter_context(redirect_stdout(stack.enter_context(open(name, "w", encoding="utf-8"))))
        assert main(arguments) == 0, line


def follow(page):
    """Run its blocks in order, and count them."""
    blocks = [
        token for token in parsed(page) if token.type in ("fence", "code_block") and token.info != "text"
    ]
    names = {}
    for block in blocks:
        if block.info == "python":
            exec(compile("\n" * (block.map[0] + 1) + block.content, page, "exec"), names)
            continue
        for line in map(str.strip, re.split(r"&&|\n", block.content.replace("\\\n", " "))):
            if line and not line.startswith(NOT_RUN):
                run_command(line)
    return len(blocks)


@pytest.fixture(scope="module")
def clone(tmp_path_factory):
    """One folder for all, as a reader has, so no guide may take another's file names."""
    folder = tmp_path_factory.mktemp("clone")
    shutil.copytree(ROOT / "examples", folder / "examples")
    return folder


@pytest.mark.parametrize("page", GUIDES, ids=lambda page: page.stem)
def test_a_guide_works_as_written(page, clone, monkeypatch):
    monkeypatch.chdir(clone)
    assert follow(page) > 0


def anchors(page):
    """As GitHub makes them: a repeated heading gains a number."""
    tokens, found = parsed(page), []
    for opening, inline in zip(tokens, tokens[1:], strict=False):
        if opening.type == "heading_open":
            text = "".join(child.content for child in inline.children)
            found.append(re.sub(r"[^\w\- ]", "", text.lower()).replace(" ", "-"))
    return {f"{name}-{n}" if (n := found[:at].count(name)) else name for at, name in enumerate(found)}


def dead_links(page):
    for child in (child for token in parsed(page) for child in token.children or ()):
        link = child.attrs.get("href") or child.attrs.get("src")
        if link and not (parts := urlsplit(link)).scheme:
            target = page.parent / unquote(parts.path) if parts.path else page
            if not target.exists() or (parts.fragment and unquote(parts.fragment) not in anchors(target)):
                yield link


def test_links_resolve():
    assert [f"{page.relative_to(ROOT)}: {link}" for page in PAGES for link in dead_links(page)] == []


def test_faults_in_a_page_are_found(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    page = tmp_path / "page.md"
    page.write_text(
        "# A `b`, c\n[1](#a-b-c) [2](page.md#d) ![3](e.png)\n```sh\nstoryweave export absent\n```\n"
    )
    assert list(dead_links(page)) == ["page.md#d", "e.png"]
    with pytest.raises(AssertionError, match="export absent"):
        follow(page)
