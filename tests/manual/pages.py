"""The manual's pages, and the examples, links and headings in them."""

import re
import shlex
from typing import NamedTuple

from programs import ROOT

PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/**/*.md"))]
_FENCED = re.compile(r"^```(\w*)\n(.*?)^```$", re.MULTILINE | re.DOTALL)


class Block(NamedTuple):
    place: str
    language: str
    text: str

    def __str__(self):
        return self.place

    def lines(self):
        """Each command of a shell block as its words, with `make run` spelled as `mien`."""
        for line in self.text.splitlines():
            words = shlex.split(line, comments=True)
            if words[:2] == ["make", "run"]:
                words = ["mien", *shlex.split("".join(words[2:]).removeprefix("ARGS="))]
            yield words


def name_of(page):
    """Its path in the repository, since pages in different folders may share a name."""
    return page.relative_to(ROOT).as_posix()


def text_of(page):
    return page.read_text(encoding="utf-8")


def prose(page):
    return _FENCED.sub("", text_of(page))


def blocks(*languages, pages=PAGES):
    """The fenced blocks in these languages, or in all."""
    found = []
    for page in pages:
        for fence in _FENCED.finditer(text := text_of(page)):
            line = text.count("\n", 0, fence.start()) + 1
            found.append(Block(f"{name_of(page)}:{line}", *fence.groups()))
    return [each for each in found if each.language in languages or not languages]


def distinct(examples):
    """Without the blocks that only repeat others: the same text, or commands that others run."""
    seen, kept = set(), []
    for block in sorted(examples, key=lambda block: -block.text.count("\n")):
        parts = {*map(tuple, block.lines())} if block.language == "sh" else {block.text}
        if not parts <= seen:
            seen |= parts
            kept.append(block)
    return [block for block in examples if block in kept]


def anchors(page):
    """As GitHub makes them of headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", each.lower()).replace(" ", "-") for each in headings}


def links(page):
    """The file and the anchor of each relative link."""
    for target in re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page)):
        name, _, anchor = target.partition("#")
        yield (page.parent / name).resolve() if name else page, anchor
