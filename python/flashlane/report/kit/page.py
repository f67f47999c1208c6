"""What a page holds."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Literal, TypeAlias

import altair as alt
import polars as pl

Chart: TypeAlias = (
    alt.Chart
    | alt.LayerChart
    | alt.FacetChart
    | alt.ConcatChart
    | alt.HConcatChart
    | alt.VConcatChart
)
Tone: TypeAlias = Literal["good", "fair", "bad", "plain"]


@dataclass(frozen=True)
class Figure:
    """A chart. One that starts from `charts.base()` draws `rows`; any other brings its own data."""

    name: str
    """Unique on its page. It names the exported file."""
    title: str
    chart: Chart
    rows: pl.DataFrame | None = None
    caption: str = ""
    views: Sequence[str] = ()
    """Columns of `rows` that become menus: the chart draws the rows of one choice at a time.
    Menus of the same name move together across the page."""
    exported: pl.Expr | None = None
    """Picks the rows whose views `write_figures` writes, a file each. By default, all."""


@dataclass(frozen=True)
class Column:
    field: str
    title: str
    format: str = ",.4~r"
    """For numbers, in d3-format's notation."""
    help: str = ""
    tones: Mapping[str, Tone] | None = None
    """Values to show as coloured badges."""


@dataclass(frozen=True)
class Table:
    """A table that sorts by any column. Without `columns`, it shows those of `rows`."""

    rows: pl.DataFrame
    columns: Sequence[Column] = ()
    caption: str = ""
    views: Sequence[str] = ()
    """As for a figure."""
    name: str = ""
    """The name of the exported files. A table without one is not exported."""
    exported: pl.Expr | None = None


@dataclass(frozen=True)
class Notice:
    text: str
    tone: Tone = "fair"


@dataclass(frozen=True)
class Details:
    """Preformatted text, folded under its summary."""

    summary: str
    text: str


Block: TypeAlias = str | Figure | Table | Notice | Details
"""A string is a paragraph."""


@dataclass(frozen=True)
class Section:
    title: str
    blocks: Sequence[Block]


@dataclass(frozen=True)
class Fact:
    """A headline figure."""

    value: str
    label: str


@dataclass(frozen=True)
class Page:
    title: str
    lead: str
    """The finding, in a sentence or two."""
    sections: Sequence[Section]
    """Sections without blocks are left out."""
    subtitle: str = ""
    facts: Sequence[Fact] = ()
    notices: Sequence[Notice] = ()

    def figures(self) -> Iterator[Figure]:
        for section in self.sections:
            yield from (block for block in section.blocks if isinstance(block, Figure))
