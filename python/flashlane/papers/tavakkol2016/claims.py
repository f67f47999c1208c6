"""The claims of the 2016 paper, each with its measure. Gains are over CWDP."""

from dataclasses import replace
from functools import partial
from statistics import fmean, median

from flashlane import design
from flashlane.papers import contests
from flashlane.papers import verdict as rule
from flashlane.papers.authors import AUTHORS
from flashlane.papers.contests import Contest
from flashlane.papers.paper import Claim
from flashlane.papers.runs import IOPS, RESPONSE, Runs, divided, only
from flashlane.papers.tavakkol2016 import variants
from flashlane.papers.tavakkol2016.measures import (
    BASELINE,
    CLASSES,
    INITIAL,
    OPERATIONS,
    PRESETS,
    READ_CLASSES,
    WRITE_CLASSES,
    by_class,
    by_drive_and_class,
    degree,
    dynamic,
    gains,
    mean_by,
    ranks,
    share,
    sustainable,
    swings_us,
)
from flashlane.papers.verdict import CUT, FAR, LITTLE, NUMBER, RATIO, Part


def _map_sizes(_: Runs) -> list[Part]:
    # Table V prints 258 and 344 MB for SLC, which would be a drive of 704 GB and not its 700.
    published = {
        "MLC": ("176, 234", "F, P", "5% to 37%"),
        "SLC": ("256, 342", "D, F, P", "6% to 50%"),
    }
    parts = []
    for drive, (sizes, larger, bits) in published.items():
        tables = design.map_size(PRESETS[drive])["tables"]
        megabytes = ", ".join(f"{it / 1e6:.0f}" for it in sorted({it["bytes"] for it in tables}))
        grown = sorted(name for it in tables if it["byte_increase"] for name in it["strategies"])
        more = [it["bit_increase"] for it in tables[1:]]
        parts += [
            rule.exact(f"{drive}, table sizes in MB", megabytes, sizes),
            rule.exact(f"{drive}, strategies that need a fourth byte", ", ".join(grown), larger),
            rule.exact(f"{drive}, more bits an entry", f"{min(more):.0%} to {max(more):.0%}", bits),
        ]
    return parts


def _fairness(runs: Runs) -> list[Part]:
    fields = {
        (drive, op): Contest(group, f"fairness.{op}_std", BASELINE)
        for drive, group in runs.by("drive").items()
        for op in OPERATIONS
    }
    spread, by_degree = {}, {}
    for (drive, op), contest in fields.items():
        score = contest.scores()
        static = [value for name, value in score.items() if not degree(name)]
        spread[f"{drive} {op}s"] = max(static) / min(static)
        # The paper grants that degrees 1 and 2 may spread reads worse than no freedom does.
        degrees = {it: degree(it) for it in score if op == "program" or degree(it) not in (1, 2)}
        by_degree[f"{drive} {op}s"] = mean_by(score, degrees)
    leaders = {"MLC": ["F", "C", "P"], "SLC": ["F", "C", "P", "D"]}
    return [
        rule.unchanged("Least fair static strategy over the fairest", spread),
        rule.falls("Deviation at degrees 0 to 4 (reads: 0, 3, 4)", by_degree, RATIO),
        *(
            contests.lead(
                f"{drive}, lowest deviation",
                {f"{op}s": fields[drive, op] for op in OPERATIONS},
                names,
                lowest=True,
            )
            for drive, names in leaders.items()
        ),
    ]


def _static_order(runs: Runs) -> list[Part]:
    parts = []
    for letter, level, kind in [("D", "die", "interleaved"), ("P", "plane", "multiplane")]:
        series = {}
        for drive, group in runs.by("drive").items():
            for op in OPERATIONS:
                score = group.means(share(op, kind))
                places = {it: it.index(letter) for it in score if not degree(it)}
                series[f"{drive} {op}s"] = mean_by(score, places)
        parts.append(rule.falls(f"Share {kind}, with the {level} 1st to 4th", series, CUT))
    return parts


