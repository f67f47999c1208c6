"""The report of a fit."""

import re
from collections.abc import Iterator

import altair as alt
import polars as pl

from flashlane.fitting.metrics import METRICS, TARGETS, kind_of
from flashlane.fitting.twin import Twin
from flashlane.report.kit import (
    Axis,
    Block,
    Column,
    Details,
    Fact,
    Figure,
    Notice,
    Page,
    Section,
    Table,
    lines,
)
from flashlane.report.kit.charts import base, colour, label_tooltip
from flashlane.report.kit.theme import BLUE, HEIGHT, MUTED, ORANGE, WIDTH

_RATIO_TICKS = (0.25, 0.5, 0.67, 0.8, 1, 1.25, 1.5, 2, 4)
_WORST_SHOWN = 10
_POINT_COLUMNS = [
    Column("job", "Job"),
    Column("tenant", "Tenant"),
    Column("metric", "Metric"),
    Column("use", "Use"),
    Column("measured", "Measured"),
    Column("simulated", "Simulated"),
    Column("error", "Error", "+.1%"),
]
_ERROR_COLUMNS = [
    Column("use", "Rows"),
    Column("figures", "Figures"),
    Column("points", "Points", ",d"),
    Column("median", "Median error", ".1%"),
    Column("target", "Target", ".0%"),
    Column("worst", "Worst", ".1%"),
]


def fit_page(twin: Twin) -> Page:
    points = pl.DataFrame([*twin.points], infer_schema_length=None)
    worst = pl.DataFrame(twin.worst(_WORST_SHOWN), infer_schema_length=None)
    errors = pl.DataFrame(twin.errors, infer_schema_length=None)
    sections = [
        Section("Errors", [Table(errors, _ERROR_COLUMNS, name="errors")]),
        Section("Measured against simulated", [*_cliffs(twin), *_figures(points)]),
        Section("The worst points", [Table(worst, _POINT_COLUMNS, name="worst")]),
        Section("All points", [Table(points, _POINT_COLUMNS, name="points")]),
        Section("What ran", [*twin.method, Details("The device file", twin.to_toml())]),
    ]
    facts = [
        Fact(f"{it['median']:.1%}", f"median test error in {it['figures']}")
        for it in twin.errors
        if it["use"] == "test" and it["target"]
    ]
    caution = Notice("Do not draw conclusions from this twin alone.", "bad")
    notices = [] if twin.quality == "good" else [caution]
    return Page(f"A twin of {twin.model}", twin.verdict, sections, twin.source, facts, notices)


def _cliffs(twin: Twin) -> Iterator[Block]:
    written, rate = Axis("written", "Written (GB)"), Axis("rate", "Bandwidth (MB/s)")
    colours = {"measured": ORANGE, "simulated": BLUE}
    for number, (name, curves) in enumerate(twin._curves.items(), 1):
        rows = pl.DataFrame(
            {"source": source, "written": end / 1e9, "rate": bytes_per_s / 1e6}
            for source, it in zip(colours, curves, strict=True)
            for end, bytes_per_s in zip(it.written_bytes, it.bytes_per_s, strict=True)
        )
        chart = lines(rows, written, rate, "source", colours=colours)
        caption = "Only the place of the cliff and the mean rate on each side of it are compared."
        yield Figure(
            f"cliff-{number}", f"Bandwidth against bytes written: {name}", chart, rows, caption
        )


def _figures(points: pl.DataFrame) -> Iterator[Block]:
    points = points.filter(pl.col("simulated") > 0)
    if points.is_empty():
        return
    rows = curve_rows(points.filter(pl.col("metric").is_in([*METRICS])))
    caption = (
        "Jobs whose names differ only in their last number form a curve. Filled points were "
        "fitted, and hollow ones were kept back to test the fit."
    )
    if not rows.is_empty():
        yield Figure("curves", "Curves", _curves(rows), rows, caption, views=["curve"])
    rows = points.with_columns(
        figures=pl.col("metric").replace_strict({it: kind_of(it) for it in points["metric"]}),
        ratio=pl.col("error") + 1,
    )
    caption = "Each dot is a row. A perfect twin would have them all on the line."
    yield Figure("ratios", "Every point", ratio_chart(rows), rows, caption)


def curve_rows(points: pl.DataFrame) -> pl.DataFrame:
    """A row for each measured and each simulated figure, with the longest curves first."""
    names = [re.sub(r"^.*[/:](test-)?|\.(fio|json)$", "", it) for it in points["job"]]
    parts = [re.fullmatch(r"(.*?)(\d+(?:\.\d+)?)(\D*)", it) for it in names]
    families = [f"{it[1]}N{it[3]}" if it else "other jobs" for it in parts]
    return (
        points.with_columns(
            name=pl.Series(names, dtype=pl.String),
            family=pl.Series(families, dtype=pl.String),
            step=pl.Series([float(it[2]) if it else 0.0 for it in parts]),
        )
        .with_columns(curve=pl.concat_str("family", "tenant", "metric", separator=" "))
        .sort(-pl.len().over("curve").cast(pl.Int64), "curve", "step")
        .unpivot(["measured", "simulated"], index=["curve", "name", "use"], variable_name="source")
    )


def _curves(rows: pl.DataFrame) -> alt.LayerChart:
    value = Axis("value", "Value, in the metric's unit")
    colours = colour(rows, "source", {"measured": ORANGE, "simulated": BLUE})
    x = alt.X("name", type="nominal", sort=None, title="Job", axis=alt.Axis(labelAngle=-30))
    chart = base().encode(x, value.y(), colours)
    tips = [*map(label_tooltip, ["name", "source", "use"]), value.tooltip()]
    layers = [
        chart.mark_line(),
        chart.mark_point(size=70, opacity=1).encode(tooltip=tips),
        chart.mark_circle(size=70, opacity=1).transform_filter("datum.use == 'fit'"),
    ]
    return alt.LayerChart(layer=layers, width=WIDTH, height=HEIGHT)


def ratio_chart(rows: pl.DataFrame) -> alt.LayerChart:
    # Over a narrow range, a log scale's own ticks would all lie below 1.
    is_narrow = rows["ratio"].is_between(_RATIO_TICKS[0], _RATIO_TICKS[-1]).all()
    ticks = _RATIO_TICKS if is_narrow else ()
    ratio = Axis("ratio", "Simulated over measured", ticks=ticks).logarithmic()
    dots = base().mark_circle(size=50, opacity=0.6)
    dots = dots.encode(
        ratio.x(),
        alt.Y("figures", type="nominal", sort=[*TARGETS], title=None),
        alt.YOffset("use", type="nominal"),
        colour(rows, "use", {"fit": ORANGE, "test": BLUE}),
        tooltip=[*map(label_tooltip, ["job", "tenant", "metric"]), ratio.tooltip()],
    )
    line = base().mark_rule(color=MUTED).transform_aggregate(rows="count()").encode(x=alt.datum(1))
    return alt.LayerChart(layer=[dots, line], width=WIDTH - 120, height=HEIGHT)
