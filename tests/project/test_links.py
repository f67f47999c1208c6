"""The manual hangs together."""

import re

import pytest

from pages import PAGES, ROOT, prose, text_of

SOURCES = (".rs", ".py", ".pyi", ".toml", ".txt", ".fio")


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, "CHANGELOG.md"])
def test_links_lead_somewhere(page):
    def is_broken(link):
        name, _, anchor = link.partition("#")
        target = (ROOT / page).parent / name if name else ROOT / page
        return not target.exists() or (anchor and anchor not in anchors(target))

    links = re.findall(r"\]\((?!https?:)([^)]+)\)", prose(page))
    assert list(filter(is_broken, links)) == []


def test_the_readme_lists_every_page():
    assert [page for page in PAGES[1:] if f"]({page})" not in text_of("README.md")] == []


def test_the_source_names_only_pages_that_exist():
    folders = ("crates", "python", "benchmarks", "examples")
    sources = (it for name in folders for it in (ROOT / name).rglob("*") if it.suffix in SOURCES)
    named = {page for it in sources for page in re.findall(r"docs/\w+\.md", text_of(it))}
    assert named - set(PAGES) == set()


def test_the_manual_stays_short():
    assert len(PAGES[1:]) <= 18
    assert sum(len(text_of(page).split()) for page in PAGES) <= 30_000
