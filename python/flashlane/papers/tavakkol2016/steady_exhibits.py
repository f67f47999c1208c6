"""The figures of the 2016 paper's sections 6 and 7."""

from collections.abc import Mapping, Sequence

import polars as pl

from flashlane import design
from flashlane.papers.charts import frame, size_curves
from flashlane.papers.paper import Data, Exhibit
from flashlane.papers.runs import IOPS, RESPONSE, Runs, stored
from flashlane.papers.tavakkol2016.measures import (
    BASELINE,
    INITIAL,
    PRESETS,
    READ_CLASSES,
    WRITE_CLASSES,
    by_class,
    fast_forward_errors,
)
from flashlane.report.curves import STEADY_CAPTION, steady_chart, steady_rows
from flashlane.report.kit import Axis, Block, Column, Figure, Table, bar_panels, lines
from flashlane.report.kit.theme import PALETTE

_WEAR = {"std": "steady_state.erase_counts.std", "range": "steady_state.erase_counts.range"}
_MOST_POINTS = 150


def _first_rounds(data: Data) -> Sequence[Block]:
    runs = data["replay"].where("workload", "prn-0").where("drive", "MLC").where("mode", "timed")
    curves = stored(runs.where("design", BASELINE).rows[0])["summary"]["steady_state"]["curves"]
    rows = frame(
        {"curve": label, "time": time_s, "response": response_us}
        for label, name in [("RT-REP", "rt_rep_us"), ("RT-SST", "rt_sst_us")]
        for time_s, response_us, round_ in zip(
            curves["time_s"], curves[name], curves["round"], strict=True
        )
        if round_ <= max(4, curves["round"][:16][-1])
    )
    y = Axis("response", "Mean response time (µs)", zero=False)
    chart = lines(rows, Axis("time", "Simulated time (s)"), y, "curve", points=True)
    caption = "RT-REP starts anew with each round. A very long replay shows more than four."
    return [Figure("figure-9", f"prn-0 on MLC under {BASELINE}", chart, rows, caption)]


def _replay(data: Data) -> Sequence[Block]:
    figures = []
    runs = data["replay"].where("workload", "exch").where("mode", "timed")
    for drive, group in runs.by("drive").items():
        rows = pl.concat(
            steady_rows(stored(row)["summary"], _MOST_POINTS).with_columns(
                strategy=pl.lit(row["design"])
            )
            for row in group.rows
        )
        chart = steady_chart(rows, "strategy", PALETTE)
        name = f"figure-10-{drive.lower()}"
        figures.append(Figure(name, f"exch on {drive}", chart, rows, STEADY_CAPTION))
    return figures


def _class_means(runs: Runs, figures: Mapping[str, str]) -> pl.DataFrame:
    """A row for each drive, class and dynamic strategy, with a column for each figure."""
    rows = []
    for drive, of_drive in runs.by("drive").items():
        for name, group in by_class(of_drive).items():
            means = {field: group.means(figure, BASELINE) for field, figure in figures.items()}
            rows += [
                {"drive": drive, "workloads": name, "strategy": strategy}
                | {field: it.get(strategy) for field, it in means.items()}
                for strategy in group.without("design", BASELINE).distinct("design")
            ]
    return frame(rows).cast(dict.fromkeys(figures, pl.Float64))


def _steady_gains(data: Data) -> Sequence[Block]:
    rows = pl.concat(
        _class_means(data["steady"], {"iops": it + IOPS, "response": it + RESPONSE}).with_columns(
            state=pl.lit(state)
        )
        for state, it in [("initial", INITIAL), ("steady", "")]
    )
    axes = [
        Axis("iops", "IOPS (ratio)", origin=1),
        Axis("response", "Response time (ratio)", origin=1),
    ]
    chart = bar_panels(rows, "strategy", axes, "state", width=400)
    caption = f"Ratios to {BASELINE}, in the first round and in the last window of the replay."
    return [Figure("figure-11", "Gains", chart, rows, caption, ["drive", "workloads"])]


def _wear(data: Data) -> Sequence[Block]:
    rows = _class_means(data["replay"], _WEAR)
    axes = [Axis("std", "Standard deviation (ratio)"), Axis("range", "Range (ratio)")]
    chart = bar_panels(rows, "strategy", axes, "workloads", width=400)
    caption = f"Ratios to {BASELINE}, over the whole replay. Lower is better."
    return [Figure("figure-12", "Erase counts of blocks", chart, rows, caption, ["drive"])]


def _fast_forward_error(data: Data) -> Sequence[Block]:
    return [
        "Figure 11 is fast-forwarded: most rounds have no clock. Figures 9, 10 and 12 time every "
        "round. These timed runs were made both ways.",
        Table(
            frame(fast_forward_errors(data["steady"], data["replay"])),
            [
                Column("figure", "Figure"),
                Column("runs", "Runs", "d"),
                Column("median", "Median error", ".1%"),
                Column("largest", "Largest error", ".1%"),
            ],
            "The two ways can stop after different amounts of writing, and wear grows with that.",
        ),
    ]


def _micro(data: Data) -> Sequence[Block]:
    return size_curves("figure-13", data["micro"], data["micro-authors"], BASELINE)


def _summary(data: Data) -> Sequence[Block]:
    rows = []
    for drive, runs in data["steady"].by("drive").items():
        tables = design.map_size(PRESETS[drive])["tables"]
        growth = {name: 1 + it["byte_increase"] for it in tables for name in it["strategies"]}
        means = {
            f"{side}_{field}": runs.where("class", *classes).means(figure, BASELINE)
            for side, classes in [("read", READ_CLASSES), ("write", WRITE_CLASSES)]
            for field, figure in [("iops", IOPS), ("time", RESPONSE)]
        }
        replayed = data["replay"].where("drive", drive)
        means |= {field: replayed.means(figure, BASELINE) for field, figure in _WEAR.items()}
        rows += [
            {"drive": drive, "strategy": strategy, "map": growth[strategy]}
            | {field: it.get(strategy) for field, it in means.items()}
            for strategy in runs.without("design", BASELINE).distinct("design")
        ]
    titles = {
        "map": "Mapping table",
        "read_iops": "Read IOPS",
        "write_iops": "Write IOPS",
        "read_time": "Read response",
        "write_time": "Write response",
        "std": "Erase deviation",
        "range": "Erase range",
    }
    columns = [Column("drive", "Drive"), Column("strategy", "Strategy")]
    columns += [Column(field, title, ".2f") for field, title in titles.items()]
    caption = (
        f"Ratios to {BASELINE} in steady state, on read-dominant and write-dominant workloads."
    )
    return [Table(frame(rows), columns, caption)]


EXHIBITS = [
    Exhibit("Figure 9: the first rounds", [], _first_rounds),
    Exhibit("Figure 10: replay", ["T12"], _replay),
    Exhibit("Figure 11: steady state", ["T11"], _steady_gains),
    Exhibit("Figure 12: wear", ["T13"], _wear),
    Exhibit("Figure 13: micro-benchmarks", ["T14", "T16", "T17"], _micro),
    Exhibit("The error of fast-forwarding", [], _fast_forward_error),
    Exhibit("Figure 14: summary", [], _summary),
]
