"""Reads curves of bandwidth against bytes written: the tables that have those two columns."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from flashlane._engine import parse_bytes
from flashlane.diagnostics import InputError, Place
from flashlane.fitting.cliff import CLIFF, DEPTH, REQUEST_BYTES, Curve
from flashlane.fitting.jobs import Job, job_of, read_sections
from flashlane.fitting.measurements import Measurements, Point
from flashlane.fitting.tables import Row, has_decimal_commas, number_in, read_rows

EXAMPLE_HEADER = "GiB_written and MB_per_s"
_WRITTEN = re.compile(r"(?:bytes|([kmgt]i?b))[ _]written")
_RATE = re.compile(r"(?:bytes|([kmgt]i?b))(?:[ _]per[ _]s|/s)")
_WRITES = f"[write]\nioengine=libaio\nrw=write\nbs={REQUEST_BYTES}\niodepth={DEPTH}"
_LEAST_SAMPLES = 4


def with_curves(data: Measurements, folder: Path) -> Measurements:
    """Adds the figures of each curve. Those whose names start with `test` are kept back."""
    jobs, points, files = dict(data.jobs), [*data.points], [*data.files]
    for path in sorted(it for it in folder.iterdir() if it.suffix.lower() in (".csv", ".tsv")):
        if path.is_file() and (rows := read_rows(path, _has_both_columns, "bad-curve")) is not None:
            if data.known.zones:
                problem = "a zoned drive has no SLC cache, so its fit takes no curve"
                raise InputError("bad-curve", problem, "move it away", place=Place(str(path)))
            job = jobs[path.name] = _job(path, rows, 1.0 if data.known.initial == "full" else 0.0)
            use = "test" if path.name.lower().startswith("test") else "fit"
            assert job.curve is not None
            points += [Point(job.name, "", *it, use) for it in job.curve.figures().items()]
            files.append(path)
    cliffs = [int(it.measured) for it in points if (it.metric, it.use) == (CLIFF, "fit")]
    known = replace(data.known, slc_cache_bytes=max([data.known.slc_cache_bytes, *cliffs]))
    return Measurements(known, jobs, points, files)


def _has_both_columns(names: Sequence[str]) -> bool:
    return all(any(map(it.fullmatch, names)) for it in (_WRITTEN, _RATE))


def _job(path: Path, rows: Sequence[Row], usual_fill: float) -> Job:
    if len(rows) < _LEAST_SAMPLES:
        problem = f"a curve needs {_LEAST_SAMPLES} samples or more, and this has {len(rows)}"
        raise InputError("bad-curve", problem, place=Place(str(path)))
    has_commas = has_decimal_commas(cell for _, row in rows for cell in row.values())
    ends, rates = [0.0], []
    samples = zip(rows, *(_amounts(rows, it, has_commas) for it in (_WRITTEN, _RATE)), strict=True)
    for (place, _), end, rate in samples:
        if end < ends[-1]:
            problem = "fewer bytes have been written than on the line before"
            raise InputError("bad-curve", problem, "count from the start of one run", place=place)
        # A sample in which nothing was written, such as one at the start, says nothing.
        if end > ends[-1] and rate > 0:
            ends.append(end)
            rates.append(rate)
    if len(rates) < _LEAST_SAMPLES:
        problem = f"under {_LEAST_SAMPLES} of its samples wrote anything"
        raise InputError("bad-curve", problem, place=Place(str(path)))
    place, first = rows[0]
    fill = number_in(first["fill"], has_commas) if first.get("fill") else usual_fill
    if not 0 <= fill <= 1:
        problem = f"its fill, '{first['fill']}', is not a number from 0 to 1"
        raise InputError("bad-curve", problem, place=place)
    job = job_of(path.name, read_sections("", _WRITES))
    return replace(job, fill=fill, curve=Curve(tuple(ends[1:]), tuple(rates)))


def _amounts(rows: Sequence[Row], column: re.Pattern[str], has_commas: bool) -> Iterator[float]:
    """A column's cells, in bytes."""
    name = next(filter(None, map(column.fullmatch, rows[0][1])))
    unit_bytes = parse_bytes(f"1{name[1] or 'B'}")
    for place, row in rows:
        if not 0 <= (amount := number_in(row[name[0]], has_commas)) < math.inf:
            problem = f"its {name[0]}, '{row[name[0]]}', is not a number of 0 or more"
            raise InputError("bad-curve", problem, "write it as 1234.5", place=place)
        yield amount * unit_bytes
