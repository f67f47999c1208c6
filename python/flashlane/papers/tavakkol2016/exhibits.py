"""The tables and figures of the 2016 paper, up to its section 5."""

from collections.abc import Mapping, Sequence

import altair as alt
import polars as pl

from flashlane import design
from flashlane.papers.charts import frame
from flashlane.papers.paper import Data, Exhibit
from flashlane.papers.runs import Runs
from flashlane.papers.tavakkol2016 import differences, steady_exhibits, tlc
from flashlane.papers.tavakkol2016.measures import (
    BASELINE,
    CLASSES,
    OPERATIONS,
    PRESETS,
    by_class,
    degree,
    gains,
    ranks,
)
from flashlane.report.kit import Axis, Block, Column, Figure, Table, bar_panels, bars, scatter
from flashlane.report.kit.charts import colour, label_tooltip
from flashlane.report.kit.theme import BLUE, GREY, ORANGE, WIDTH

_VIEWS = ["drive", "workloads"]
_MEANS = f"Each workload's figure is divided by {BASELINE}'s, then averaged over its class."
# Ranks 0 and 1 of tables VI and VII, in the order of the classes.
_PUBLISHED_FRONTS = {
    "MLC": [("D, F, P", "CD"), ("D", "CD, DW, P, F"), ("D", "P, F"), ("D", "DC, P, F")],
    "SLC": [("P", "CP, PD, C, F"), ("P, F", "D"), ("P", "PD, D, F"), ("P, F", "PD, D")],
}


def _views(runs: Runs) -> list[tuple[dict[str, str], Runs]]:
    return [
        ({"drive": drive, "workloads": name}, group)
        for drive, of_drive in runs.by("drive").items()
        for name, group in by_class(of_drive).items()
    ]


def _workloads(data: Data) -> Sequence[Block]:
    runs = data["strategies"].where("drive", "MLC").where("design", BASELINE).where("mode", "timed")
    rows = frame(
        {
            "workload": row["workload"],
            "source": "synthetic substitute" if row["synthetic"] else "real trace",
            "class": CLASSES.get(row["class"], row["class"]),
            "requests": row["requests.total"],
            "reads": row["requests.reads"] / row["requests.total"],
            **{
                op: row[f"requests.{op}_bytes"] / count / 1024 if count else None
                for op in ("read", "write")
                for count in [row[f"requests.{op}s"]]
            },
            "gap": 1e3 / offered if (offered := row["arrivals.offered_iops"]) else None,
        }
        for row in runs.rows
    )
    columns = [
        Column("workload", "Workload"),
        Column("source", "Source"),
        Column("class", "Class"),
        Column("requests", "Requests", ",d"),
        Column("reads", "Reads", ".0%"),
        Column("read", "Mean read (KiB)", ",.1f"),
        Column("write", "Mean write (KiB)", ",.1f"),
        Column("gap", "Mean gap (ms)", ",.1f"),
    ]
    return [Table(rows, columns, "The workloads as they were run.")]


def _map_sizes(_: Data) -> Sequence[Block]:
    tables = {drive: design.map_size(preset)["tables"] for drive, preset in PRESETS.items()}
    rows = frame(
        {
            "free": ", ".join(table["dynamic_levels"]) or "none",
            "strategy": table["strategies"][0],
            **{f"{drive}_bits": it[number]["entry_bits"] for drive, it in tables.items()},
            **{f"{drive}_mb": it[number]["bytes"] / 1e6 for drive, it in tables.items()},
        }
        for number, table in enumerate(tables["MLC"])
    )
    columns = [Column("free", "Free levels"), Column("strategy", "Such as")]
    for drive in tables:
        columns.append(Column(f"{drive}_bits", f"{drive} entry (bits)", "d"))
        columns.append(Column(f"{drive}_mb", f"{drive} table (MB)", ".0f"))
    return [Table(rows, columns, "The paper's 258 and 344 MB for SLC would be a drive of 704 GB.")]


def _by_strategy(name: str, title: str, runs: Runs, figures: Mapping[str, str]) -> Figure:
    """A panel for each operation, whose figure is given."""
    points = []
    for view, group in _views(runs):
        means = {op: group.means(figure, BASELINE) for op, figure in figures.items()}
        points += [
            view
            | {"strategy": it, "freedom": f"degree {degree(it)}" if degree(it) else "static"}
            | {op: means[op].get(it) for op in figures}
            for it in group.distinct("design")
        ]
    rows = frame(points).cast(dict.fromkeys(figures, pl.Float64))
    axes = [Axis(op, f"{op.title()}s (ratio)", origin=1).fitted(rows, _VIEWS) for op in figures]
    return Figure(name, title, bar_panels(rows, "strategy", axes, "freedom"), rows, _MEANS, _VIEWS)


