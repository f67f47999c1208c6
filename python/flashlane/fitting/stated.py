"""The figures of a datasheet in drive.toml, as measurements.

Each has a low weight. Random writes at over 55% of the sequential rate are taken for those of a
client drive, and the twin then gets an SLC cache.
"""

from dataclasses import replace

from flashlane.fitting.clues import has_cache
from flashlane.fitting.datasheet import (
    CACHED_SPAN_BYTES,
    ENTRIES,
    TENANT,
    Entry,
    Traits,
    job_for,
)
from flashlane.fitting.measurements import Measurements, Point

_USUAL_OPEN_ZONES = 14


def with_datasheet(data: Measurements) -> Measurements:
    """Adds a `fit` row, after the others, for each stated figure that no measurement replaces."""
    known, jobs, points = data.known, dict(data.jobs), [*data.points]
    traits = Traits(
        open_zones=(known.max_open_zones or _USUAL_OPEN_ZONES) if known.zones else 0,
        cache_bytes=(known.slc_cache_bytes or 2 * CACHED_SPAN_BYTES) if has_cache(known) else 0,
    )
    for entry in ENTRIES:
        if (value := getattr(known, entry.name)) and not _is_measured(entry, data):
            job = job_for(entry, traits)
            jobs[job.name] = job
            points.append(Point(job.name, TENANT, entry.metric, value, "fit"))
    return replace(data, jobs=jobs, points=points)


def _is_measured(entry: Entry, data: Measurements) -> bool:
    """Whether some row tells the same better: a latency, or the IOPS of as heavy a load."""
    for point in (it for it in data.points if it.metric == entry.metric):
        sections = data.jobs[point.job].sections.values()
        is_alike = all(
            (it.reads, it.writes, it.is_random) == (not entry.writes, entry.writes, entry.is_random)
            for it in sections
        )
        if entry.depth == 1 or (is_alike and sum(it.depth * it.copies for it in sections) >= 32):
            return True
    return False