def _multiplane(runs: Runs) -> list[Part]:
    figure = share("program", "multiplane")
    free = runs.where("design", *filter(degree, runs.distinct("design")))
    fields = {drive: Contest(it, figure) for drive, it in free.by("drive").items()}
    of_f, of_d = ({drive: it.scores()[name] for drive, it in fields.items()} for name in "FD")
    return [
        contests.lead("Highest multi-plane share of programs", fields, ["D"], lowest=False),
        rule.below("F's share over D's", divided(of_f, of_d), 0.5),
    ]


def _combined_reads(runs: Runs) -> list[Part]:
    parts = []
    for drive, group in runs.by("drive").items():
        shares = group.means("operation_mix.read.both")
        most = max(shares, key=shares.__getitem__)
        part = rule.exact(f"{drive}, the largest share of such reads", f"{shares[most]:.0%}", "0%")
        others = f" ({most}); {shares[BASELINE]:.1%} under {BASELINE}"
        parts.append(replace(part, measured=part.measured + others))
    return parts


def _waits(runs: Runs) -> list[Part]:
    def typical(runs: Runs, op: str) -> dict[str, float]:
        groups = runs.by("drive").items()
        scores = {drive: dynamic(it.means(f"wait_us.{op}", BASELINE)) for drive, it in groups}
        return {drive: median(it.values()) for drive, it in scores.items() if it}

    late = {
        f"{drive} {op}s": only(group.means(f"wait_us.{op}", BASELINE), ["DPWC", "PDWC"])
        for drive, group in runs.by("drive").items()
        for op in OPERATIONS
    }
    reads = typical(runs.where("class", *READ_CLASSES), "read")
    return [
        rule.above("Wait with the channel last", rule.labelled(late), FAR),
        rule.below("Program wait, median dynamic strategy", typical(runs, "program"), 1 - LITTLE),
        rule.above("Read wait of the same, read-dominant workloads", reads, 1 - LITTLE),
    ]


def _best(drive: str, figure: str, published: list[float], runs: Runs) -> list[Part]:
    groups = by_class(runs.where("drive", drive))
    parts = []
    for name, value in zip(CLASSES.values(), published, strict=True):
        scores = dynamic(groups[name].means(figure, BASELINE))
        if figure == IOPS:
            parts.append(rule.up_to(f"IOPS, {name}", scores, RATIO, value))
        else:
            parts.append(rule.up_to(f"Cut in response time, {name}", rule.cuts(scores), CUT, value))
    return parts


def _pareto(runs: Runs) -> list[Part]:
    parts = []
    for drive, leader in [("MLC", "D"), ("SLC", "P")]:
        groups = by_class(runs.where("drive", drive))
        cases = {name: ranks(gains(group))[leader] for name, group in groups.items()}
        margins = [
            margin
            for name, group in groups.items()
            for label, figure in [("IOPS", IOPS), ("response time", RESPONSE)]
            for margin in Contest(group, figure, BASELINE).margins(
                f"{name}, {label}", [leader], lowest=figure == RESPONSE
            )
        ]
        part = rule.holds(f"{drive}, rank of {leader}", cases, NUMBER, "0", lambda it: it == 0)
        parts.append(replace(part, margins=margins))
    behind = {}
    for case, group in by_drive_and_class(runs).items():
        points = gains(group)
        third = [name for name in points if degree(name) == 3]
        best = max(third, key=lambda name: points[name][0] / points[name][1])
        behind[f"{case} {best}"] = ranks({name: points[name] for name in (best, "F")})[best]
    what = "Rank of the best of degree 3 against F alone"
    return [*parts, rule.holds(what, behind, NUMBER, "0", lambda it: it == 0)]


def _class_means(runs: Runs, figure: str) -> dict[str, float]:
    """For each drive, class and dynamic strategy."""
    groups = by_drive_and_class(runs).items()
    return rule.labelled({case: dynamic(it.means(figure, BASELINE)) for case, it in groups})


