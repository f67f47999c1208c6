"""Turns fio's reports into measurements: one for each reporting group.

A group gives the IOPS of its unpaced jobs, and its mean and p99 latencies. The fit takes what fio
really did: the depth that it reached, the time that it ran, and the last of several reports.

A job is refused if it measured the page cache, spans several drives or hosts, or has
`unified_rw_reporting`. fio reports only the options of a group's first job, so unlike jobs must
not be grouped.
"""

import math
import re
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any

from flashlane.diagnostics import Diagnostic, InputError, Place
from flashlane.fitting.fio_reports import (
    Entry,
    Report,
    drives,
    entries,
    final_reports,
    is_other_json,
    options_of,
)
from flashlane.fitting.jobs import Job, Section, job_of, read_sections
from flashlane.fitting.measurements import BUCKET_ERROR, Known, Measurements, Point

Warn = Callable[[Diagnostic], object]
Group = list[list[Entry]]
"""For each section, the entries of its `numjobs` copies, which fio may have reported one by one."""

# Options that only part the groups, or that only end a job early.
_DROPPED = re.compile(r"stonewall|wait_for.*|name|steadystate.*|ss|ss_.*")
_OPS = ("read", "write")
_LEAST_FOR_MEAN, _LEAST_FOR_P99 = 100, 1000
_DEPTH_LEVELS = {"1": 1, "2": 2, "4": 4, "8": 8, "16": 16, "32": 32}


def read_results(folder: Path, files: Sequence[Path], known: Known, warn: Warn) -> Measurements:
    jobs: dict[str, Job] = {}
    points: list[Point] = []
    seen: set[str] = set()
    for path in files:
        relative = path.relative_to(folder)
        if is_other_json(path):
            problem = "it is passed over, as it is not a result of fio"
            warn(Diagnostic("not-a-fio-result", problem, place=Place(str(path))))
            continue
        try:
            for name, report, group in _groups(path, relative.as_posix()):
                seen |= drives(report, [entry for it in group for entry in it])
                _refuse_several(seen, path)
                job, measured = _measured_job(name, report, group, warn)
                job.check(bool(known.zones), is_direct_by_default=False)
                is_test = any(it.startswith("test") for it in (*relative.parts, _title(group[0])))
                found = [
                    Point(name, section.name, metric, value, "test" if is_test else "fit")
                    for section, copies in measured
                    for metric, value in _figures(name, section, copies, warn)
                    if 0 < value < math.inf
                ]
                if found:
                    jobs[name] = job
                    points += found
        except InputError:
            raise
        except (ArithmeticError, AttributeError, LookupError, TypeError, ValueError) as error:
            problem = f"it is not a result of fio ({error!r})"
            remedy = "move it away, or write it with --output-format=json"
            raise InputError("bad-fio-result", problem, remedy, place=Place(str(path))) from None
    return Measurements(known, jobs, points, files)


def _refuse_several(seen: set[str], path: Path) -> None:
    if len(seen) > 1:
        problem = f"the results are of several drives ({', '.join(sorted(seen))})"
        remedy = "keep in the folder only results whose filename is one and the same drive"
        raise InputError("several-drives", problem, remedy, place=Place(str(path)))


def _title(copies: list[Entry]) -> str:
    title = re.sub(r"[][;#$\s]+", " ", copies[0]["jobname"]).strip()
    return "job" if title in ("", "global") else title


def _groups(path: Path, file: str) -> Iterator[tuple[str, Report, Group]]:
    reports = final_reports(path)
    for run, report in enumerate(reports, 1):
        groups: dict[int, dict[str, list[Entry]]] = {}
        for entry in entries(report):
            _check_entry(entry, Place(str(path)))
            if not options_of(report, entry):
                problem = f"it does not give the options of job {entry['jobname']}"
                remedy = "measure it again with fio 3, or put its figures in points.csv"
                raise InputError("bad-fio-result", problem, remedy, place=Place(str(path)))
            section = str((entry["jobname"], entry.get("job options")))
            groups.setdefault(entry["groupid"], {}).setdefault(section, []).append(entry)
        for number, sections in groups.items():
            group = [*sections.values()]
            name = file + (f":run {run}" if len(reports) > 1 else "")
            name += f":{number}:{_title(group[0])}" if len(groups) > 1 else ""
            if not _title(group[0]).startswith("prepare"):
                yield name, report, group


def _check_entry(entry: Entry, place: Place) -> None:
    if entry.get("error"):
        problem = f"job {entry['jobname']} failed with error {entry['error']}"
        raise InputError("failed-fio-job", problem, "measure it again", place=place)
    if "mixed" in entry and "read" not in entry:
        problem = f"job {entry['jobname']} reports its reads and writes as one"
        remedy = "measure it again without unified_rw_reporting"
        raise InputError("bad-fio-result", problem, remedy, place=place)