def _fairness(data: Data) -> Sequence[Block]:
    figures = {op: f"fairness.{op}_std" for op in OPERATIONS}
    title = "Standard deviation of operations over planes"
    return [_by_strategy("figure-5", title, data["strategies"], figures)]


def _waits(data: Data) -> Sequence[Block]:
    figures = {op: f"wait_us.{op}" for op in OPERATIONS}
    return [_by_strategy("figure-7", "Mean wait of an operation", data["strategies"], figures)]


def _operations(data: Data) -> Sequence[Block]:
    kinds = {"interleaved": "interleaved", "multiplane": "multi-plane", "both": "both"}
    rows = frame(
        view
        | {"operation": f"{op}s", "mode": mode, "strategy": strategy, "kind": label, "share": share}
        for view, group in _views(data["strategies"])
        for mode, of_mode in group.by("mode").items()
        for op in OPERATIONS
        for kind, label in kinds.items()
        for strategy, share in of_mode.means(f"operation_mix.{op}.{kind}").items()
    )
    chart = bars(rows, "strategy", Axis("share", "Share of pages", ".1%"), "kind", stacked=True)
    caption = "Means over each class. The rest are plain commands. Claims use the timed runs."
    views = [*_VIEWS, "operation", "mode"]
    return [Figure("figure-6", "Pages in advanced commands", chart, rows, caption, views)]


def _performance(data: Data) -> Sequence[Block]:
    x = Axis("iops", f"IOPS over {BASELINE}'s", zero=False)
    y = Axis("response", f"Response time over {BASELINE}'s (log scale)", log=True)
    size = (WIDTH, 420)
    fronts = {"rank 0": BLUE, "rank 1": ORANGE, "others": GREY}
    label = pl.when((pl.col("front") != "others") | (pl.col("strategy") == BASELINE)).then(
        "strategy"
    )
    parts = []
    for view, group in _views(data["strategies"]):
        points = gains(group)
        rank = ranks(points)
        rows = frame(
            view
            | {"strategy": it, "front": list(fronts)[min(rank[it], 2)]}
            | dict(zip(("iops", "response"), points[it], strict=True))
            for it in sorted(points, key=rank.__getitem__)
        )
        parts.append(scatter.with_labels(rows, label, x, y, size))
    rows = pl.concat(parts)
    dots = scatter.plane(x, y).mark_circle(size=60, opacity=0.85)
    dots = dots.encode(
        colour(rows, "front", fronts), tooltip=[label_tooltip("strategy"), x.tooltip(), y.tooltip()]
    )
    chart = alt.LayerChart(layer=[dots, scatter.labels(x, y)], width=size[0], height=size[1])
    caption = f"{_MEANS} Lower right is better."
    return [Figure("figure-8", "IOPS and response time", chart, rows, caption, _VIEWS)]


def _fronts(data: Data) -> Sequence[Block]:
    rows = []
    for rules, view, group in (
        (rules, *it)
        for rules, name in [
            ("ours", "strategies"),
            ("the first author's", "strategies-authors"),
        ]
        for it in _views(data[name])
    ):
        points = gains(group)
        rank = ranks(points)
        published = _PUBLISHED_FRONTS[view["drive"]][
            list(CLASSES.values()).index(view["workloads"])
        ]
        ours = [
            ", ".join(_gain(it, points[it]) for it in points if rank[it] == front)
            for front in (0, 1)
        ]
        rows.append(
            view
            | {"published": " / ".join(published), "first": ours[0], "second": ours[1]}
            | {"rules": rules}
        )
    columns = [
        Column("workloads", "Class"),
        Column("published", "Published rank 0 / 1"),
        Column("first", "Our rank 0"),
        Column("second", "Our rank 1"),
    ]
    caption = f"In brackets: IOPS over {BASELINE}'s, and the cut in response time."
    return [Table(frame(rows), columns, caption, ["drive", "rules"])]


def _gain(strategy: str, point: tuple[float, float]) -> str:
    return f"{strategy} ({point[0]:.2f}x, {1 - point[1]:.1%})"


EXHIBITS = [
    Exhibit("Table IV: workloads", [], _workloads),
    Exhibit("Table V: mapping tables", ["T1"], _map_sizes),
    Exhibit("Figure 5: fairness", ["T2"], _fairness),
    Exhibit("Figure 6: kinds of operation", ["T3", "T4", "T15"], _operations),
    Exhibit("Figure 7: waiting", ["T5"], _waits),
    Exhibit("Figure 8: performance", ["T6", "T7", "T8", "T9"], _performance),
    Exhibit("Tables VI and VII: Pareto fronts", ["T10"], _fronts),
    differences.EXHIBIT,
    *steady_exhibits.EXHIBITS,
    tlc.EXHIBIT,
]
