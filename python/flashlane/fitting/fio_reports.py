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

_MARK = re.compile(r'\{\s*"fio version"\s*:')
# As C prints them, which is not JSON.
_NOT_FINITE = re.compile(r'(?<=" : )-?(nan|inf)\b')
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
            # Without its zeros, PowerShell's UTF-16 shows the mark too.
            start = file.read(_MARKED_BYTES).replace(b"\0", b"")
            return bool(_MARK.search(start.decode("latin-1")))
    except OSError as error:
        raise InputError("unreadable-file", f"cannot read {path}: {error.strerror}") from None


def is_other_json(path: Path) -> bool:
    """Whether it is whole JSON of another program, such as a drive's log saved beside fio's."""
    text = read_text(path)
    try:
        json.loads(text)
    except (ValueError, RecursionError):
        return False
    return '"jobname"' not in text and '"fio version"' not in text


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
    """fio leaves out a list of options that is empty, and as a client may give one a host."""
    shared = report.get("global options", {})
    options = {
        **(shared[0] if isinstance(shared, list) else shared),
        **entry.get("job options", {}),
    }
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
    text = _NOT_FINITE.sub("NaN", read_text(path))
    # fio puts its warnings and its other formats around the JSON, and people put it in their own.
    opening = _MARK if _MARK.search(text) else re.compile(r"^[ \t]*\{", re.MULTILINE)
    start = opening.search(text)
    at = start.start() if start else 0
    while True:
        try:
            report, end = json.JSONDecoder().raw_decode(text, max(at, text.find("{", at)))
        except json.JSONDecodeError as error:
            place = Place(str(path), "line", error.lineno)
            problem, remedy = f"bad JSON: {error.msg}", "let fio finish, with --output-format=json"
            raise InputError("bad-fio-result", problem, remedy, place=place) from None
        yield report
        if not (start := opening.search(text, end)):
            return
        at = start.start()
