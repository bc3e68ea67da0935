"""The code blocks of the README and the docs, and a way to follow them as a reader would."""

import os
import re
from textwrap import dedent
from typing import NamedTuple

from ruamel.yaml import YAML
from support import ROOT, command

from taebench.base.files import write_text
from taebench.pipeline.smoke import override

_FENCE = re.compile(r'^( *)```(\w*)(?: title="(.+?)")?\n(.*?)^\1```$', re.S | re.M)
_HEADING = re.compile(r"^(#+) (.+)", re.M)
PAGES = ["README.md", "CHANGELOG.md", *sorted(f"docs/{path.name}" for path in ROOT.glob("docs/*.md"))]
AUTHOR = {
    f"GIT_{role}_{key}": value
    for role in ("AUTHOR", "COMMITTER")
    for key, value in (("NAME", "Test"), ("EMAIL", "test@example.invalid"))
}


class Block(NamedTuple):
    language: str
    # The file that it is saved as, or merged into.
    title: str
    text: str


def sections(page):
    """The text under each heading, with its subsections, by the heading's anchor."""
    text = (ROOT / page).read_text()
    fenced = [range(*found.span()) for found in _FENCE.finditer(text)]
    headings = [own for own in _HEADING.finditer(text) if not any(own.start() in span for span in fenced)]
    found = {}
    for place, heading in enumerate(headings):
        ends = (later.start() for later in headings[place + 1 :] if len(later[1]) <= len(heading[1]))
        anchor = re.sub(r"[^\w -]", "", heading[2].lower()).replace(" ", "-")
        found[anchor] = text[heading.start() : next(ends, None)]
    return found


def blocks(place, language=None):
    """The blocks of a page, or of one section, such as "docs/final.md#enter-a-method"."""
    page, _, anchor = place.partition("#")
    within = sections(page)[anchor] if anchor else (ROOT / page).read_text()
    found = [Block(kind, title, dedent(text)) for _, kind, title, text in _FENCE.findall(within)]
    return [block for block in found if language in (None, block.language)]


def follow(block, folder):
    """Returns what it printed."""
    if block.title == "params.yaml":
        override(folder / block.title, YAML(typ="safe").load(block.text))
    elif block.title:
        write_text(folder / block.title, block.text)
    else:
        program = {"sh": ["bash", "-e"], "python": ["python"]}[block.language]
        return command(*program, "-c", block.text, cwd=folder, env=os.environ | AUTHOR).stdout
    return ""
