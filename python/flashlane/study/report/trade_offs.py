"""Scatter plots: one objective against another, and each against what it costs."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import combinations, islice

import altair as alt
import polars as pl

from flashlane.report.kit import Axis, Block, Figure
from flashlane.report.kit.charts import colour, label_tooltip
from flashlane.report.kit.scatter import labels, plane, with_labels
from flashlane.report.kit.theme import (
    BLUE,
    COLUMN_HEIGHT,
    COLUMN_WIDTH,
    GREY,
    HALF_WIDTH,
    ORANGE,
    SKY,
    WIDTH,
)
from flashlane.report.wording import TIMES
from flashlane.study.measures import RESPONSE_TIME, Measure
from flashlane.study.question import Objective
from flashlane.study.report.scopes import MENU, Scopes

Panel = tuple[pl.DataFrame, Axis, Axis, str]
"""The rows, the two axes and the heading."""
MAPPING = Measure("mapping_table.bytes")
_FRONTS = {"Rank 0": BLUE, "Rank 1": SKY, "Baseline": ORANGE, "Other designs": GREY}
_SHAPES = {"Rank 0": "circle", "Rank 1": "square", "Baseline": "diamond", "Other designs": "circle"}
_DRAWN_FRONTS = 2
_HEIGHT = 340
_CLOSE_UP_DESIGNS = 12
_MOST_LABELS = 28
_TIES = "A label's +N counts other designs on its point."


def objective_axes(scopes: Scopes) -> dict[Objective, Axis]:
    """An axis for each objective's ratio. Fields have no dots, which Vega reads as paths."""
    axes = {}
    for objective in scopes.analysis.objectives:
        measure = objective.measure
        title = measure.title(f"{TIMES} baseline")
        if measure == RESPONSE_TIME:
            title = f"Response time ({TIMES} baseline)"
        axes[objective] = Axis(re.sub(r"\W", "_", measure.name) + "_ratio", title, ".3f")
    return axes


def in_round_units(measure: Measure, values: pl.Series) -> tuple[pl.Series, str]:
    """Bytes become kB, MB or GB, as suits the smallest. Returns the values and their title."""
    if not measure.unit.startswith("bytes"):
        return values, measure.title()
    least = min(values.filter(values > 0), default=0)
    power = sum(least >= 1000**it for it in range(1, 5))
    unit = ["B", "kB", "MB", "GB", "TB"][power] + measure.unit.removeprefix("bytes")
    return values / 1000**power, measure.title(unit)


def front_blocks(scopes: Scopes) -> Iterator[Figure]:
    ranked, axes = _ranked(scopes)
    if len(axes) < 2 or ranked.select(it.field for it in axes.values()).n_unique() < 2:
        return
    pairs = [*islice(combinations(axes.values(), 2), 4)]
    panels = [(ranked, x, y, "") for x, y in pairs]
    caption = "No design beats one of rank 0 on every count; rank 1 is the same once those are "
    caption += f"set aside. Differences that may be noise do not count. {_TIES}"
    title = "The objectives against each other"
    if len(axes) == 2:
        (first, x), (second, y) = axes.items()
        up, right = (
            "Up" if second.is_maximised else "Down",
            "right" if first.is_maximised else "left",
        )
        caption = f"{up} and to the {right} is better. {caption}"
        title = f"{first.measure.heading} against {second.measure.words}"
        if ranked["design"].n_unique() > 2 * _CLOSE_UP_DESIGNS:
            near = (pl.int_range(pl.len()).over(MENU) < _CLOSE_UP_DESIGNS) | pl.col("optimal")
            leaders = ranked.filter(near)
            closer = [it.fitted(leaders, [MENU]) for it in objective_axes(scopes).values()]
            panels = [
                (ranked, x, y, "All designs"),
                (leaders, closer[0], closer[1], "The leaders, close up"),
            ]
    yield _scatter(scopes, "pareto", title, panels, caption, fronts=len(axes) == 2)


