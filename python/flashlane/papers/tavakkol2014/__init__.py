"""Tavakkol et al., 2014: the short paper on dynamic page allocation."""

from collections.abc import Sequence
from statistics import fmean

from flashlane.papers import verdict as rule
from flashlane.papers.charts import size_curves
from flashlane.papers.paper import (
    SINGLE_PLANE,
    TODAY,
    Claim,
    Data,
    Exhibit,
    Experiment,
    Paper,
    Reduction,
)
from flashlane.papers.runs import IOPS, RESPONSE, Runs, request_bytes
from flashlane.papers.tavakkol2016.measures import BASELINE, dynamic, sustainable
from flashlane.papers.verdict import LITTLE, RATIO, Part
from flashlane.report.kit import Block

_MEDIUM_BYTES = 32 * 1024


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
    iops = {mix: it.means(IOPS, BASELINE) for mix, it in mixes.items()}
    times = {mix: sustainable(it).means(RESPONSE, BASELINE) for mix, it in mixes.items()}
    return [
        rule.above("Best IOPS gain, mean of sizes up to 32 KiB", modest, 1 + LITTLE),
        rule.falls("That gain, then the gain at the largest size", trend, RATIO),
        rule.lead("Highest IOPS", iops, ["F", "PD", "DP"], lowest=False),
        rule.lead("Lowest response time", times, ["C", "CP", "CWDP"], lowest=True),
    ]


def _client(runs: Runs) -> list[Part]:
    mixes = runs.where("drive", "MLC").by("class")
    iops = {mix: it.means(IOPS, BASELINE) for mix, it in mixes.items()}
    return [rule.lead("Highest IOPS", iops, ["D"], lowest=False)]


def _figure_2(data: Data) -> Sequence[Block]:
    return size_curves("figure-2", data["sizes"], data["sizes-single-plane"], BASELINE)


PAPER = Paper(
    "tavakkol2014",
    "Unleashing the Potentials of Dynamism for Page Allocation Strategies in SSDs",
    "Tavakkol, Arjomand and Sarbazi-Azad, ACM SIGMETRICS, 2014",
    [
        Experiment(
            "sizes",
            Reduction(
                requests=5000,
                geometry={"ssd-mlc": {"blocks_per_plane": 32}, "ssd-slc": {"blocks_per_plane": 16}},
            ),
        )
    ],
    [
        Claim(
            "S1", "On SLC, F, PD and DP lead IOPS, most for small requests", "sizes", _enterprise
        ),
        Claim("S2", "On MLC, D has the highest IOPS", "sizes", _client, (TODAY, SINGLE_PLANE)),
    ],
    [Exhibit("Figure 2: request sizes", ["S1", "S2"], _figure_2)],
)
