"""The final reports in fio's JSON output, and the drives that they are of."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from flashlane.diagnostics import InputError, Place
from flashlane.io.text import read_text

Report = dict[str, Any]
Entry = dict[str, Any]

_MARK = re.compile(rb'^\s*\{\s*"fio version"\s*:', re.MULTILINE)
_MARKED_BYTES = 1 << 16
# A drive's namespaces, paths and partitions are that drive.
_DRIVE = re.compile(r"(?:nvme|ng)(\d+)(?:c\d+)?(?:n\d+(?:p\d+)?)?|((?:sd|vd|xvd)[a-z]+)\d*")


def is_result(path: Path) -> bool:
    if path.name.startswith(".") or not path.is_file():
        return False
    if path.suffix == ".json":
        return True
    try:
        with path.open("rb") as file:
            return bool(_MARK.search(file.read(_MARKED_BYTES)))
    except OSError as error:
        raise InputError("unreadable-file", f"cannot read {path}: {error.strerror}") from None


def final_reports(path: Path) -> list[Report]:
    """Under `--status-interval` reports are cumulative, so only the last of a run counts."""
    runs = {}
    for report in _reports(path):
        first = entries(report)[0]
        runs[str((report.get("global options"), first["jobname"], first.get("job options")))] = (
            report
        )
    return [*runs.values()]


def entries(report: Report) -> list[Entry]:
    found = report["client_stats"] if "client_stats" in report else report["jobs"]
    return [it for it in found if it["jobname"] != "All clients"]


def options_of(report: Report, entry: Entry) -> dict[str, str]:
    options = {**report.get("global options", {}), **entry["job options"]}
    return {key: str(value) for key, value in options.items()}


def drives(report: Report, measured: list[Entry]) -> set[str]:
    """The drives that these jobs name, or else that were busy while fio ran."""
    names = [
        name for it in measured for name in options_of(report, it).get("filename", "").split(":")
    ]
    found = {it for name in names if name.startswith("/dev/") and (it := _drive(name[5:]))}
    busy = [it for it in report.get("disk_util", []) if _was_used(it)]
    found = found or {it for disk in busy if (it := _drive(disk["name"]))}
    hosts = {it.get("hostname") for it in measured}
    if len(hosts) == 1:
        return found
    return {f"{drive} of {host}" for host in hosts for drive in found or ["the drive"]}


def _was_used(disk: Mapping[str, Any]) -> bool:
    """fio lists the members of an array, with their counts or without."""
    return bool(disk.get("read_ios", 1) or disk.get("write_ios") or "aggr_util" in disk)


def _drive(name: str) -> str | None:
    found = _DRIVE.fullmatch(name)
    return (found[2] or f"nvme{found[1]}") if found else None


def _reports(path: Path) -> Iterator[Report]:
    text = read_text(path)
    # fio puts its warnings before the JSON, and with several formats its tables after it.
    opening = re.compile(r"^[ \t]*(\{)", re.MULTILINE)
    start = opening.search(text)
    at = start.start(1) if start else 0
    while True:
        try:
            report, end = json.JSONDecoder().raw_decode(text, at)
        except json.JSONDecodeError as error:
            place = Place(str(path), "line", error.lineno)
            problem, remedy = f"bad JSON: {error.msg}", "let fio finish, with --output-format=json"
            raise InputError("bad-fio-result", problem, remedy, place=place) from None
        yield report
        if not (start := opening.search(text, end)):
            return
        at = start.start(1)
