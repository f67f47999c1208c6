"""The figures and the table of Hu et al."""

from collections.abc import Sequence
from functools import partial

import polars as pl

from flashlane.papers.charts import frame, workload_bars
from flashlane.papers.hu2013.claims import BASIC, PLANE_WEAR, STATIC_ORDERS, SYNTHETIC
from flashlane.papers.paper import Data, Exhibit
from flashlane.papers.runs import ERASES, RESPONSE, stored
from flashlane.report.curves import CDF_CAPTION, cdf_chart, cdf_rows
from flashlane.report.kit import Axis, Block, Column, Figure, Table, bars
from flashlane.report.kit.theme import PALETTE

_TIME = {"Response time": RESPONSE}
_TIME_AND_WEAR = _TIME | {"Erases": ERASES}
_ALLOCATIONS = ["static basic", "static advanced", "dynamic basic", "dynamic advanced"]
_TABLE_5 = {
    "dev": (7.5, 7.5, 3.0, 3.9),
    "fin2": (39.5, 39.5, 2.1, 4.2),
    "msn": (85.5, 85.5, 5.5, 7.5),
    "ex": (267.0, 267.0, 2.1, 4.6),
    "fin1": (397.6, 273.3, 2.4, 4.5),
    "rad": (8.9, 8.4, 1.2, 4.0),
}


def _blind_and_wise(number: int, command: str, data: Data) -> Sequence[Block]:
    runs, designs = data["commands"], [command.format(it) for it in ("blind", "wise")]
    msn = runs.where("workload", "msn").first_seed()
    cdfs = pl.concat(
        cdf_rows(stored(row)["detail"], "all").with_columns(design=pl.lit(row["design"]))
        for design in [*designs, BASIC]
        for row in msn.where("design", design).rows
    )
    chart = cdf_chart(cdfs, "design", PALETTE)
    return [
        workload_bars(f"figure-{number}a", "Time and wear", runs, _TIME_AND_WEAR, designs, BASIC),
        Figure(f"figure-{number}b", "Response times under msn", chart, cdfs, CDF_CAPTION),
    ]


def _multiplane_reads(data: Data) -> Sequence[Block]:
    return [
        workload_bars(
            f"figure-11-{it}", f"{it.title()} allocation", runs, _TIME, ["multi-plane"], BASIC
        )
        for it, runs in data["reads"].by("drive").items()
    ]


def _interleave(data: Data) -> Sequence[Block]:
    runs = data["commands"]
    return [
        workload_bars("figure-12", "Time and wear", runs, _TIME_AND_WEAR, ["interleave"], BASIC)
    ]


def _allocation(data: Data) -> Sequence[Block]:
    figures = {
        "Reads": "latency_us.read.mean",
        "Writes": "latency_us.write.mean",
        "All requests": RESPONSE,
    }
    baseline = "dynamic basic"
    designs = [it for it in _ALLOCATIONS if it != baseline]
    return [
        workload_bars("figure-15", "Response time", data["allocation"], figures, designs, baseline)
    ]


def _plane_wear(data: Data) -> Sequence[Block]:
    runs = data["allocation"]
    rows = frame(
        {"workload": workload}
        | {it: runs.values(PLANE_WEAR, it)[workload] for it in _ALLOCATIONS}
        | {"published": ", ".join(map(str, _TABLE_5.get(workload, ())))}
        for workload in runs.distinct("workload")
    )
    columns = [Column(it, it.capitalize(), ",.1f") for it in _ALLOCATIONS]
    columns = [Column("workload", "Workload"), *columns, Column("published", "Published")]
    caption = "The standard deviation of erases over planes. It grows with a workload's length."
    return [Table(rows, columns, caption)]


def _orders(data: Data) -> Sequence[Block]:
    runs = data["orders"]
    traced = runs.without("workload", *SYNTHETIC)
    orders = "SSD1 to SSD6 have the orders WDPC, CWDP, CWDP, CDWP, CPDW and CDPW."
    narrow = ["SSD4", "SSD5", "SSD6"]
    first, *others = STATIC_ORDERS
    return [
        workload_bars("figure-17a", "Dynamic, eight channels", traced, _TIME, ["SSD2"], "SSD1"),
        workload_bars("figure-17b", "Dynamic, one channel", traced, _TIME, narrow, "SSD3", orders),
        workload_bars("figure-18", "Static, eight channels", runs, _TIME, others, first),
    ]


def _utilization(data: Data) -> Sequence[Block]:
    rows = frame(
        {"flash": row["design"], "operation": row["workload"], "busy": row["utilization.channel"]}
        for row in data["channel"].rows
    )
    chart = bars(rows, "flash", Axis("busy", "Time that the channel is busy", ".1%"), "operation")
    caption = "Simulated at saturation. Unlike the formulas, this counts command cycles."
    return [Figure("figure-19", "One channel", chart, rows, caption)]


EXHIBITS = [
    Exhibit("Figure 8: copyback", ["H1"], partial(_blind_and_wise, 8, "{} copyback")),
    Exhibit(
        "Figure 10: multi-plane writes", ["H2"], partial(_blind_and_wise, 10, "{} multi-plane")
    ),
    Exhibit("Figure 11: multi-plane reads", ["H3"], _multiplane_reads),
    Exhibit("Figure 12: interleaving", ["H4"], _interleave),
    Exhibit(
        "Figure 13: all commands", ["H10"], partial(_blind_and_wise, 13, "all with {} multi-plane")
    ),
    Exhibit("Figure 15: allocation", ["H5", "H12", "H6", "H7"], _allocation),
    Exhibit("Table 5: wear", ["H8"], _plane_wear),
    Exhibit("Figures 17 and 18: orders", ["H9"], _orders),
    Exhibit("Figure 19: channel utilisation", ["H11"], _utilization),
]
