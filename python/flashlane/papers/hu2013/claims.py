"""The claims of Hu et al., each with its measure."""

from typing import Any

import flashlane
from flashlane import design
from flashlane.papers import contests
from flashlane.papers import verdict as rule
from flashlane.papers.contests import Contest
from flashlane.papers.hu2013.channel_sharing import shared_pages
from flashlane.papers.paper import Alternative, Claim
from flashlane.papers.runs import ERASES, RESPONSE, Runs, divided, only
from flashlane.papers.verdict import CUT, LITTLE, NUMBER, RATIO, Part

BASIC = "basic"
_LOST_PAGES = "flash.invalidated_pages+flash.wasted_pages"
PLANE_WEAR = "erase_counts.plane_std"
COUNTED = ["dev", "msn", "ex"]
"""The workloads for which the paper counts lost pages."""
SYNTHETIC = ["syn1", "syn2", "syn3", "syn4"]
STATIC_ORDERS = ["S1", "S2", "S3", "S4", "S5", "S6"]
COMMAND_SETS = ("basic", "advanced")
# Between the reads of Fin2, which the paper calls too small, and those of MSN, which it does not.
_LARGE_READ_BYTES = 6 * 1024
_MORE_IN_ONE_CHANNEL = {
    "dev": 0.015,
    "fin2": 1.637,
    "msn": 0.955,
    "ex": 0.085,
    "fin1": 3.651,
    "rad": 0.002,
}

# SSDsim ages a drive by marking 70% of its pages invalid, so its victims hold almost nothing valid.
_CHEAP_GC = Alternative("cheap-gc", "SSDsim's nearly free collection", {"ftl.spare_factor": 0.7})
_NO_COPYBACK = Alternative("no-copyback", "copyback off", {"commands.copyback": "off"})
_NEW_DRIVE = Alternative("new", "a drive that does not collect", {"initial.state": "reads"})
# Interleaving alone fills the paper's channel, unless the pages of a command cost it less.
_FAST_BUS = Alternative(
    "fast-bus",
    "nearly free collection, and four pages crossing the channel in the time of one",
    {**_CHEAP_GC.keys, "timing.bus_rate": "160MT/s"},
)
_SSDSIM = (
    "In SSDsim (f411289, flash.c, line 2933) all pages of an interleaved two-plane write cross the "
    "channel in the time of one, which favours the designs that make such writes."
)


def _more_lost(runs: Runs, name: str) -> dict[str, float]:
    ratios = only(runs.ratios(_LOST_PAGES, name, BASIC), COUNTED)
    return {workload: ratio - 1 for workload, ratio in ratios.items()}


def _faster(what: str, runs: Runs, name: str, rival: str) -> Part:
    return contests.pair(rule.below, what, runs, RESPONSE, name, rival)


def _free_of_wear(what: str, runs: Runs, name: str) -> Part:
    return rule.below(what, runs.ratios(ERASES, name, BASIC), 1 + LITTLE)


def _copyback(runs: Runs) -> list[Part]:
    blind, wise = "blind copyback", "wise copyback"
    return [
        rule.sized("Blind, times more pages lost", _more_lost(runs, blind), NUMBER, 0.17, 2.87),
        rule.up_to("Blind, erases", runs.ratios(ERASES, blind, BASIC), RATIO, 17.8),
        rule.up_to("Blind, response time", runs.ratios(RESPONSE, blind, BASIC), RATIO, 7.7),
        _faster("Wise, response time", runs, wise, BASIC),
        _free_of_wear("Wise, erases", runs, wise),
    ]


def _multiplane_writes(runs: Runs) -> list[Part]:
    blind, wise = "blind multi-plane", "wise multi-plane"
    return [
        _faster("Blind, response time", runs, blind, BASIC),
        rule.sized("Blind, times more pages lost", _more_lost(runs, blind), NUMBER, 0.58, 1.04),
        rule.above("Blind, erases", runs.ratios(ERASES, blind, BASIC)),
        rule.unchanged("Wise, response time", runs.ratios(RESPONSE, wise, BASIC)),
    ]


