"""Reads what `fio --output-format=json` wrote. Each reporting group is one measurement."""

import json
import math
import re
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from flashlane.diagnostics import InputError, Place
from flashlane.fitting.jobs import Job, job_of
from flashlane.fitting.measurements import Known, Measurements, Point, read_text

Entry = dict[str, Any]

# Options that name files of the machine that ran fio, or that only part the groups.
_DROPPED = {"filename", "directory", "stonewall", "wait_for_previous", "wait_for", "name"}
_LEAST_FOR_MEAN, _LEAST_FOR_P99 = 100, 1000


def read_results(folder: Path, files: Sequence[Path], known: Known) -> Measurements:
    jobs: dict[str, Job] = {}
    points: list[Point] = []
    for path in files:
        try:
            for job, found in _groups(path, path.relative_to(folder)):
                jobs[job.name] = job
                points += found
        except (AttributeError, KeyError, TypeError) as error:
            problem = f"it is not a result of fio 3 ({error!r})"
            remedy = "move it away, or write it with --output-format=json"
            raise InputError("bad-fio-result", problem, remedy, place=Place(str(path))) from None
    return Measurements(known, jobs, points, files)


def _document(path: Path) -> Any:
    text = read_text(path)
    # fio puts its warnings before the JSON, and with several formats its tables after it.
    start = re.search(r"^\s*(\{)", text, re.MULTILINE)
    try:
        return json.JSONDecoder().raw_decode(text, start.start(1) if start else 0)[0]
    except json.JSONDecodeError as error:
        place = Place(str(path), "line", error.lineno)
        remedy = "let fio finish, with --output-format=json"
        raise InputError("bad-fio-result", f"bad JSON: {error.msg}", remedy, place=place) from None


def _groups(path: Path, relative: Path) -> Iterator[tuple[Job, list[Point]]]:
    document = _document(path)
    groups: dict[int, dict[tuple[str, str], list[Entry]]] = {}
    for entry in document["jobs"]:
        if entry.get("error"):
            problem = f"job {entry['jobname']} failed with error {entry['error']}"
            raise InputError("failed-fio-job", problem, "measure it again", place=Place(str(path)))
        section = entry["jobname"], str(entry.get("job options"))
        groups.setdefault(entry["groupid"], {}).setdefault(section, []).append(entry)
    for number, group in groups.items():
        titles = [re.sub(r"[][;#\s]+", " ", title).strip() for title, _ in group]
        if titles[0].startswith("prepare"):
            continue
        sections = []
        for title, entries in zip(titles, group.values(), strict=True):
            options = document.get("global options", {}) | entries[0].get("job options", {})
            kept = {key: str(it) for key, it in options.items() if key not in _DROPPED}
            sections.append((title, kept))
        name = relative.as_posix() + (f":{number}:{titles[0]}" if len(groups) > 1 else "")
        job = job_of(name, sections)
        is_test = any(it.startswith("test") for it in (*relative.parts, titles[0]))
        measured = [it for it in group.values() if job.fill == 1 or not it[0]["trim"]["io_bytes"]]
        points = [
            Point(name, tenant, metric, value, "test" if is_test else "fit")
            for (tenant, options), entries in zip(job.sections.items(), measured, strict=False)
            for metric, value in _figures(entries, {"rate", "rate_iops"}.isdisjoint(options))
            if 0 < value < math.inf
        ]
        if points:
            yield job, points


def _figures(entries: list[Entry], is_unpaced: bool) -> Iterator[tuple[str, float]]:
    """Of a section, whose `numjobs` copies fio may have reported one by one."""
    if is_unpaced:
        yield "iops", sum(it[op]["iops"] for it in entries for op in ("read", "write"))
    for op in ("read", "write"):
        parts = [it[op] for it in entries if it[op]["total_ios"]]
        count = sum(it["total_ios"] for it in parts)
        if count >= _LEAST_FOR_MEAN:
            total_ns = sum(it["lat_ns"]["mean"] * it["total_ios"] for it in parts)
            yield f"latency_us.{op}.mean", total_ns / count / 1000
        if count >= _LEAST_FOR_P99 and all(tails := [_p99_ns(it) for it in parts]):
            yield f"latency_us.{op}.p99", sum(tails) / len(tails) / 1000


def _p99_ns(part: Entry) -> float:
    whole, completion = (
        part[it].get("percentile", {}).get("99.000000", 0) for it in ("lat_ns", "clat_ns")
    )
    return float(whole or (completion and completion + part["slat_ns"]["mean"]))
