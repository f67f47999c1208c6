"""Reads points.csv, and the job files that it names."""

import csv
import io
import math
from collections.abc import Iterator
from difflib import get_close_matches
from pathlib import Path

from flashlane.diagnostics import InputError, Place
from flashlane.fitting.jobs import Job, read_job
from flashlane.fitting.measurements import METRICS, Known, Measurements, Point, read_text
from flashlane.io.workload import open_workload

COLUMNS = ["job", "tenant", "metric", "value", "use"]


def read_points(path: Path, known: Known) -> Measurements:
    jobs: dict[str, Job] = {}
    points = []
    for place, row in _rows(path):
        point = _point(row, place)
        if point.job not in jobs:
            file = path.parent / point.job
            if not file.is_file():
                problem = f"there is no job file '{point.job}'"
                raise InputError("missing-job", problem, "give its path from here", place=place)
            open_workload(file, {})
            jobs[point.job] = read_job(point.job, file)
        sections = jobs[point.job].sections
        if not sections:
            raise InputError("not-a-job", f"'{point.job}' is not a fio job file", place=place)
        if point.tenant and point.tenant not in sections:
            problem = f"{point.job} has no section '{point.tenant}'"
            remedy = f"use {', '.join(sections)}, or nothing for the whole drive"
            raise InputError("unknown-tenant", problem, remedy, place=place)
        points.append(point)
    return Measurements(known, jobs, points, [path, *(path.parent / it for it in jobs)])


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


def _point(row: dict[str, str], place: Place) -> Point:
    metric, use = row["metric"].lower(), row["use"].lower()
    if metric not in METRICS:
        problem = f"there is no metric '{row['metric']}'"
        remedy = "name a field of a result, such as iops or latency_us.read.p99"
        if nearest := get_close_matches(metric, METRICS, 1):
            remedy = f"the nearest is {nearest[0]}"
        raise InputError("unknown-metric", problem, remedy, place=place)
    if use not in ("fit", "test"):
        raise InputError("bad-point", f"its use is '{use}'", "write fit or test", place=place)
    try:
        value = float(row["value"])
    except ValueError:
        value = math.nan
    if not 0 < value < math.inf:
        problem = f"its value, '{row['value']}', is not a number above 0"
        raise InputError("bad-point", problem, "write it as 1234.5, or drop the row", place=place)
    return Point(row["job"], row["tenant"], metric, value, use)
