"""What a fit needs to know of a fio job, and the job restated for a short run.

The engine reads every job first and refuses a bad one, so the reading here is forgiving.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path

Options = Mapping[str, str]

_ALIASES = {"readwrite": "rw", "blocksize": "bs", "io_limit": "io_size", "timeout": "runtime"}
_LENGTHS = {"io_size", "number_ios", "loops", "time_based", "runtime", "ramp_time", "startdelay"}
_EXTENTS = {"size", "filesize", "offset", "offset_increment"}
_SECONDS = {"us": 1e-6, "ms": 1e-3, "": 1, "s": 1, "m": 60, "h": 3600, "d": 86_400}
_WAITS = ("stonewall", "wait_for_previous", "wait_for")
_LONG_S = 300


@dataclass(frozen=True)
class Job:
    """One measurement: sections that ran side by side, each with the global options in it."""

    name: str
    sections: Mapping[str, Options]
    fill: float = 1.0
    """The share of the drive that held data."""

    @property
    def writers(self) -> list[Options]:
        return [it for it in self.sections.values() if re.search("write|rw", it.get("rw", ""))]

    @property
    def phases(self) -> int:
        later = [*self.sections.values()][1:]
        return 1 + sum(any(it.get(key, "0") != "0" for key in _WAITS) for it in later)

    @property
    def appends(self) -> bool:
        return any(it.get("zone_append", "0") != "0" for it in self.writers)

    @property
    def runtime_s(self) -> float | None:
        return max(_seconds(it.get("runtime", "")) for it in self.sections.values()) or None

    @property
    def writes_in_order(self) -> bool:
        return not any(it["rw"].startswith("rand") for it in self.writers)

    def writes_uniformly(self, capacity_bytes: int) -> bool:
        """Whether its writes fall evenly on all the data, as those that age a drive do."""
        return all(
            it["rw"].startswith("rand")
            and it.get("random_distribution", "random") == "random"
            and _bytes(it.get("size", "100%"), capacity_bytes) > 0.98 * self.fill * capacity_bytes
            for it in self.writers
        )

    def is_long(self, capacity_bytes: int) -> bool:
        """Whether it writes for long enough to leave the drive in a state of its own."""
        for it in self.writers:
            if runtime_s := _seconds(it.get("runtime", "")):
                if runtime_s + _seconds(it.get("ramp_time", "")) >= _LONG_S:
                    return True
            elif "number_ios" not in it:
                amount = _bytes(it.get("io_size", it.get("size", "100%")), capacity_bytes)
                if amount * copies(it) >= capacity_bytes / 2:
                    return True
        return False

    def restated(self, ramp_s: float, runtime_s: float, scale: float = 1.0) -> str:
        """A job file that runs for these times, on a drive of `scale` times the capacity."""
        lines = []
        for name, options in self.sections.items():
            kept = {key: value for key, value in options.items() if key not in _LENGTHS}
            for key in _EXTENTS & kept.keys():
                if scale != 1 and not kept[key].endswith(("%", "z")):
                    mib = int(_bytes(kept[key], 0) * scale) >> 20
                    kept[key] = str(max(mib, int("size" in key)) << 20)
            kept |= {"time_based": "1", "norandommap": "1"}
            kept |= {"ramp_time": f"{ramp_s * 1e6:.0f}us", "runtime": f"{runtime_s * 1e6:.0f}us"}
            lines += [f"[{name}]", *(f"{key}={value}" for key, value in kept.items())]
        return "\n".join(lines) + "\n"


def read_job(name: str, path: Path) -> Job:
    shared: dict[str, str] = {}
    sections: list[tuple[str, dict[str, str]]] = []
    options = shared
    for line in _lines(path):
        if line == "[global]":
            options = shared
        elif line.startswith("["):
            options = dict(shared)
            sections.append((line[1:-1].strip(), options))
        else:
            key, _, value = (it.strip() for it in line.partition("="))
            options[key] = value
    return job_of(name, sections)


def job_of(name: str, sections: list[tuple[str, dict[str, str]]]) -> Job:
    """A section that trims the end of the drive beside others becomes the job's `fill`."""
    named: dict[str, Options] = {}
    fill = 1.0
    for title, written in sections:
        options = {_ALIASES.get(key, key): value for key, value in written.items()}
        title = options.pop("name", "") or title
        share = re.fullmatch(r"([1-9]\d?)%", options.get("offset", ""))
        if options.get("rw") == "trim" and share and "size" not in options and len(sections) > 1:
            fill = int(share[1]) / 100
            continue
        numbered = (f"{title}.{number}" for number in range(2, len(sections) + 2))
        named[next(it for it in (title, *numbered) if it not in named)] = options
    return Job(name, named, fill)


def copies(options: Options) -> int:
    return max(1, _bytes(options.get("numjobs", "1"), 0))


def block_bytes(options: Options) -> int:
    return _bytes(options.get("bs", "4k").split(",")[0], 0) or 4096


def _lines(path: Path) -> Iterator[str]:
    for written in path.read_text(encoding="utf-8-sig", errors="replace").splitlines():
        line = re.split("[;#]", written)[0].strip()
        if line.startswith("include "):
            yield from _lines(path.parent / line.removeprefix("include ").strip())
        elif line:
            yield line


def _bytes(text: str, whole_bytes: int) -> int:
    if not (found := re.fullmatch(r"(\d+)(%|[kmgtp]?)(i?)b?", text.lower())):
        return 0
    if found[2] == "%":
        return whole_bytes * int(found[1]) // 100
    kilo = 1000 if found[3] else 1024  # So it is in fio.
    return int(int(found[1]) * kilo ** " kmgtp".index(found[2] or " "))


def _seconds(text: str) -> float:
    found = re.fullmatch(r"(\d+)(us|ms|s|m|h|d|)(ec)?", text.lower())
    return int(found[1]) * _SECONDS[found[2]] if found else 0
