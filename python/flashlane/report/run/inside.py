"""Inside the drive: how its blocks were used, and what the host's writes cost."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

import altair as alt
import polars as pl

from flashlane.report.kit import Axis, Block, Figure, lines
from flashlane.report.kit.charts import base, colour, label_tooltip
from flashlane.report.kit.theme import FAINT, GREY, HALF_WIDTH, MUTED, PALETTE, WIDTH
from flashlane.report.run.latency import time_unit

Inside = Mapping[str, Any]
_HEIGHT = 200
_MOST_ERASE_ROWS = 40
_MOST_STRETCHES = 48
_NEARLY_EMPTY = 0.95
_WITHOUT_DATA = {"invalid": GREY, "lost to SLC mode": MUTED, "free": FAINT}


def inside_blocks(inside: Inside, block: str) -> Iterator[Block]:
    """`block` is what the FTL calls the flash that it erases as a whole."""
    samples = inside["samples"]
    if not samples[-1]["written_pages"]:
        return
    unit_s, unit = time_unit(samples[-1]["time_s"])
    time = Axis("time", f"Time ({unit})")
    table = pl.DataFrame(samples).with_columns(time=pl.col("time_s") / unit_s)
    colours = {name: PALETTE[it % len(PALETTE)] for it, name in enumerate(inside["streams"])}
    if samples[-1]["free_pages"] < _NEARLY_EMPTY * samples[-1]["pages"]:
        yield from _space(table, time, colours)
    yield from _amplification(table, time, inside["causes"], colours)
    yield from _blocks(inside, block, colours)


def _by_name(table: pl.DataFrame, names: Sequence[str], value: Any) -> pl.DataFrame:
    """A row for each time and name. `value` makes the figure from the name's number."""
    parts = [
        table.select("time", name=pl.lit(name), order=number, value=value(number))
        for number, name in enumerate(names)
    ]
    return (
        pl.concat(parts).fill_nan(None).drop_nulls().filter(pl.col("value").sum().over("name") > 0)
    )


def _space(table: pl.DataFrame, time: Axis, colours: Mapping[str, str]) -> Iterator[Figure]:
    # A superblock in SLC mode has fewer pages, and every run starts with none in that mode.
    pages = pl.col("pages").first() if "SLC cache" in colours else pl.col("pages")
    valid = _by_name(table, [*colours], lambda it: pl.col("valid_pages").list.get(it) / pages)
    others = [pl.col("invalid_pages").list.sum(), pages - pl.col("pages"), pl.col("free_pages")]
    rest = _by_name(table, [*_WITHOUT_DATA], lambda it: others[it] / pages)
    rows = pl.concat(
        [
            valid.with_columns(name="valid: " + pl.col("name")),
            rest.with_columns(pl.col("order") + len(colours)),
        ]
    )
    shades = {f"valid: {name}": it for name, it in colours.items()} | _WITHOUT_DATA
    share = Axis("value", "Share of the flash (%)", ".2%")
    free = Axis("value", "Free pages (% of the flash)", ".3%", zero=False)
    close_up = lines(rows, time, free, width=HALF_WIDTH, height=_HEIGHT)
    panels = [_stack(rows, time, share, shades, HALF_WIDTH)]
    if "free" in rows["name"]:
        panels.append(close_up.transform_filter("datum.name == 'free'"))
    caption = "Valid data is coloured by the stream whose blocks hold it. The right-hand chart "
    caption += "shows the free pages close up."
    chart = alt.HConcatChart(hconcat=panels, spacing=32)
    yield Figure("space", "Space over time", chart, rows, caption)