def _measured_job(
    name: str, report: Report, group: Group, warn: Warn
) -> tuple[Job, list[tuple[Section, list[Entry]]]]:
    """The job as it ran, which may be shorter and shallower than it was written."""
    options = [options_of(report, it[0]) for it in group]
    for section, own, copies in zip(_read(name, group, options), options, group, strict=True):
        for op, makes in zip(_OPS, (section.reads, section.writes), strict=True):
            if not makes and any(it[op]["total_ios"] for it in copies):
                problem = f"job {section.name} makes no {op}s, yet fio reports some"
                remedy = "measure unlike jobs without group_reporting, and without verify"
                raise InputError("unlike-jobs", problem, remedy, place=Place(name))
        ran_ms = max(it[op].get("runtime", 0) for it in copies for op in _OPS)
        if 0 < ran_ms < 900 * section.runtime_s:
            own["runtime"] = f"{ran_ms:.0f}ms"
        if (depth := _depth_reached(section, copies)) < section.depth:
            own["iodepth"] = str(depth)
            problem = f"job {section.name} is fitted at the depth of {depth} that fio reached"
            warn(
                Diagnostic(
                    "depth-not-reached", f"{problem}, not {section.depth}", place=Place(name)
                )
            )
    sections = _read(name, group, options)
    job = job_of(name, sections)
    return job, [it for it in zip(sections, group, strict=True) if it[0].name in job.sections]


def _read(name: str, group: Group, options: list[dict[str, str]]) -> list[Section]:
    lines = []
    for copies, own in zip(group, options, strict=True):
        lines.append(f"[{_title(copies)}]")
        for key, value in own.items():
            if not re.fullmatch(r"[\w-]+", key):
                raise KeyError(key)
            if not _DROPPED.fullmatch(key):
                # fio has put in its variables, and a value must stay one line without a comment.
                lines.append(key + "=" + re.sub(r"[;#\r\n]|\$(?=\{)", "_", value))
    try:
        return read_sections(name, "\n".join(lines))
    except InputError as error:
        raise InputError(error.diagnostic.replace_parts(place=Place(name))) from None


def _depth_reached(section: Section, copies: list[Entry]) -> int:
    """fio counts depths by powers of two. Little's law gives the depth within the usual one."""
    if section.is_paced or section.thinks:
        return section.depth
    share = 0.0
    for level, least in _DEPTH_LEVELS.items():
        share += sum(it.get("iodepth_level", {}).get(level, 0) for it in copies) / len(copies)
        if share > 50 and 2 * least <= section.depth:
            parts = [it[op] for it in copies for op in _OPS]
            held = sum(it["iops"] * _latency_ns(it, "lat")["mean"] for it in parts) / 1e9
            return min(max(round(held / section.copies), least), 2 * least - 1)
    return section.depth


def _figures(
    name: str, section: Section, copies: list[Entry], warn: Warn
) -> Iterator[tuple[str, float]]:
    if not section.is_paced:
        yield "iops", sum(it[op]["iops"] for it in copies for op in _OPS)
    for op in _OPS:
        parts = [it[op] for it in copies if it[op]["total_ios"]]
        count = sum(it["total_ios"] for it in parts)
        if count >= _LEAST_FOR_MEAN:
            total_ns = sum(_latency_ns(it, "lat")["mean"] * it["total_ios"] for it in parts)
            yield f"latency_us.{op}.mean", total_ns / count / 1000
        if count < _LEAST_FOR_P99:
            continue
        tails = [_p99_ns(it) for it in parts]
        if None in tails:
            problem = (
                f"the 99th percentile of job {section.name}'s {op}s is left out, as it is not "
                "between their least and greatest latency"
            )
            warn(Diagnostic("impossible-percentile", problem, place=Place(name)))
        elif all(tails):
            yield f"latency_us.{op}.p99", sum(filter(None, tails)) / len(tails) / 1000


def _latency_ns(part: Entry, kind: str) -> dict[str, Any]:
    """fio 2 counts in microseconds."""
    found, unit_ns = (part[f"{kind}_ns"], 1) if f"{kind}_ns" in part else (part[kind], 1000)
    figures = found | {"p99": found.get("percentile", {}).get("99.000000", 0)}
    return {key: figures.get(key, 0) * unit_ns for key in ("min", "mean", "max", "p99")}


def _p99_ns(part: Entry) -> float | None:
    """0 if fio gives none, and `None` if it gives one that no request can have had."""
    whole, completion = _latency_ns(part, "lat"), _latency_ns(part, "clat")
    given = whole if whole["p99"] else completion
    if not given["p99"]:
        return 0
    # Under `lat_percentiles`, some versions list those of the whole latency with the completion's.
    least, most = given["min"], max(whole["max"], completion["max"]) or math.inf
    if not least / BUCKET_ERROR <= given["p99"] <= most * BUCKET_ERROR:
        return None
    return float(whole["p99"] or completion["p99"] + _latency_ns(part, "slat")["mean"])