def trade_off_blocks(scopes: Scopes) -> Iterator[Block]:
    ranked, axes = _ranked(scopes)
    gains = [axis for objective, axis in axes.items() if objective.measure.unit != "bytes"]
    wear = ranked["wear"], f"Spread of erase counts ({TIMES} baseline)"
    capacity = in_round_units(Measure("capacity_bytes"), ranked["capacity_bytes"])
    mapping = in_round_units(MAPPING, ranked["mapping_bytes"])
    for name, title, side, (values, heading) in [
        ("capacity", "capacity", "right", capacity),
        ("mapping-table", "the size of the mapping table", "left", mapping),
        ("wear-trade-off", "the evenness of wear", "left", wear),
    ]:
        rows = ranked.with_columns(cost=values).drop_nulls("cost")
        if gains and (rows.group_by(MENU).agg(pl.col("cost").n_unique())["cost"] > 1).any():
            cost = Axis("cost", heading).fitted(rows, [MENU])
            panels = [(rows, cost, gain, "") for gain in gains]
            caption = f"Further {side} is better. {_TIES}"
            yield _scatter(scopes, name, f"Performance against {title}", panels, caption)


def _ranked(scopes: Scopes) -> tuple[pl.DataFrame, dict[Objective, Axis]]:
    """The designs that have a rank and a place on every objective's axis."""
    axes = objective_axes(scopes)
    ratios = {axis.field: pl.col(f"ratio.{it.measure.name}") for it, axis in axes.items()}
    rows = scopes.rankings.drop_nulls("rank").with_columns(**ratios)
    rows = rows.filter(pl.all_horizontal(pl.col(*ratios).is_finite()))
    return rows, {it: axis.fitted(rows, [MENU]) for it, axis in axes.items()}


def _scatter(
    scopes: Scopes, name: str, title: str, panels: list[Panel], caption: str, fronts: bool = False
) -> Figure:
    is_baseline = pl.col("role") == "Baseline"
    front = pl.when(pl.col("rank") < _DRAWN_FRONTS).then(pl.format("Rank {}", "rank"))
    kind = pl.when(is_baseline).then("role").otherwise(front.fill_null(pl.col("role")))
    is_named = is_baseline | pl.col("design").is_in(scopes.analysis.named)
    is_notable = (pl.col("role") != "Other designs") | (pl.len() <= 2 * _CLOSE_UP_DESIGNS)
    text = pl.when(is_named | (is_notable & (pl.int_range(pl.len()) < _MOST_LABELS))).then("design")
    size = (HALF_WIDTH if len(panels) > 1 else WIDTH, _HEIGHT)
    size = (COLUMN_WIDTH, COLUMN_HEIGHT) if scopes.is_for_paper else size
    parts, charts = [], []
    for index, (rows, x, y, heading) in enumerate(panels):
        views = [
            with_labels(
                view.sort(~is_named, maintain_order=True), text, x, y, size, is_named
            ).reverse()
            for view in rows.partition_by(MENU)
        ]
        placed = pl.concat(views).with_columns(kind=kind, panel=index, x=x.field, y=y.field)
        parts.append(
            placed.select(
                MENU, "panel", "design", "rank", "kind", "x", "y", "label", "across", "down"
            )
        )
        # The first panel has every design, so its rows make the legend.
        chart = _points(parts[0], replace(x, field="x"), replace(y, field="y"), fronts)
        chart = chart.transform_filter(f"datum.panel == {index}")
        charts.append(chart.properties(width=size[0], height=size[1]))
        if heading:
            charts[-1].title = heading
    whole = alt.ConcatChart(concat=charts, columns=2, spacing=32)
    return Figure(name, title, whole, pl.concat(parts), caption, [MENU], scopes.exported)


def _points(rows: pl.DataFrame, x: Axis, y: Axis, fronts: bool) -> alt.LayerChart:
    kinds = [kind for kind in _SHAPES if kind in rows["kind"]]
    shapes = alt.Scale(domain=kinds, range=[_SHAPES[kind] for kind in kinds])
    dots = plane(x, y).mark_point(filled=True, size=80, opacity=1, stroke="white", strokeWidth=0.6)
    dots = dots.encode(
        colour(rows, "kind", _FRONTS),
        alt.Shape("kind:N", title=None, scale=shapes),
        tooltip=[label_tooltip("design"), Axis("rank", "Rank").tooltip(), x.tooltip(), y.tooltip()],
    )
    line = plane(x, y).mark_line(
        stroke=alt.expr(f"datum.rank ? '{SKY}' : '{BLUE}'"), strokeWidth=1.2
    )
    line = line.transform_filter(f"datum.rank < {_DRAWN_FRONTS}").encode(detail="rank:N")
    edges = [line] if fronts else []
    return alt.LayerChart(layer=[*edges, dots, labels(x, y)])
