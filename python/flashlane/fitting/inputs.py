"""Reads a fit's folder and its base drive, and refuses what cannot be fitted."""

import os
from collections.abc import Callable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from flashlane._engine import Device, parse_bytes
from flashlane.core.device import DeviceSource, load_device
from flashlane.core.nested import flatten
from flashlane.diagnostics import Diagnostic, InputError, Place, Setting
from flashlane.fitting.curve_file import EXAMPLE_HEADER, with_curves
from flashlane.fitting.fio_reports import is_result
from flashlane.fitting.fio_results import read_results
from flashlane.fitting.measurements import Known, Measurements, read_known
from flashlane.fitting.points_file import read_points
from flashlane.fitting.stated import with_datasheet
from flashlane.io.text import parse_toml, read_text

USUAL_BASE = "nvme-tlc"


def read_folder(
    folder: Path,
    capacity: int | str | None,
    warn: Callable[[Diagnostic], object],
    cache_bytes: int = 0,
) -> Measurements:
    """`cache_bytes` is the size of the SLC cache, if the user's keys give the twin one."""
    if not folder.is_dir():
        raise InputError("not-a-folder", f"there is no folder '{folder}'")
    facts, table = folder / "drive.toml", folder / "points.csv"
    known, unknown = read_known(facts) if facts.exists() else (Known(), [])
    if unknown:
        problem = f"a fit has no use for {', '.join(unknown)}"
        warn(Diagnostic("no-effect", problem, place=Place(str(facts))))
    if capacity is not None and not known.zones:
        known = replace(known, capacity_bytes=parse_bytes(str(capacity)))
    known = replace(known, slc_cache_bytes=cache_bytes or known.slc_cache_bytes)
    known = replace(known, model=known.model or folder.resolve().name)
    if table.exists():
        data = read_points(table, known, warn)
    elif results := sorted(filter(is_result, folder.rglob("*"))):
        data = read_results(folder, results, known, warn)
    else:
        data = Measurements(known, {}, [])
    data = with_curves(data, folder)
    if not data.files and not data.points and not (data := with_datasheet(data)).points:
        problem = (
            f"'{folder}' has no points.csv, no JSON results of fio, no table with columns such as "
            f"{EXAMPLE_HEADER}, and no datasheet"
        )
        remedy = "put the measurements there, or figures such as random_read_iops in drive.toml"
        raise InputError("no-points", problem, remedy)
    if not any(it.use == "fit" for it in data.points):
        problem = f"'{folder}' has no usable points to fit"
        raise InputError("no-points", problem, "at least one measurement must be marked fit")
    return replace(data, files=[*data.files, facts])


def read_base(
    source: DeviceSource | None, overrides: Mapping[str, object]
) -> tuple[Device, dict[str, Any]]:
    """The drive whose other keys the twin takes, and the keys that the user holds fixed."""
    given = dict(flatten(overrides))
    if isinstance(source, str | os.PathLike) and Path(source).suffix == ".toml":
        written = dict(flatten(parse_toml(Path(source), read_text(Path(source))).values))
        source = source if written.pop("base", None) else None
        given = written | given
    return load_device(source or USUAL_BASE, given), given


def with_capacity(data: Measurements, base: Device | None) -> Measurements:
    if data.known.capacity_bytes:
        return data
    if base is None:
        raise InputError(
            "no-capacity",
            "the drive's capacity is not known",
            "Add ",
            Setting("capacity", "960GB"),
            ", or capacity_bytes under [known] in the folder's drive.toml",
        )
    return replace(data, known=replace(data.known, capacity_bytes=base.capacity_bytes))
