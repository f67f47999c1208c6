"""Which designs lead, and at what price."""

from collections.abc import Iterator
from dataclasses import replace

import altair as alt
import polars as pl

from flashlane.report.kit import Axis, Block, Column, Figure, Table, bar_panels
from flashlane.report.kit.charts import colour, label_tooltip
from flashlane.report.kit.scatter import labels, plane, with_labels
from flashlane.report.kit.theme import BLUE, GREY, HALF_WIDTH, ORANGE, SKY, WIDTH
from flashlane.report.wording import TIMES
from flashlane.study.analysis import OPTIMAL_RANKS
from flashlane.study.report.scopes import MENU, ROLE_COLOURS, Scopes

_CRITERIA = {
    "iops": Axis("iops", f"IOPS ({TIMES} baseline)", ".3f", origin=1),
    "response_time": Axis("response_time", f"Response time ({TIMES} baseline)", ".3f", origin=1),
}
_MAPPING = Axis("mapping_mb", "Mapping table (MB)")
_WEAR = Axis("wear", f"Spread of erase counts ({TIMES} baseline)", ".3f")
_MAPPING_MB = (pl.col("mapping_bytes") / 1e6).alias(_MAPPING.field)
_FRONTS = {"Rank 0": BLUE, "Rank 1": SKY, "Baseline": ORANGE, "Other designs": GREY}
_SHAPES = {"Rank 0": "circle", "Rank 1": "square", "Baseline": "diamond", "Other designs": "circle"}
_SIZE = (HALF_WIDTH, 340)
_CLOSE_UP_DESIGNS = 12
_MOST_LABELS = 14


def ranking_blocks(scopes: Scopes) -> Iterator[Block]:
    yield _table(scopes)
    ranked = scopes.rankings.drop_nulls("rank")
    if ranked["design"].n_unique() < 2:
        return
    axes = [_CRITERIA[name].fitted(ranked, [MENU]) for name in scopes.analysis.criteria]
    if len(axes) == 2:
        yield _pareto(scopes, ranked, *axes)
    rows = scopes.charted(ranked).select(MENU, "design", "role", *scopes.analysis.criteria)
    chart = bar_panels(rows, "design", axes, "role", grouped=False, colours=ROLE_COLOURS)
    caption = "Bars start at the baseline. More IOPS and a shorter response time are better."
    title = "Each design against the baseline"
    yield Figure("performance", title, chart, rows, caption, [MENU], scopes.exported)


def trade_off_blocks(scopes: Scopes) -> Iterator[Block]:
    ranked = scopes.rankings.drop_nulls("rank").with_columns(_MAPPING_MB)
    gains = [_CRITERIA[name].fitted(ranked, [MENU]) for name in scopes.analysis.criteria]
    for name, title, cost in [
        ("mapping-table", "Performance against the size of the mapping table", _MAPPING),
        ("wear-trade-off", "Performance against the evenness of wear", _WEAR),
    ]:
        rows = ranked.drop_nulls(cost.field)
        if (rows.group_by(MENU).agg(pl.col(cost.field).n_unique())[cost.field] > 1).any():
            panels = [(rows, cost.fitted(rows, [MENU]), gain, "") for gain in gains]
            caption = "Further left costs less. A label's +N counts other designs on its point."
            yield _scatter(scopes, name, title, panels, caption)


