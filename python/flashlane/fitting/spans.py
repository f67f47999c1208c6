"""What random reads over different spans tell of a drive's read cache and of its cached map."""

from collections import defaultdict
from typing import NamedTuple

from flashlane.fitting.measurements import Measurements

_MAPPED_PER_BYTE = 1024
# A miss of the map adds one read of the flash, so a greater gain than that is the read cache's.
_MOST_HIT_SHARE = 0.4
_LEAST_SLOWDOWN, _MISS_SLOWDOWN = 0.05, 0.75


class Caches(NamedTuple):
    """Rough sizes in bytes, or 0 where the measurements show no such cache."""

    read_cache: float = 0
    map_cache: float = 0


def caches_of(data: Measurements) -> Caches:
    found = [_from_series(sorted(it)) for it in _series(data)]
    return Caches(*map(max, zip(Caches(), *found, strict=True)))


def _series(data: Measurements) -> list[list[tuple[int, float]]]:
    """For jobs that differ only in their span: each span, and a figure that grows with time."""
    series = defaultdict(list)
    for point in data.points:
        first, *others = data.jobs[point.job].sections.values()
        if others or first.writes or not (first.reads and first.is_random and first.is_uniform):
            continue
        is_rate = point.metric == "iops" or point.metric.startswith("throughput")
        if point.metric.endswith(".mean") or (is_rate and not first.is_paced):
            kind = point.metric, first.depth, first.copies, first.block_bytes, first.is_paced
            cost = 1 / point.measured if is_rate else point.measured
            series[kind].append((first.size_bytes(data.known.capacity_bytes), cost))
    return [*series.values()]


def _from_series(series: list[tuple[int, float]]) -> Caches:
    widest_cost = series[-1][1]
    cached = [span for span, cost in series if cost < _MOST_HIT_SHARE * widest_cost]
    if cached:
        return Caches(read_cache=cached[-1])
    least_span, least_cost = series[0]
    for span, cost in series:
        if span > least_span and min(cost, widest_cost) > (1 + _LEAST_SLOWDOWN) * least_cost:
            missed_share = min((cost / least_cost - 1) / _MISS_SLOWDOWN, 0.9)
            return Caches(map_cache=span * (1 - missed_share) / _MAPPED_PER_BYTE)
    return Caches()
