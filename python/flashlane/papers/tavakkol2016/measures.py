"""What the claims and the figures of the 2016 paper both compute."""

from collections.abc import Mapping
from statistics import fmean, median

from flashlane.papers.runs import IOPS, OVERLOADED, RESPONSE, Row, Runs, stored
from flashlane.study.pareto import pareto_ranks

BASELINE = "CWDP"
PRESETS = {"MLC": "ssd-mlc", "SLC": "ssd-slc"}
CLASSES = {
    "read-dominant small-sized": "read-small",
    "read-dominant large-sized": "read-large",
    "write-dominant small-sized": "write-small",
    "write-dominant large-sized": "write-large",
}
READ_CLASSES, WRITE_CLASSES = list(CLASSES)[:2], list(CLASSES)[2:]
OPERATIONS = ("program", "read")
INITIAL = "steady_state.initial."


def degree(strategy: str) -> int:
    """How many levels it leaves free."""
    return 4 if strategy == "F" else 4 - len(strategy)


def dynamic(scores: Mapping[str, float]) -> dict[str, float]:
    return {strategy: score for strategy, score in scores.items() if degree(strategy)}


def share(operation: str, kind: str) -> str:
    """The figure for the pages in `interleaved` or `multiplane` commands, alone or combined."""
    return f"operation_mix.{operation}.{kind}+operation_mix.{operation}.both"


def by_class(runs: Runs) -> dict[str, Runs]:
    """Under the short name of each class, in the paper's order."""
    groups = runs.by("class")
    return {short: groups[name] for name, short in CLASSES.items() if name in groups}


def by_drive_and_class(runs: Runs) -> dict[str, Runs]:
    return {
        f"{drive} {name}": group
        for drive, of_drive in runs.by("drive").items()
        for name, group in by_class(of_drive).items()
    }


def gains(runs: Runs) -> dict[str, tuple[float, float]]:
    """Each strategy's mean IOPS and response time, as ratios to the baseline's."""
    iops, response = runs.means(IOPS, BASELINE), runs.means(RESPONSE, BASELINE)
    return {strategy: (iops[strategy], response[strategy]) for strategy in response}


def ranks(points: Mapping[str, tuple[float, float]]) -> dict[str, int]:
    costs = [(-iops, response) for iops, response in points.values()]
    return dict(zip(points, pareto_ranks(costs), strict=True))


def sustainable(runs: Runs) -> Runs:
    """Leaves out each workload that overloads the drive under any strategy."""
    return runs.without("workload", *runs.where(OVERLOADED, True).distinct("workload"))


def swings_us(runs: Runs) -> dict[str, float]:
    """For each strategy, its highest RT-REP less its lowest, on one workload and one drive."""
    swings = {}
    for row in runs.where("mode", "timed").rows:
        curves = stored(row)["summary"]["steady_state"]["curves"]
        highs, lows = (
            [it for it in curves[name] if it is not None]
            for name in ("rt_rep_max_us", "rt_rep_min_us")
        )
        swings[row["design"]] = max(highs) - min(lows)
    return swings


def fast_forward_errors(forwarded: Runs, replayed: Runs) -> list[Row]:
    """Over the timed runs that both have: how far each figure is from that of the whole replay."""
    figures = {
        "Response time": RESPONSE,
        "Write amplification": "write_amplification",
        "Deviation of erase counts": "steady_state.erase_counts.std",
    }
    fast = forwarded.where("mode", "timed").by("drive", "design", "workload")
    whole = replayed.by("drive", "design", "workload")
    pairs = [(fast[case].rows[0], it.rows[0]) for case, it in whole.items() if case in fast]
    errors = {
        name: [abs(ours[figure] / exact[figure] - 1) for ours, exact in pairs if exact[figure]]
        for name, figure in figures.items()
    }
    return [
        {"figure": name, "runs": len(it), "median": median(it), "largest": max(it)}
        for name, it in errors.items()
        if it
    ]


def mean_by(scores: Mapping[str, float], places: Mapping[str, int]) -> list[float]:
    """The mean score of the strategies at each place, from the lowest place up."""
    return [
        fmean(scores[it] for it in places if places[it] == place)
        for place in sorted(set(places.values()))
    ]