def _table(scopes: Scopes) -> Table:
    criteria, modes = scopes.analysis.criteria, scopes.results.modes
    sources = {
        "rate": "iops",
        "mean": "latency_us.all.mean",
        "p99": "latency_us.all.p99",
        "amplification": "write_amplification",
    }
    means = scopes.means(sources).drop("role")
    rates = means.filter(mode="saturated").select(MENU, "design", "rate")
    rest = means.filter(mode="timed" if "timed" in modes else "saturated").drop("mode", "rate")
    rows = scopes.rankings.with_columns(_MAPPING_MB)
    for part in (rates, rest):
        rows = rows.join(part, on=[MENU, "design"], how="left", maintain_order="left")
    rows = rows.with_columns(note=pl.col("role").str.to_lowercase().replace("other designs", ""))
    rows = rows.with_columns(
        note=pl.when(pl.col("rank").is_null()).then(pl.lit("not ranked")).otherwise("note")
    )
    columns = [
        Column("rank", "Rank", "d", "Its Pareto front; no design beats one of rank 0"),
        Column("design", "Design"),
        Column(
            "note", "Role", tones={"optimal set": "good", "baseline": "fair", "not ranked": "bad"}
        ),
        *(Column(name, _CRITERIA[name].title, ",.3f") for name in criteria),
        Column("rate", "IOPS (requests/s)", ",.0f", "Saturated"),
        Column("mean", "Mean latency (µs)", ",.0f"),
        Column("p99", "p99 latency (µs)", ",.0f"),
        Column("amplification", "Write amp. (pages/page)", ",.2f"),
        Column(_MAPPING.field, _MAPPING.title, ",.3r"),
        Column("wear", f"Wear ({TIMES} baseline)", ",.2f", "Standard deviation of erase counts"),
    ]
    caption = (
        f"Ratios are to the baseline ({scopes.analysis.baseline}), workload by workload, and then "
        "averaged. The other figures are plain means. Click a heading to sort."
    )
    columns = [column for column in columns if column.field == "rank" or rows[column.field].count()]
    return Table(rows, columns, caption, [MENU])


def _pareto(scopes: Scopes, ranked: pl.DataFrame, iops: Axis, response_time: Axis) -> Figure:
    near = (pl.int_range(pl.len()).over(MENU) < _CLOSE_UP_DESIGNS) | (
        pl.col("rank") < OPTIMAL_RANKS
    )
    leaders = ranked.filter(near)
    panels = [(ranked, iops, response_time, "All designs")]
    if ranked["design"].n_unique() > 2 * _CLOSE_UP_DESIGNS:
        axes = (axis.fitted(leaders, [MENU]) for axis in _CRITERIA.values())
        panels.append((leaders, next(axes), next(axes), "The leaders, close up"))
    caption = (
        "Down and to the right is better. No design beats one of rank 0 on both counts; rank 1 is "
        "the same once those are set aside. Together they are the optimal set. A label's +N counts "
        "other designs on its point."
    )
    return _scatter(scopes, "pareto", "IOPS against response time", panels, caption, fronts=True)


def _scatter(
    scopes: Scopes,
    name: str,
    title: str,
    panels: list[tuple[pl.DataFrame, Axis, Axis, str]],
    caption: str,
    fronts: bool = False,
) -> Figure:
    """Scatter plots side by side, each of its rows, on its axes and under its title."""
    is_baseline = pl.col("role") == "Baseline"
    front = pl.when(pl.col("rank") < OPTIMAL_RANKS).then(pl.format("Rank {}", "rank"))
    kind = pl.when(is_baseline).then("role").otherwise(front.fill_null(pl.col("role")))
    size = _SIZE if len(panels) > 1 else (WIDTH, _SIZE[1])
    parts, charts = [], []
    for index, (rows, x, y, heading) in enumerate(panels):
        is_named = pl.col("role") != "Other designs"
        is_named |= pl.len() <= 2 * _CLOSE_UP_DESIGNS
        text = pl.when(is_baseline | (is_named & (pl.int_range(pl.len()) < 2 * _MOST_LABELS))).then(
            "design"
        )
        views = [
            with_labels(view.sort(~is_baseline, maintain_order=True), text, x, y, size).reverse()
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
        if heading and len(panels) > 1:
            charts[-1].title = heading
    whole = alt.HConcatChart(hconcat=charts, spacing=32)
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
    edges = [
        plane(x, y)
        .mark_line(color=_FRONTS[f"Rank {rank}"], strokeWidth=1.2)
        .transform_filter(f"datum.rank == {rank}")
        for rank in range(OPTIMAL_RANKS if fronts else 0)
    ]
    return alt.LayerChart(layer=[*edges, dots, labels(x, y)])