def _steady(runs: Runs) -> list[Part]:
    def change(runs: Runs, figure: str) -> dict[str, float]:
        return divided(_class_means(runs, figure), _class_means(runs, INITIAL + figure))

    parts = []
    for drive, iops, cut in [("MLC", 3.3, 0.56), ("SLC", 9.6, 0.32)]:
        own = runs.where("drive", drive)
        response_cuts = rule.cuts(_class_means(own, RESPONSE))
        parts += [
            rule.up_to(f"{drive}, IOPS", _class_means(own, IOPS), RATIO, iops),
            rule.up_to(f"{drive}, cut in response time", response_cuts, CUT, cut),
        ]
    reading, writing = (runs.where("class", *it) for it in (READ_CLASSES, WRITE_CLASSES))
    read_changes = {"IOPS": change(reading, IOPS), "response time": change(reading, RESPONSE)}
    return [
        *parts,
        rule.below("Write-dominant response ratio, steady over initial", change(writing, RESPONSE)),
        rule.unchanged("Read-dominant ratios, steady over initial", rule.labelled(read_changes)),
    ]


def _swing(runs: Runs) -> list[Part]:
    """The excerpts have no Exchange, so there it is judged on each workload of its class."""
    own = runs.where("drive", "MLC").where("class", WRITE_CLASSES[0]).by("workload")
    swings = {
        name: swings_us(it) for name, it in own.items() if name == "exch" or "exch" not in own
    }
    ratio = divided(
        {name: it[BASELINE] for name, it in swings.items()},
        {name: fmean(it[strategy] for strategy in "DPF") for name, it in swings.items()},
    )
    return [rule.sized("Range of RT-REP, CWDP over the mean of D, P and F", ratio, RATIO, 6)]


def _wear(runs: Runs) -> list[Part]:
    published = {"MLC": {"std": 0.88, "range": 0.87}, "SLC": {"std": 0.96, "range": 0.96}}
    return [
        rule.up_to(
            f"{drive}, cut in the {name} of erase counts",
            rule.cuts(
                _class_means(runs.where("drive", drive), f"steady_state.erase_counts.{name}")
            ),
            CUT,
            cut,
        )
        for drive, figures in published.items()
        for name, cut in figures.items()
    ]


def _micro_lead(runs: Runs, figure: str, leaders: list[str], *cases: str) -> Part:
    groups, is_time = runs.by("drive", "class"), figure == RESPONSE
    chosen = {it: sustainable(groups[it]) if is_time else groups[it] for it in cases}
    fields = {case: Contest(it, figure, BASELINE) for case, it in chosen.items()}
    what = "Lowest response time" if is_time else "Highest IOPS"
    return contests.lead(f"{what}, {' and '.join(cases)}", fields, leaders, lowest=is_time)


def _micro(runs: Runs) -> list[Part]:
    lead = partial(_micro_lead, runs)
    return [
        lead(IOPS, ["D"], "MLC 30% reads", "MLC 70% reads"),
        lead(IOPS, ["P"], "SLC 30% reads"),
        lead(RESPONSE, ["P"], "MLC 30% reads", "SLC 30% reads"),
        lead(RESPONSE, ["D"], "MLC 70% reads"),
        lead(RESPONSE, ["C", "CP"], "SLC 70% reads"),
    ]


def _micro_gains(runs: Runs) -> list[Part]:
    groups = runs.by("drive", "class").items()
    iops = {case: dynamic(it.means(IOPS, BASELINE)) for case, it in groups}
    of_d = {case: iops[case]["D"] for case in ("MLC 30% reads", "MLC 70% reads")}
    writing, reading = iops["SLC 30% reads"], iops["SLC 70% reads"]
    return [
        rule.above("MLC, IOPS of D", of_d, 1 + LITTLE),
        rule.above("SLC 70% reads, IOPS", reading),
        _micro_lead(runs, IOPS, ["F", "P", "D", "PD"], "SLC 70% reads"),
        rule.above(
            "SLC, gain at 30% reads over that at 70%", divided(writing, reading), 1 + LITTLE
        ),
    ]


