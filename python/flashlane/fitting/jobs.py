"""A measured fio job, as the engine reads it, and the job restated for a short run.

No job runs for its written length. A short job starts from the state `initial` of drive.toml. One
that overwrites the drive starts from the aged state if it is uniform, from a full drive if it is
sequential, and otherwise from about two drive-writes on a copy with smaller blocks.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from flashlane._engine import outline_fio_jobs
from flashlane.diagnostics import InputError, Place
from flashlane.fitting.cliff import Curve

_LENGTHS = {"io_size", "number_ios", "loops", "time_based", "runtime", "ramp_time", "startdelay"}
_LONG_S = 300


@dataclass(frozen=True)
class Section:
    name: str
    options: Sequence[Sequence[str]]
    """Each key with its value, in order, and those of `[global]` first."""
    phase: int
    reads: bool
    writes: bool
    trims: bool
    is_random: bool
    is_uniform: bool
    appends: bool
    flushes: bool
    has_fua: bool
    needs_zones: bool
    is_paced: bool
    thinks: bool
    is_counted: bool
    replays: bool
    is_direct: bool | None
    """`None` if the job does not say."""
    depth: int
    copies: int
    loops: int
    block_bytes: int
    runtime_s: float
    ramp_s: float
    extent_bytes: Mapping[str, int]
    """Its sizes and offsets that are given in bytes, by their options."""
    extent_percents: Mapping[str, int]

    def size_bytes(self, capacity_bytes: int) -> int:
        whole = self.extent_bytes.get("filesize", capacity_bytes)
        return self.extent_bytes.get("size", whole * self.extent_percents.get("size", 100) // 100)

    def moved_bytes(self, capacity_bytes: int) -> int:
        once = self.size_bytes(capacity_bytes) * self.extent_percents.get("io_size", 100) // 100
        return self.extent_bytes.get("io_size", once * self.loops) * self.copies


@dataclass(frozen=True)
class Job:
    """One measurement: sections that ran side by side."""

    name: str
    sections: Mapping[str, Section]
    fill: float = 1.0
    """The share of the drive that held data."""
    state: str = ""
    """The initial state, if the job has one of its own, as those of a datasheet do."""
    preamble: str = ""
    """A section, as text, that runs to its end before the others start."""
    curve: Curve | None = None
    """What was measured, if that was the bandwidth against the bytes written."""

    @property
    def initial_keys(self) -> dict[str, object]:
        if self.curve:
            state = "full" if self.fill else "empty"
            return {"initial.state": state, "initial.fill": self.fill or 1}
        if self.state:
            return {"initial.state": self.state, "initial.fill": self.fill}
        return {"initial.fill": self.fill} if self.fill < 1 else {}

    @property
    def reads(self) -> bool:
        return any(it.reads for it in self.sections.values())

    @property
    def writers(self) -> list[Section]:
        return [it for it in self.sections.values() if it.writes]

    @property
    def phases(self) -> int:
        return len({it.phase for it in self.sections.values()})

    @property
    def appends(self) -> bool:
        return any(it.appends for it in self.writers)

    @property
    def syncs(self) -> bool:
        """Whether it waits for its writes to be durable."""
        return any(it.flushes or it.has_fua for it in self.writers)

    @property
    def runtime_s(self) -> float | None:
        return max(it.runtime_s for it in self.sections.values()) or None

    @property
    def writes_in_order(self) -> bool:
        return not any(it.is_random for it in self.writers)

    def writes_uniformly(self, capacity_bytes: int) -> bool:
        """Whether its writes fall evenly on all the data, as those that age a drive do."""
        least_bytes = 0.98 * self.fill * capacity_bytes
        return all(
            it.is_random and it.is_uniform and it.size_bytes(capacity_bytes) > least_bytes
            for it in self.writers
        )

    def is_long(self, capacity_bytes: int) -> bool:
        """Whether it writes for long enough to leave the drive in a state of its own."""
        return any(
            it.runtime_s + it.ramp_s >= _LONG_S
            if it.runtime_s
            else not it.is_counted and it.moved_bytes(capacity_bytes) >= capacity_bytes / 2
            for it in self.writers
        )

    def restated(self, ramp_s: float, runtime_s: float, scale: float = 1.0) -> str:
        """A job file that runs for these times, on a drive of `scale` times the capacity."""
        lines = self.preamble.splitlines()
        for name, section in self.sections.items():
            scaled = {
                key: str(max(int(count * scale) >> 20, int("size" in key)) << 20)
                for key, count in section.extent_bytes.items()
                if scale != 1 and key not in _LENGTHS
            }
            changed = scaled | {"time_based": "1", "norandommap": "1"}
            changed |= {"ramp_time": f"{ramp_s * 1e6:.0f}us", "runtime": f"{runtime_s * 1e6:.0f}us"}
            changed |= {"stonewall": "1"} if self.preamble else {}
            kept = [it for it in section.options if it[0] not in {"name", *_LENGTHS, *changed}]
            lines += [f"[{name}]", *(f"{key}={value}" for key, value in [*kept, *changed.items()])]
        return "\n".join(lines) + "\n"

    def check(self, has_zones: bool, is_direct_by_default: bool) -> None:
        """Refuses a job whose figures are not those of the drive that is fitted."""
        for it in self.sections.values():
            if not (is_direct_by_default if it.is_direct is None else it.is_direct):
                code, problem = "page-cache", "went through the page cache, and measured that"
                remedy = "measure it again with direct=1, or leave it out"
            elif it.needs_zones and not has_zones:
                code, problem = "zones-unknown", "ran on a zoned drive, whose zones are not known"
                remedy = "give zones and zone_capacity_bytes under [known] in drive.toml"
            elif it.replays:
                code, problem = "replayed-job", "replays a log, which a fit cannot shorten"
                remedy = "leave it out"
            else:
                continue
            raise InputError(code, f"job {it.name} {problem}", remedy, place=Place(self.name))


def read_sections(file: str, text: str | None = None) -> list[Section]:
    """The sections of a job file, or of `text`, which messages then call `file`."""
    return [Section(**it) for it in outline_fio_jobs(file, text)]


def job_of(name: str, sections: Sequence[Section]) -> Job:
    """A section that trims the end of the drive beside others becomes the job's `fill`."""
    kept, fill = {}, 1.0
    for it in sections:
        share = it.extent_percents.get("offset", 0)
        has_size = "size" in {*it.extent_bytes, *it.extent_percents}
        only_trims = it.trims and not it.writes and not it.is_random
        if only_trims and 0 < share < 100 and not has_size and len(sections) > 1:
            fill = share / 100
        else:
            kept[it.name] = it
    return Job(name, kept, fill)
