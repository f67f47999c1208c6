"""The question that the paper could not ask: does dynamic allocation pay on a TLC drive?"""

from collections.abc import Sequence
from dataclasses import replace

from flashlane.papers.charts import frame
from flashlane.papers.contests import Contest
from flashlane.papers.paper import Alternative, Data, Exhibit
from flashlane.papers.runs import IOPS, OVERLOADED, RESPONSE, Runs
from flashlane.papers.tavakkol2016.measures import BASELINE, by_class, degree, share
from flashlane.papers.verdict import RATIO
from flashlane.report.kit import Block, Column, Notice, Table

_SEEDS = {"seeds": [1, 2, 3]}
_SUPERBLOCK = Alternative(
    "superblock",
    "the superblock FTL, without parity so that its spare is the same",
    {"ftl.kind": "superblock", "ftl.superblock.parity": False, "timing.program": "2ms"},
    designs=[BASELINE],
    study=_SEEDS,
)
_PAGE_UNIT = replace(
    _SUPERBLOCK,
    name="superblock-16k",
    title="the superblock FTL, mapping whole pages",
    keys={**_SUPERBLOCK.keys, "ftl.superblock.unit": "16KiB"},
)
_FREEST = Alternative("seeds", "more seeds", designs=[BASELINE, "F"], study=_SEEDS)
ALTERNATIVES = [_FREEST, _SUPERBLOCK, _PAGE_UNIT]

_SUPERBLOCKS = {"superblock": _SUPERBLOCK, "superblock, 16 KiB units": _PAGE_UNIT}
_MULTIPLANE = "Programs in multi-plane commands"
_FIGURES = {
    "IOPS": IOPS,
    "Response time": RESPONSE,
    "Read p99": "latency_us.read.p99",
    "Write amplification": "write_amplification_bytes",
}


def _superblocks(data: Data) -> Runs:
    return Runs(
        [
            row | {"design": name}
            for name, alternative in _SUPERBLOCKS.items()
            for row in data[f"tlc-{alternative.name}"].rows
        ]
    )


def _answer(data: Data) -> Sequence[Block]:
    strategies, superblocks = data["tlc"], _superblocks(data)
    freest = strategies.where("design", *_FREEST.designs)
    rows, gains, leads = [], [], []
    for name, group in by_class(Runs(strategies.rows + superblocks.first_seed().rows)).items():
        ratios = {title: group.means(figure, BASELINE) for title, figure in _FIGURES.items()}
        ratios[_MULTIPLANE] = group.where("mode", "saturated").means(share("program", "multiplane"))
        outrun = group.where(OVERLOADED, True).distinct("design")
        iops = ratios["IOPS"]
        ranked = sorted(strategies.distinct("design"), key=lambda it: -iops[it])
        static = next(it for it in ranked if not degree(it))
        free = next(it for it in ranked if degree(it))
        shown = {f"best static: {static}": static, f"best dynamic: {free}": free, "F": "F"}
        rows += [
            {"class": name, "design": label, "outrun": "yes" if design in outrun else "no"}
            | {title: it.get(design) for title, it in ratios.items()}
            for label, design in (shown | {it: it for it in _SUPERBLOCKS}).items()
        ]
        gains.append(iops[free] / iops[static])
        leads.append(iops["superblock"] / iops[ranked[0]])
    columns = [Column("class", "Class"), Column("design", "Design")]
    columns += [Column(title, title, ",.3~r") for title in _FIGURES]
    columns += [Column(_MULTIPLANE, _MULTIPLANE, ".0%"), Column("outrun", "Outrun by arrivals")]
    return [
        "Does dynamic allocation still pay on an aged TLC drive with suspension? All designs have "
        "the same flash, spare and write buffer. Page mapping maps 16 KiB pages, and the "
        "superblock FTL 4 KiB units unless it says otherwise.",
        Notice(
            f"The best dynamic strategy has {_span(gains)} the best static one's IOPS.", "plain"
        ),
        Notice(f"The superblock FTL has {_span(leads)} the IOPS of the best of the 65.", "plain"),
        Table(
            frame(rows),
            columns,
            f"The first four are ratios to {BASELINE}, with one seed.",
            ["class"],
        ),
        _intervals(Runs([*freest.rows, *data["tlc-seeds"].rows, *superblocks.rows])),
    ]


def _intervals(runs: Runs) -> Table:
    rows = frame(
        {"class": name, "pair": f"{design} over {rival}"} | vars(margin)
        for name, group in by_class(runs).items()
        for design, rival in [("F", BASELINE), *((it, "F") for it in _SUPERBLOCKS)]
        for margin in Contest(group, IOPS, BASELINE).margin(name, design, rival)
    )
    columns = [Column("class", "Class"), Column("pair", "IOPS of")]
    columns += [Column(it, it.title(), ".3f") for it in ("ratio", "low", "high")]
    return Table(rows, columns, "Over three seeds, with the 95% interval of each ratio.")


def _span(ratios: Sequence[float]) -> str:
    return f"{RATIO.show(min(ratios))} to {RATIO.show(max(ratios))}"


EXHIBIT = Exhibit("On a TLC drive", [], _answer)
