"""The claims of He et al., each with its measure."""

from dataclasses import replace

from flashlane.papers import verdict as rule
from flashlane.papers.paper import EXCERPTS, Alternative, Claim
from flashlane.papers.runs import ERASES, RESPONSE, WRITE_THROUGHPUT, Row, Runs, divided
from flashlane.papers.verdict import CUT, MAJORITY, RATIO, Part

VBP = "VBP-FAST"
FTLS = ["BAST", "FAST", "KAST", VBP]
MERGES = ["full", "partial", "switch"]

# The sizes, read share and gap of the substitute for LiveMapsBE. The span makes its writes updates.
_IN_ORDER = {
    "livemapsbe": "synthetic:requests=1e6,reads=77.6%,size=exponential:55KiB/exponential:63KiB,"
    "align=4KiB,gap=2.361ms,sequential=100%,span=256MiB"
}
SEQUENTIAL = Alternative(
    "sequential", "a wholly sequential LiveMapsBE", designs=FTLS, generators=_IN_ORDER
)
_EXCERPTS = replace(EXCERPTS, designs=FTLS)
_DEPTH_ONE = Alternative(
    "depth-1",
    "throughput at a queue depth of 1",
    {"host.queue_depth": 1},
    designs=FTLS,
    study={"modes": ["saturated"]},
)


def _over_response_time(runs: Runs) -> Runs:
    def rate(row: Row) -> float | None:
        time_us = row["latency_us.write.mean"]
        return (
            row["requests.write_bytes"] / row["requests.writes"] / time_us * 1e6
            if time_us
            else None
        )

    return Runs([row | {WRITE_THROUGHPUT: rate(row)} for row in runs.where("mode", "timed").rows])


_BY_RESPONSE = Alternative(
    "by-response", "throughput as bytes over write response time", reread=_over_response_time
)
# On 512 MiB of flash, a run is long enough for VBlocks to be collected.
FILLS = {
    percent: Alternative(
        f"fill-{percent}",
        f"a small drive that is {percent}% full",
        {
            "geometry.chips_per_channel": 1,
            "geometry.blocks_per_plane": 128,
            "ftl.spare_factor": (100 - percent) / 100,
            "initial.state": "full",
        },
        designs=["FAST", "KAST", VBP],
        study={"modes": ["saturated"]},
    )
    for percent in (10, 25, 50, 78)
}
_FILLED_SEQUENTIAL = replace(
    FILLS[25],
    name="fill-25-sequential",
    title=f"{FILLS[25].title} and {SEQUENTIAL.title}",
    generators=_IN_ORDER,
)


def by_pattern(runs: Runs) -> tuple[Runs, Runs]:
    """The random workloads and the sequential ones, which the paper tells apart by request size."""
    large = [name for name in runs.distinct("class") if name.endswith("large-sized")]
    return runs.without("class", *large), runs.where("class", *large)


def merge_shares(runs: Runs, kind: str, ftl: str) -> dict[str, float]:
    total = "+".join(f"merges.{it}" for it in MERGES)
    return divided(runs.values(f"merges.{kind}", ftl), runs.values(total, ftl))


def _merges(runs: Runs) -> list[Part]:
    random, sequential = by_pattern(runs)
    full = rule.labelled({ftl: merge_shares(random, "full", ftl) for ftl in FTLS})
    switches = rule.labelled({ftl: merge_shares(sequential, "switch", ftl) for ftl in FTLS})
    return [
        rule.sized("Random, full merges", full, MAJORITY, 0.9),
        rule.holds("Sequential, switches", switches, CUT, "above 50%", lambda it: it > 0.5),
    ]


def _random_response(runs: Runs) -> list[Part]:
    random, _ = by_pattern(runs)
    return [
        rule.sized("FAST over VBP-FAST", random.ratios(RESPONSE, "FAST", VBP), RATIO, 5.5, 7.8),
        rule.sized("KAST over VBP-FAST", random.ratios(RESPONSE, "KAST", VBP), RATIO, 4.9, 7.2),
    ]


def _sequential_response(runs: Runs) -> list[Part]:
    _, sequential = by_pattern(runs)
    return [rule.sized("FAST over VBP-FAST", sequential.ratios(RESPONSE, "FAST", VBP), RATIO, 1.67)]


def _throughput(runs: Runs) -> list[Part]:
    random, sequential = (it.ratios(WRITE_THROUGHPUT, VBP, "FAST") for it in by_pattern(runs))
    rates = {
        ftl: {name: rate / 1e6 for name, rate in runs.values(WRITE_THROUGHPUT, ftl).items()}
        for ftl in FTLS
    }
    own = {VBP: rates.pop(VBP)}
    return [
        rule.sized("Random, VBP-FAST over FAST", random, RATIO, 2, 4),
        rule.sized("Sequential, VBP-FAST over FAST", sequential, RATIO, 1.25),
        rule.lead("VBP-FAST's highest, in MB/s", own, ["fin1"], lowest=False),
        rule.lead("The others' lowest, in MB/s", rates, ["fin1"], lowest=True),
    ]


def _costs(runs: Runs) -> list[Part]:
    def extra(runs: Runs, figure: str) -> dict[str, float]:
        return rule.labelled(
            {f"over {it}": runs.ratios(figure, VBP, it) for it in ("FAST", "KAST")}
        )

    random, sequential = by_pattern(runs)
    return [
        rule.sized("Random, page reads", extra(random, "flash.reads"), RATIO, 1.03, 1.08),
        rule.sized("Random, page writes", extra(random, "flash.programs"), RATIO, 1.03, 1.08),
        rule.sized("Random, erases", extra(random, ERASES), RATIO, 1.02, 1.07),
        rule.below("Sequential, reads and writes", extra(sequential, "flash.reads+flash.programs")),
        rule.below("Sequential, erases", extra(sequential, ERASES)),
    ]


CLAIMS = [
    Claim(
        "V1",
        "Merges are full when random, switches when sequential",
        "ftls",
        _merges,
        (),
        [SEQUENTIAL, _EXCERPTS],
        "The substitute for LiveMapsBE borrows its runs from another trace, and cannot decide it.",
    ),
    Claim(
        "V2", "Random: VBP-FAST responds 5 to 8 times faster", "ftls", _random_response, [_EXCERPTS]
    ),
    Claim(
        "V3",
        "Sequential: it responds 1.67 times faster",
        "ftls",
        _sequential_response,
        [SEQUENTIAL, _EXCERPTS],
    ),
    Claim(
        "V4",
        "It writes 2 to 4 times faster, and fastest under Fin1",
        "ftls",
        _throughput,
        [_EXCERPTS],
        [SEQUENTIAL, _DEPTH_ONE, _BY_RESPONSE],
    ),
    Claim(
        "V5",
        "It costs 2% to 8% more flash operations",
        "ftls",
        _costs,
        [_EXCERPTS],
        [*FILLS.values(), _FILLED_SEQUENTIAL],
    ),
]
