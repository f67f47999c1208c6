"""The figures of He et al., and the comparison that the paper leaves out."""

from collections.abc import Sequence

from flashlane.papers.charts import frame, workload_bars
from flashlane.papers.he2014.claims import FILLS, FTLS, MERGES, VBP, merge_shares
from flashlane.papers.paper import Data, Exhibit
from flashlane.papers.runs import ERASES, OVERLOADED, RESPONSE, WRITE_THROUGHPUT
from flashlane.papers.verdict import RATIO
from flashlane.report.kit import Axis, Block, Column, Figure, Notice, Table, bars, lines

_RIVALS = ["FAST", "FAST with 16 merges", "page mapping", "DFTL"]


def _merges(data: Data) -> Sequence[Block]:
    rows = frame(
        {"case": f"{workload}, {ftl}", "kind": kind, "share": share}
        for workload, runs in data["ftls"].by("workload").items()
        for ftl in FTLS
        for kind in MERGES
        for share in merge_shares(runs, kind, ftl).values()
    )
    axis = Axis("share", "Share of merges", ".1%")
    chart = bars(rows, "case", axis, "kind", stacked=True, sideways=True)
    return [Figure("figure-10", "Kinds of merge", chart, rows)]


def _response(data: Data) -> Sequence[Block]:
    figures = {"Response time (µs)": RESPONSE}
    return [workload_bars("figure-11", "Mean response time", data["ftls"], figures, FTLS)]


def _throughput(data: Data) -> Sequence[Block]:
    figures = {"Writes (bytes/s)": WRITE_THROUGHPUT}
    return [workload_bars("figure-12", "Write throughput, saturated", data["ftls"], figures, FTLS)]


def _costs(data: Data) -> Sequence[Block]:
    pages = {"Reads (pages)": "flash.reads", "Writes (pages)": "flash.programs"}
    return [
        workload_bars("figure-13", "Flash reads and writes", data["ftls"], pages, FTLS),
        workload_bars("figure-14", "Erases", data["ftls"], {"Erases (blocks)": ERASES}, FTLS),
        _cost_by_fill(data),
    ]


def _cost_by_fill(data: Data) -> Figure:
    figures = {"page reads and writes": "flash.reads+flash.programs", "erases": ERASES}
    rows = frame(
        {"cost": cost, "workload": workload, "fill": percent, "ratio": ratio}
        for cost, figure in figures.items()
        for percent, fill in FILLS.items()
        for workload, ratio in data[f"ftls-{fill.name}"].ratios(figure, VBP, "FAST").items()
    )
    x, y = Axis("fill", "Flash that holds data (%)"), Axis("ratio", "VBP-FAST over FAST")
    chart = lines(rows, x, y, "workload", points=True)
    caption = "Not in the paper. The drive has 512 MiB of flash, so that VBlocks are collected."
    return Figure("figure-13-by-fill", "The cost against fill", chart, rows, caption, ["cost"])


def _lead(data: Data) -> Sequence[Block]:
    runs = data["ftls"]
    rows, answers = [], []
    for rival in _RIVALS:
        times, rates = runs.ratios(RESPONSE, rival, VBP), runs.ratios(WRITE_THROUGHPUT, VBP, rival)
        outrun = runs.where("design", rival, VBP).where(OVERLOADED, True)
        rows += [
            {"rival": rival, "workload": it, "time": time, "rate": rates.get(it)}
            | {"outrun": ", ".join(outrun.where("workload", it).distinct("design"))}
            for it, time in times.items()
        ]
        span = " to ".join(RATIO.show(end(rates.values())) for end in (min, max))
        answers.append(
            f"Against {rival}, VBP-FAST responds faster on "
            f"{sum(it > 1 for it in times.values())} of {len(times)} workloads, and has {span} the "
            "write throughput."
        )
    columns = [
        Column("rival", "Rival"),
        Column("workload", "Workload"),
        Column("time", "Lead in response time", ",.3~r"),
        Column("rate", "Lead in write throughput", ",.3~r"),
        Column("outrun", "Outrun by arrivals"),
    ]
    return [
        "How much of VBP-FAST's lead is left? The paper's baselines merge one block at a time. "
        "Here FAST also runs 16 merges at once, as many as a VBlock has planes. Page mapping and "
        "DFTL run on the same drive and buffer, where they never need to collect.",
        *(Notice(answer, "plain") for answer in answers),
        Table(frame(rows), columns, "Above 1, VBP-FAST is ahead by that factor."),
    ]


EXHIBITS = [
    Exhibit("Figure 10: merges", ["V1"], _merges),
    Exhibit("Figure 11: response time", ["V2", "V3"], _response),
    Exhibit("Figure 12: write throughput", ["V4"], _throughput),
    Exhibit("Figures 13 and 14: flash operations", ["V5"], _costs),
    Exhibit("Against stronger rivals", [], _lead),
]