_AUTHORS = [AUTHORS]
_GAINS = [variants.TODAY_LEADERS, variants.EXCERPT_LEADERS]
_CLOSE = [*_GAINS, variants.SEEDS]
_STEADY = [AUTHORS, variants.FULL_DRIVE]
_TODAY_REPLAY = variants.on_exchange(variants.TODAY_FREEST)
_REPLAY = [*variants.on_exchange(*_STEADY), variants.EXCERPT_FREEST]
CLAIMS = [
    Claim("T1", "Only P and F, and D on SLC, enlarge the mapping table", None, _map_sizes, ()),
    Claim(
        "T2",
        "Fairness is equal when static, and grows with freedom",
        "strategies",
        _fairness,
        [variants.SEEDS],
        [AUTHORS, variants.LONGER],
    ),
    Claim(
        "T3",
        "Dividing by die or plane earlier uses it more",
        "strategies",
        _static_order,
        (),
        _AUTHORS,
    ),
    Claim(
        "T4",
        "D uses multi-plane programs most, and F little",
        "strategies",
        _multiplane,
        _CLOSE,
        [AUTHORS, variants.AUTHORS_ON_EXCERPTS],
    ),
    Claim(
        "T5",
        "A late channel waits long; dynamism helps programs only",
        "strategies",
        _waits,
        _GAINS,
        _AUTHORS,
    ),
    Claim(
        "T6",
        "On MLC, dynamism raises IOPS by up to 3.2x",
        "strategies",
        partial(_best, "MLC", IOPS, [2.0, 1.3, 3.2, 2.8]),
        [*_GAINS, variants.DEPTH],
        _AUTHORS,
    ),
    Claim(
        "T7",
        "On MLC, dynamism cuts response time by up to 44%",
        "strategies",
        partial(_best, "MLC", RESPONSE, [0.17, 0.18, 0.44, 0.44]),
        _GAINS,
        _AUTHORS,
    ),
    Claim(
        "T8",
        "On SLC, dynamism raises IOPS by up to 9.6x",
        "strategies",
        partial(_best, "SLC", IOPS, [1.3, 1.2, 9.6, 3.4]),
        [*_GAINS, variants.DEPTH],
        _AUTHORS,
    ),
    Claim(
        "T9",
        "On SLC, dynamism cuts response time by up to 25%",
        "strategies",
        partial(_best, "SLC", RESPONSE, [0.03, 0.05, 0.25, 0.20]),
        _GAINS,
        _AUTHORS,
    ),
    Claim(
        "T10",
        "D is always Pareto-optimal on MLC, and P on SLC",
        "strategies",
        _pareto,
        _CLOSE,
        _AUTHORS,
    ),
    Claim(
        "T11",
        "The gains last in steady state, and those in time grow",
        "steady",
        _steady,
        [variants.TODAY_FREEST, variants.EXCERPT_FREEST],
        _STEADY,
    ),
    Claim(
        "T12",
        "CWDP's response time swings six times as widely",
        "replay",
        _swing,
        _TODAY_REPLAY,
        _REPLAY,
    ),
    Claim(
        "T13",
        "Dynamism evens out erase counts by up to 96%",
        "replay",
        _wear,
        _TODAY_REPLAY,
        _REPLAY,
    ),
    Claim(
        "T14",
        "Strategies of degree 3 lead the micro-benchmarks",
        "micro",
        _micro,
        suspects=_AUTHORS,
    ),
    Claim(
        "T15",
        "No read is both interleaved and multi-plane",
        "strategies",
        _combined_reads,
        (),
        _AUTHORS,
    ),
    Claim(
        "T16",
        "Degree 3 leads when sizes vary about their average",
        "averages",
        _micro,
        (),
        _AUTHORS,
    ),
    Claim(
        "T17",
        "Over all sizes, dynamism raises IOPS, most for writes",
        "micro",
        _micro_gains,
        suspects=[AUTHORS, variants.AUTHORS_AT_DEPTH],
    ),
]