def _two_page_cut() -> float:
    """The paper's figure is "for a two-page MPR command", and not for a workload."""

    def time_us(is_multiplane: bool) -> float:
        keys = {"allocation.strategy": "PDWC", "commands.multiplane_read": is_multiplane}
        read = "synthetic:requests=1,reads=100%,size=4KiB"
        summary = flashlane.run(read, flashlane.device("hu2013", keys)).summary
        return float(summary["latency_us"]["all"]["mean"])

    return 1 - time_us(True) / time_us(False)


def _multiplane_reads(runs: Runs) -> list[Part]:
    both = [it.ratios(RESPONSE, "multi-plane", BASIC) for it in runs.by("drive").values()]
    best = {workload: min(it[workload] for it in both) for workload in both[0]}
    suited = {
        row["workload"]
        for row in runs.rows
        if row["class"].startswith("read")
        and row["requests.read_bytes"] > _LARGE_READ_BYTES * row["requests.reads"]
    }
    return [
        rule.sized(
            "Cut in the time of one two-page read", {"idle die": _two_page_cut()}, CUT, 0.15
        ),
        rule.below("Read-dominant with large reads, response time", only(best, suited)),
        rule.unchanged("The others, response time", only(best, best.keys() - suited)),
    ]


def _interleave(runs: Runs) -> list[Part]:
    return [
        _faster("Response time", runs, "interleave", BASIC),
        _free_of_wear("Erases", runs, "interleave"),
    ]


def _dynamic_over_static(runs: Runs, figure: str) -> dict[str, float]:
    ratios = {it: runs.ratios(figure, f"dynamic {it}", f"static {it}") for it in COMMAND_SETS}
    return rule.labelled(ratios)


def _reads(runs: Runs) -> list[Part]:
    ratios = _dynamic_over_static(runs, "latency_us.read.mean")
    return [rule.above("Read response time, dynamic over static", ratios)]


def _channel_sharing(runs: Runs) -> list[Part]:
    named = runs.where("workload", *_MORE_IN_ONE_CHANNEL)
    ratios = divided(shared_pages(named, "dynamic basic"), shared_pages(named, "static basic"))
    what = "pages of a read that share a channel, dynamic over static"
    return [
        rule.sized(f"On {workload}, {what}", only(ratios, [workload]), RATIO, 1 + more)
        for workload, more in _MORE_IN_ONE_CHANNEL.items()
        if workload in named.distinct("workload")
    ] or [rule.above(what.capitalize(), {})]


def _writes(runs: Runs) -> list[Part]:
    ratios = _dynamic_over_static(runs, "latency_us.write.mean")
    return [rule.below("Write response time, dynamic over static", ratios)]


def _need_for_commands(runs: Runs) -> list[Part]:
    static = runs.ratios(RESPONSE, "static advanced", "static basic")
    dynamic = runs.without("workload", "ex").ratios(RESPONSE, "dynamic advanced", "dynamic basic")
    return [
        rule.below("Static, response time with them over without", static, 1 - LITTLE),
        rule.unchanged("Dynamic, the same; the paper excepts Ex", dynamic),
    ]


def _wear(runs: Runs) -> list[Part]:
    # The least and the greatest cut of table 5: 7.5 to 3.9, and 397.6 to 2.4.
    ours = rule.cuts(_dynamic_over_static(runs, PLANE_WEAR))
    return [rule.sized("Cut in the deviation of erases over planes", ours, CUT, 0.48, 0.994)]


def _orders(runs: Runs) -> list[Part]:
    traced, synthetic = runs.without("workload", *SYNTHETIC), runs.where("workload", *SYNTHETIC)
    pairs = [("SSD2", "SSD1"), ("SSD4", "SSD3"), ("SSD6", "SSD4"), ("SSD6", "SSD5")]
    ratios = {f"{a} over {b}": traced.ratios(RESPONSE, a, b) for a, b in pairs}
    static = {f"S6 over {it}": runs.ratios(RESPONSE, "S6", it) for it in STATIC_ORDERS}
    groups = synthetic.where("design", *STATIC_ORDERS).by("workload")
    times = {workload: Contest(it, RESPONSE, "S6") for workload, it in groups.items()}
    saved = rule.cuts(rule.labelled(ratios | static))
    return [
        *(_faster(f"Response time, {a} over {b}", traced, a, b) for a, b in pairs),
        contests.lead("Highest response time", times, ["S1"], lowest=False),
        contests.lead("Lowest response time", times, ["S6"], lowest=True),
        rule.up_to("Performance lost to a wrong order", saved, CUT, 0.60),
    ]


