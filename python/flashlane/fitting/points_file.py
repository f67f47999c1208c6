"""Reads points.csv, and the job files that it names."""

import math
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path

from flashlane.diagnostics import Diagnostic, InputError, Place
from flashlane.fitting.jobs import Job, job_of, read_sections
from flashlane.fitting.measurements import BUCKET_ERROR, Known, Measurements, Point
from flashlane.fitting.metrics import METRICS
from flashlane.fitting.tables import has_decimal_commas, number_in, read_rows
from flashlane.io.workload import open_workload

COLUMNS = ["job", "tenant", "metric", "value", "use"]
# No percentile can pass this many means, or its own requests would make the mean larger.
_MOST_MEANS = {"p50": 2, "p99": 100, "p999": 1000}


def read_points(path: Path, known: Known, warn: Callable[[Diagnostic], object]) -> Measurements:
    jobs: dict[str, Job] = {}
    points = []
    rows = read_rows(path, set(COLUMNS).issubset, "bad-point")
    if rows is None:
        problem, remedy = "no line names all five columns", f"start it with {','.join(COLUMNS)}"
        raise InputError("no-header", problem, remedy, place=Place(str(path)))
    has_commas = has_decimal_commas(row["value"] for _, row in rows)
    for place, row in rows:
        point = _point(row, place, has_commas)
        if point.job not in jobs:
            file = path.parent / point.job
            if not file.is_file():
                problem = f"there is no job file '{point.job}'"
                raise InputError("missing-job", problem, "give its path from here", place=place)
            if open_workload(file, {}).format != "fio-job":
                raise InputError("not-a-job", f"'{point.job}' is not a fio job file", place=place)
            jobs[point.job] = job_of(point.job, read_sections(str(file)))
            # These files often restate a measurement, and leave out what makes no request.
            jobs[point.job].check(bool(known.zones), is_direct_by_default=True)
        sections = jobs[point.job].sections
        if point.tenant and point.tenant not in sections:
            problem = f"{point.job} has no section '{point.tenant}'"
            remedy = f"use {', '.join(sections)}, or nothing for the whole drive"
            raise InputError("unknown-tenant", problem, remedy, place=place)
        points.append(point)
    figures = {(it.job, it.tenant, it.metric): it.measured for it in points}
    possible = []
    for (place, _), point in zip(rows, points, strict=True):
        if point.measured <= _highest_possible(point, figures):
            possible.append(point)
        else:
            problem = (
                "this percentile is left out, as the job's mean or greatest latency forbids it"
            )
            warn(Diagnostic("impossible-percentile", problem, place=place))
    return Measurements(known, jobs, possible, [path, *(path.parent / it for it in jobs)])


def _highest_possible(point: Point, figures: dict[tuple[str, str, str], float]) -> float:
    latency, _, figure = point.metric.rpartition(".")
    if figure not in _MOST_MEANS:
        return math.inf
    mean, most = (
        figures.get((point.job, point.tenant, f"{latency}.{it}"), math.inf)
        for it in ("mean", "max")
    )
    return BUCKET_ERROR * min(most, _MOST_MEANS[figure] * mean)


def _point(row: dict[str, str], place: Place, has_commas: bool) -> Point:
    metric, use = row["metric"].lower(), row["use"].lower()
    if metric not in METRICS:
        problem = f"there is no metric '{row['metric']}'"
        remedy = "name a field of a result, such as iops or latency_us.read.p99"
        if nearest := get_close_matches(metric, [*METRICS], 1):
            remedy = f"the nearest is {nearest[0]}"
        raise InputError("unknown-metric", problem, remedy, place=place)
    if use not in ("fit", "test"):
        raise InputError("bad-point", f"its use is '{use}'", "write fit or test", place=place)
    if has_commas and "." in row["value"]:
        problem = f"its value, '{row['value']}', has a point, where others have a decimal comma"
        raise InputError("bad-point", problem, "write all numbers alike", place=place)
    value = number_in(row["value"], has_commas)
    if not 0 < value < math.inf:
        problem = f"its value, '{row['value']}', is not a number above 0"
        raise InputError("bad-point", problem, "write it as 1234.5, or drop the row", place=place)
    return Point(row["job"], row["tenant"], metric, value, use)
