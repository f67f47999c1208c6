"""Reads points.csv, and the job files that it names."""

import csv
import io
import math
import re
from collections.abc import Callable, Iterator
from difflib import get_close_matches
from pathlib import Path

from flashlane.diagnostics import Diagnostic, InputError, Place
from flashlane.fitting.jobs import Job, job_of, read_sections
from flashlane.fitting.measurements import BUCKET_ERROR, Known, Measurements, Point
from flashlane.fitting.metrics import METRICS
from flashlane.io.text import read_text
from flashlane.io.workload import open_workload

COLUMNS = ["job", "tenant", "metric", "value", "use"]
_DECIMAL_COMMA = re.compile(r"\d+,\d+")
_THOUSANDS = re.compile(r"[1-9]\d{0,2}[.,]\d{3}")
# No percentile can pass this many means, or its own requests would make the mean larger.
_MOST_MEANS = {"p50": 2, "p99": 100, "p999": 1000}


def read_points(path: Path, known: Known, warn: Callable[[Diagnostic], object]) -> Measurements:
    jobs: dict[str, Job] = {}
    points = []
    rows = [*_rows(path)]
    values = [row["value"] for _, row in rows]
    has_commas = any(_DECIMAL_COMMA.fullmatch(it) and not _THOUSANDS.fullmatch(it) for it in values)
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


def _rows(path: Path) -> Iterator[tuple[Place, dict[str, str]]]:
    text = read_text(path)
    for delimiter in ",;\t":
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            rows = [(reader.line_num, [it.strip() for it in row]) for row in reader]
        except csv.Error as error:
            place = Place(str(path), "line", reader.line_num)
            raise InputError("bad-point", str(error), place=place) from None
        for start, (_, header) in enumerate(rows, 1):
            names = [it.lower() for it in header]
            if not set(COLUMNS) <= set(names):
                continue
            for line, cells in rows[start:]:
                place = Place(str(path), "line", line)
                if any(cells[len(names) :]):
                    problem = "it has more cells than the header"
                    raise InputError("bad-point", problem, "write numbers as 1234.5", place=place)
                if any(cells) and cells != header and not cells[0].startswith("#"):
                    yield place, dict(zip(names, cells + [""] * len(names), strict=False))
            return
    remedy = f"start it with {','.join(COLUMNS)}"
    raise InputError("no-header", "no line names all five columns", remedy, place=Place(str(path)))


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
    try:
        value = float(row["value"].replace(",", ".") if has_commas else row["value"])
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        problem = f"its value, '{row['value']}', is not a number above 0"
        raise InputError("bad-point", problem, "write it as 1234.5, or drop the row", place=place)
    return Point(row["job"], row["tenant"], metric, value, use)
