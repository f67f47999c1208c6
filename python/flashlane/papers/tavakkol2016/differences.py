"""Which of the paper's results need which rule of its first author's simulator."""

from collections.abc import Sequence
from dataclasses import replace

from flashlane.papers.authors import AUTHORS
from flashlane.papers.charts import frame
from flashlane.papers.paper import Alternative, Data, Exhibit
from flashlane.papers.runs import Runs
from flashlane.papers.tavakkol2016.measures import by_class, gains, share
from flashlane.papers.tavakkol2016.variants import FREEST
from flashlane.report.kit import Block, Column, Table

_ON_MLC = replace(AUTHORS, designs=FREEST, drives=["MLC"])


def _without(name: str, title: str, key: str, ours: str | bool) -> Alternative:
    return replace(_ON_MLC, name=name, title=title, keys={**AUTHORS.keys, key: ours})


ALTERNATIVES = [
    replace(_ON_MLC, name="but-1", title="the same, but F pairs planes", design_keys={}),
    _without("but-2", "the same, but an even preload", "initial.placement", "even"),
    _without("but-3", "the same, but reads go first", "scheduler.policy", "read-first"),
    _without("but-4", "the same, but reads are not only paired", "scheduler.pair_reads", False),
]


def _figures(runs: Runs) -> dict[str, float]:
    points = {name: gains(it) for name, it in by_class(runs).items()}
    shares = runs.means(share("program", "multiplane"))
    return {it: points["write-large"][it][0] for it in "DPF"} | {
        "share": shares["F"],
        "iops": max(points["read-small"][it][0] for it in "DPF"),
        "cut": max(1 - points["read-small"][it][1] for it in "DPF"),
        "both": max(runs.means("operation_mix.read.both").values()),
    }


def _table(data: Data) -> Sequence[Block]:
    studies = {"our rules": "strategies", "the simulator's rules": "strategies-authors"}
    studies |= {it.title: f"strategies-{it.name}" for it in ALTERNATIVES}
    published = {"D": 2.8, "P": 2.2, "F": 2.1, "share": None, "iops": 2.0, "cut": 0.17, "both": 0.0}
    rows = [{"rules": "published", **published}] + [
        {"rules": title, **_figures(data[name].where("drive", "MLC").where("design", *FREEST))}
        for title, name in studies.items()
    ]
    columns = [
        Column("rules", "Rules"),
        *(Column(it, it, ".2f") for it in "DPF"),
        Column("share", "F's multi-plane share", ".0%"),
        Column("iops", "Read-small IOPS", ".2f"),
        Column("cut", "Read-small cut", ".1%"),
        Column("both", "Reads of both kinds", ".2%"),
    ]
    return [
        "SSDSim-Sharp, a simulator of 2017 by the paper's first author, has four rules that the "
        "studies named -authors follow. Nothing proves that the paper ran that very code. Each "
        "of the last four rows leaves one rule out.",
        Table(
            frame(rows),
            columns,
            "On MLC. D, P and F give IOPS over CWDP's on the write-large class. The read-small "
            "figures are the best of those three. The last is the largest share of reads that are "
            "both interleaved and multi-plane.",
        ),
    ]


EXHIBIT = Exhibit("The first author's simulator", [], _table)