def _amplification(
    table: pl.DataFrame, time: Axis, causes: Sequence[str], colours: Mapping[str, str]
) -> Iterator[Figure]:
    # The last stretch takes in the one before, as it may be too short to mean anything.
    starts = table.head(max(1, table.height - 2))
    table = pl.concat([starts.gather_every(-(-table.height // _MOST_STRETCHES)), table.tail(1)])

    def growth(column: str, number: int) -> pl.Expr:
        return pl.col(column).list.get(number).diff()

    written = pl.when(pl.col("written_pages").diff() > 0).then(pl.col("written_pages").diff())
    rows = _by_name(table, causes, lambda it: (growth("programs", it) / written).backward_fill())
    if set(rows["name"]) - {"host"}:
        axis = Axis("value", "Pages programmed (per page written)")
        chart = _stack(rows, time, axis, dict(zip(causes, [*PALETTE, GREY], strict=False)), WIDTH)
        chart = chart.mark_area(interpolate="step-before")
        caption = "The top edge is the write amplification in each stretch of time."
        yield Figure(
            "amplification", "Write amplification over time, by cause", chart, rows, caption
        )

    def since_start(number: int) -> pl.Expr:
        writes, moves = (pl.col(it).list.get(number) for it in ("writes", "moves"))
        return pl.when(writes > 0).then(1 + moves / writes)

    rows = _by_name(table, [*colours], since_start)
    if rows["name"].n_unique() > 1 and (rows["value"] > 1).any():
        axis = Axis("value", "Write amplification (flash/host)")
        curves = lines(rows, time, axis, "name", colours=colours, height=_HEIGHT)
        caption = (
            "Since the start. A move counts against the stream that the host wrote the data to."
        )
        yield Figure("streams", "Write amplification over time, by stream", curves, rows, caption)


def _stack(
    rows: pl.DataFrame, time: Axis, value: Axis, colours: Mapping[str, str], width: int
) -> Any:
    area = (
        base()
        .mark_area()
        .encode(
            time.x(nice=False),
            value.y().stack("zero"),
            colour(rows, "name", colours),
            order="order:Q",
            tooltip=[label_tooltip("name"), time.tooltip(), value.tooltip()],
        )
    )
    return area.properties(width=width, height=_HEIGHT)


def _blocks(inside: Inside, block: str, colours: Mapping[str, str]) -> Iterator[Figure]:
    if not inside["blocks"]:
        return
    rows = pl.DataFrame(inside["blocks"])
    step = (
        int(rows["erases"].to_numpy().max() - rows["erases"].to_numpy().min()) // _MOST_ERASE_ROWS
        + 1
    )
    rows = rows.group_by(
        "stream", "valid_share", pl.col("erases") // step * step, maintain_order=True
    ).sum()
    rows = rows.with_columns(pl.col("stream").replace_strict(dict(enumerate(colours))))
    valid = Axis("valid_share", f"Valid share of a {block} (%)", ".0%")
    count = Axis("blocks", f"Full {block}s (count)", ",d")
    has_erases = rows["erases"].n_unique() > 1
    width = HALF_WIDTH if has_erases else WIDTH
    across = valid.x(domain=[-0.02, 1.02])
    streams, tips = colour(rows, "stream", colours), [label_tooltip("stream"), valid.tooltip()]
    histogram = (
        base()
        .transform_aggregate(blocks="sum(blocks)", groupby=["stream", "valid_share"])
        .mark_bar(size=width / 60)
        .encode(across, count.y().stack("zero"), streams, tooltip=[*tips, count.tooltip()])
    )
    panels = [histogram]
    caption = f"Collection is cheap while some {block}s lie far to the left."
    if has_erases:
        erases = Axis("erases", "Erases in this run (count)", ",d")
        sizes = alt.Size("blocks:Q", legend=None, scale=alt.Scale(range=[12, 220]))
        dots = base().mark_circle(opacity=0.65)
        upward = erases.y(padding=10, nice=False).axis(format=",d", tickMinStep=1)
        panels.append(
            dots.encode(
                across, upward, streams, sizes, tooltip=[*tips, erases.tooltip(), count.tooltip()]
            )
        )
        caption += f" On the right, a dot's area grows with its {block}s."
    chart = alt.HConcatChart(
        hconcat=[it.properties(width=width, height=_HEIGHT) for it in panels], spacing=32
    )
    yield Figure("blocks", f"Valid share and erases by {block}, at the end", chart, rows, caption)
