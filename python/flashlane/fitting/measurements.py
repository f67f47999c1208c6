"""Measurements of a drive, and what is known of it."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, NamedTuple

from flashlane.diagnostics import InputError
from flashlane.fitting.jobs import Job
from flashlane.io.text import parse_toml, read_text

SCHEMA = 1
"""The version of drive.toml, and so of the folder. A file that names none is of version 1."""

BUCKET_ERROR = 1.02
"""How far a percentile may be off: fio gives the middle of a bucket that is up to a 64th wide."""


class Point(NamedTuple):
    job: str
    tenant: str
    """Empty for the whole drive."""
    metric: str
    measured: float
    use: str
    """`fit` or `test`."""


@dataclass(frozen=True)
class Known:
    """The table `known` of drive.toml. A figure that is not known is 0."""

    model: str = ""
    source: str = ""
    initial: str = "aged"
    capacity_bytes: int = 0
    lba_bytes: int = 0
    pcie_generation: int = 0
    sequential_read_bytes_per_s: int = 0
    sequential_write_bytes_per_s: int = 0
    random_read_iops: int = 0
    random_write_iops: int = 0
    read_latency_us: float = 0
    write_latency_us: float = 0
    slc_cache_bytes: int = 0
    zones: int = 0
    zone_size_bytes: int = 0
    zone_capacity_bytes: int = 0
    max_open_zones: int = 0
    max_active_zones: int = 0


@dataclass(frozen=True)
class Measurements:
    known: Known
    jobs: Mapping[str, Job]
    points: Sequence[Point]
    files: Sequence[Path] = ()

    @property
    def is_datasheet(self) -> bool:
        """Whether the figures of a datasheet are all that there is."""
        return all(it.state for it in self.jobs.values())

    @property
    def has_only_curves(self) -> bool:
        return all(it.curve for it in self.jobs.values())

    def for_fitting(self) -> "Measurements":
        """All that the search may see: the `fit` rows and their jobs."""
        points = [it for it in self.points if it.use == "fit"]
        return replace(self, points=points, jobs={it.job: self.jobs[it.job] for it in points})


def read_known(path: Path) -> tuple[Known, list[str]]:
    """The facts in drive.toml, and the names of those that a fit has no use for."""

    toml = parse_toml(path, read_text(path))
    document = toml.values

    def refuse(problem: str, remedy: str, *keys: str) -> InputError:
        return InputError("bad-drive-facts", problem, remedy, place=toml.place(*keys))

    if document.get("schema", SCHEMA) != SCHEMA:
        raise refuse(f"this Flashlane reads schema = {SCHEMA}", "upgrade for a later one", "schema")
    table = document.get("known")
    if not isinstance(table, dict):
        raise refuse("it has no table [known]", "put the drive's facts under that heading")
    kinds = {it.name: it.type for it in fields(Known)}
    facts: dict[str, Any] = {key: value for key, value in table.items() if key in kinds}
    for key, value in facts.items():
        if kinds[key] is str:
            if not isinstance(value, str):
                raise refuse(f"{key} is not text", "put it in quotes", "known", key)
        elif type(value) in (int, float) and math.isfinite(value) and value >= 1:
            facts[key] = int(value) if kinds[key] is int else value
        else:
            raise refuse(
                f"{key} = {value!r} is not a positive number",
                "write it without a unit",
                "known",
                key,
            )
    known = Known(**facts)
    if known.initial not in ("empty", "full", "aged"):
        raise refuse(
            f"initial = {known.initial!r} is no state",
            "use empty, full or aged",
            "known",
            "initial",
        )
    if bool(known.zones) != bool(known.zone_capacity_bytes):
        raise refuse("a zoned drive needs zones and zone_capacity_bytes", "give both")
    if known.zones:
        initial = "empty" if known.initial == "empty" else "full"
        capacity_bytes = known.zones * known.zone_capacity_bytes
        known = replace(known, capacity_bytes=capacity_bytes, initial=initial)
    return known, [key for key in table if key not in kinds]
