"""The manual's pages, parsed as GitHub would."""

import dataclasses
import pathlib
import re

from markdown_it import MarkdownIt

ROOT = pathlib.Path(__file__).resolve().parents[2]


@dataclasses.dataclass(frozen=True)
class Block:
    page: str
    line: int
    language: str
    text: str

    def __str__(self):
        return f"{self.page}:{self.line}"

    def commands(self):
        """Of a shell block: each on one line, with its comment."""
        return re.sub(r"\s*\\\n\s*", " ", self.text).splitlines()


class Page:
    def __init__(self, name):
        self.name, self.folder = name, (ROOT / name).parent
        tokens = MarkdownIt().enable("table").parse((ROOT / name).read_text())
        inline = [child for token in tokens for child in token.children or ()]
        self.blocks = [
            Block(name, token.map[0] + 1, token.info, token.content)
            for token in tokens
            if token.type == "fence"
        ]
        self.formulas = [token.content for token in tokens if token.type == "code_block"]
        self.spans = [token.content for token in inline if token.type == "code_inline"]
        self.links = [link for t in inline if (link := t.attrGet("href") or t.attrGet("src"))]
        self.headings = [
            tokens[i + 1].content for i, token in enumerate(tokens) if token.type == "heading_open"
        ]
        self.anchors = {re.sub(r"[^\w -]", "", h.lower()).replace(" ", "-") for h in self.headings}


PAGES = {
    name: Page(name)
    for pattern in ("README.md", "docs/*.md", "examples/**/README.md")
    for name in sorted(str(path.relative_to(ROOT)) for path in ROOT.glob(pattern))
}
