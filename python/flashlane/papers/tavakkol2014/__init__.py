"""Tavakkol et al., 2014: the short paper on dynamic page allocation."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from statistics import fmean

from flashlane.papers import contests
from flashlane.papers import verdict as rule
from flashlane.papers.authors import AUTHORS
from flashlane.papers.charts import frame, size_curves
from flashlane.papers.contests import Contest
from flashlane.papers.paper import (
    Alternative,
    Claim,
    Data,
    Exhibit,
    Experiment,
    Paper,
    Reduction,
)
from flashlane.papers.runs import IOPS, RESPONSE, Runs, request_bytes
from flashlane.papers.tavakkol2016.measures import BASELINE, dynamic, sustainable
from flashlane.papers.verdict import LITTLE, RATIO, Cases, Part
from flashlane.report.kit import Block, Column, Table

_MEDIUM_BYTES = 32 * 1024
_SHRUNK = {"ssd-mlc": {"blocks_per_plane": 32}, "ssd-slc": {"blocks_per_plane": 16}}
_ORDER = "CWDP"
_SINGLE_PLANE = Alternative(
    "single-plane",
    "no multi-plane programs under F and C",
    design_keys=AUTHORS.design_keys,
    drives=["MLC"],
)


def _enterprise(runs: Runs) -> list[Part]:
    mixes = runs.where("drive", "SLC").by("class")
    modest, trend = {}, {}
    for mix, group in mixes.items():
        best = {
            request_bytes(it.rows[0]): max(dynamic(it.means(IOPS, BASELINE)).values())
            for it in group.by("workload").values()
        }
        modest[mix] = fmean(gain for size, gain in best.items() if size <= _MEDIUM_BYTES)
        trend[mix] = [modest[mix], best[max(best)]]
    iops = {mix: Contest(it, IOPS, BASELINE) for mix, it in mixes.items()}
    times = {mix: Contest(sustainable(it), RESPONSE, BASELINE) for mix, it in mixes.items()}
    return [
        rule.above("Best IOPS gain, mean of sizes up to 32 KiB", modest, 1 + LITTLE),
        rule.falls("That gain, then the gain at the largest size", trend, RATIO),
        contests.lead("Highest IOPS", iops, ["F", "PD", "DP"], lowest=False),
        contests.lead("Lowest response time", times, ["C", "CP", "CWDP"], lowest=True),
    ]


def _client(runs: Runs) -> list[Part]:
    mixes = runs.where("drive", "MLC").by("class")
    iops = {mix: Contest(it, IOPS, BASELINE) for mix, it in mixes.items()}
    return [contests.lead("Highest IOPS", iops, ["D"], lowest=False)]


def _striping(runs: Runs) -> list[Part]:
    """The paper does not say what it is better than, so the rival is the median other order."""

    def over_median(test: Callable[[str, Cases], Part], name: str, figure: str) -> Part:
        ratios, margins = {}, []
        for case, group in runs.by("drive", "workload").items():
            contest = Contest(group, figure)
            scores = contest.scores()
            others = sorted(scores.keys() - {_ORDER}, key=lambda it: (scores[it], it))
            rival = others[len(others) // 2]
            ratios[case] = scores[_ORDER] / scores[rival]
            margins += contest.margin(case, _ORDER, rival)
        return replace(test(f"{name}, over the median order's", ratios), margins=margins)

    return [
        over_median(rule.above, "IOPS", IOPS),
        over_median(rule.below, "Response time", RESPONSE),
    ]


def _orders(data: Data) -> Sequence[Block]:
    figures = {"IOPS": IOPS, "Response time": RESPONSE}
    rows = frame(
        {"case": case, "order": order}
        | {name: group.means(figure, _ORDER)[order] for name, figure in figures.items()}
        for case, group in data["order"].by("drive", "workload").items()
        for order in group.distinct("design")
    )
    columns = [Column("order", "Order"), *(Column(it, it, ".3f") for it in figures)]
    return [
        Table(rows, columns, f"F in each order, as ratios to F in the order {_ORDER}.", ["case"])
    ]


def _figure_2(data: Data) -> Sequence[Block]:
    return size_curves("figure-2", data["sizes"], data["sizes-authors"], BASELINE)


PAPER = Paper(
    "tavakkol2014",
    "Unleashing the Potentials of Dynamism for Page Allocation Strategies in SSDs",
    "Tavakkol, Arjomand and Sarbazi-Azad, ACM SIGMETRICS, 2014",
    [
        Experiment("sizes", Reduction(requests=2000, geometry=_SHRUNK), is_traced=False),
        Experiment("order", Reduction(requests=1000, geometry=_SHRUNK), is_traced=False),
    ],
    [
        Claim(
            "S1",
            "On SLC, F, PD and DP lead IOPS, most for small requests",
            "sizes",
            _enterprise,
            suspects=[AUTHORS],
        ),
        Claim(
            "S2",
            "On MLC, D has the highest IOPS",
            "sizes",
            _client,
            suspects=[AUTHORS, _SINGLE_PLANE],
        ),
        Claim(
            "S3",
            "Choosing free levels in the order CWDP stripes better",
            "order",
            _striping,
            (),
            [AUTHORS],
        ),
    ],
    [
        Exhibit("Figure 2: request sizes", ["S1", "S2"], _figure_2),
        Exhibit("Section 2: the order of the free levels", ["S3"], _orders),
    ],
)