def _combined(runs: Runs) -> list[Part]:
    blind, wise = "all with blind multi-plane", "all with wise multi-plane"
    return [
        _faster("Response time, blind over wise", runs, blind, wise),
        _faster("Response time, wise over basic", runs, wise, BASIC),
        rule.above("Blind, erases", runs.ratios(ERASES, blind, BASIC)),
        _free_of_wear("Wise, erases", runs, wise),
    ]


def _channel(runs: Runs) -> list[Part]:
    mixes: dict[str, Any] = {
        it["commands"]: it for it in design.channels("hu2013")["designs"] if it["bus_width"] == 8
    }
    keys = {
        "geometry.chips_per_channel": 2,
        "geometry.oob_size": 0,
        "timing.bus_rate": "33.333MT/s",
    }
    example = design.channels(flashlane.device("hu2013", keys))["as_built"]
    plain_read = mixes["plain"]["one_chip_utilization"]["read"]
    both_write = mixes["both"]["one_chip_utilization"]["write"]
    example_write = example["utilization"]["interleaved"]["write"]
    chips = "{read} and {write}".format(**mixes["plain"]["chips_to_fill"])
    pins = "{pins_per_channel} and {pins}".format(**example)

    published = {
        "plain read": 0.725,
        "2 dies of 2 planes write": 0.691,
        "2 chips read": 1.0,
        "5 chips write": 1.0,
        "design example write": 0.94,
    }
    busy = {name: runs.values("utilization.channel", name) for name in runs.distinct("design")}
    simulated = divided(rule.labelled(busy), published)
    return [
        rule.exact("Formula, a plain read", f"{plain_read:.1%}", "72.5%"),
        rule.exact("Formula, an interleaved two-plane write", f"{both_write:.1%}", "69.1%"),
        rule.exact("Formula, the design example", f"{example_write:.0%}", "94%"),
        rule.exact("Chips that fill a channel, reading and writing", chips, "2 and 5"),
        rule.exact("Pins of a channel, and of four", pins, "17 and 68"),
        rule.holds(
            "Simulated utilisation over the published",
            simulated,
            RATIO,
            "within 1%",
            lambda ratio: abs(ratio - 1) <= 0.01,
        ),
    ]


CLAIMS = [
    Claim(
        "H1",
        "Blind copyback wears and slows; wise copyback helps",
        "commands",
        _copyback,
        suspects=[_CHEAP_GC],
    ),
    Claim(
        "H2",
        "Blind multi-plane writes are faster, and wear",
        "commands",
        _multiplane_writes,
        suspects=[_CHEAP_GC],
    ),
    Claim(
        "H3", "Multi-plane reads save 15%, and help only large reads", "reads", _multiplane_reads
    ),
    Claim("H4", "Interleaving is faster, at no cost in wear", "commands", _interleave),
    Claim("H5", "Static allocation reads faster", "allocation", _reads),
    Claim("H6", "Dynamic allocation writes faster", "allocation", _writes),
    Claim(
        "H7",
        "Advanced commands matter only when static",
        "allocation",
        _need_for_commands,
        suspects=[_NO_COPYBACK],
    ),
    Claim("H8", "Dynamic allocation spreads erases far more evenly", "allocation", _wear),
    Claim(
        "H9",
        "Channel, die, plane, chip is the best order",
        "orders",
        _orders,
        suspects=[_NEW_DRIVE, _FAST_BUS],
        remark=_SSDSIM,
    ),
    Claim(
        "H10",
        "All commands: fastest if blind, free of wear if wise",
        "commands",
        _combined,
        suspects=[_CHEAP_GC, _FAST_BUS],
        remark=_SSDSIM,
    ),
    Claim("H11", "The utilisations, chips and pins of a channel", "channel", _channel, ()),
    Claim(
        "H12",
        "Dynamic allocation puts more of a read in one channel",
        "allocation",
        _channel_sharing,
        (),
    ),
]
