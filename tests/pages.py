"""The manual's pages, and the code in them."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *sorted(f"docs/{path.name}" for path in (ROOT / "docs").glob("*.md"))]
FENCE = re.compile(r"^```(\w*)\n(.*?)^```", re.MULTILINE | re.DOTALL)


def text_of(page):
    return (ROOT / page).read_text(encoding="utf-8")


def fenced(page):
    """Each block's language and code."""
    return FENCE.findall(text_of(page))


def blocks(page, language):
    return [code for its, code in fenced(page) if its == language]


def prose(page):
    return FENCE.sub("", text_of(page))
