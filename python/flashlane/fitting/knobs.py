"""What a fit may change. To add a key to the search, add a row to `KNOBS` or to `CHOICES`.

A row with a `unit` sets its key by itself. The others are not keys, and `Space.keys` derives keys
from them. The search turns the rate at which all dies program, for example, and not the time that
one takes, so that a change in the number of dies leaves the rest of a fit nearly right.
"""

from collections.abc import Callable, Mapping
from enum import Flag, auto
from types import MappingProxyType
from typing import Any, NamedTuple

from flashlane.fitting.clues import Clues


class Needs(Flag):
    """What a job must do for a value to matter to it. Other jobs are not run again."""

    NOTHING = 0
    READS = auto()
    WRITES = auto()
    BOTH = READS | WRITES


def _always(_: Clues) -> bool:
    return True


class Knob(NamedTuple):
    """A positive number, with which the figures change smoothly."""

    key: str
    unit: str | None
    """What follows the number in the key's value, such as `us`. `None` if the key is derived."""
    low: float
    high: float
    start: Callable[[Clues], float]
    needs: Needs = Needs.NOTHING
    applies: Callable[[Clues], bool] = _always
    """Whether the drive has what it sets. If not, the key keeps the base's value."""


class Choice(NamedTuple):
    key: str
    options: tuple[Any, ...]
    """The values to choose from, ordered so that neighbours are alike."""
    start: Callable[[Clues], Any]
    needs: Needs = Needs.NOTHING
    applies: Callable[[Clues], bool] = _always
    is_derived: bool = False
    suits: Mapping[str, float] = MappingProxyType({})
    """For a rare mechanism, which the first option leaves off: the factors by which some knobs
    must change with each further option. Each option then gets a start of its own."""


def _has_zones(clues: Clues) -> bool:
    return bool(clues.known.zones)


def _bus_rate(clues: Clues) -> float:
    """GC's data crosses a channel twice."""
    peak_rate = max(clues.link_rate, (2 if clues.collects else 1) * clues.program_rate)
    return max(600, 1.5 * peak_rate / clues.channels / 1e6)


_READS, _WRITES, _BOTH = Needs.READS, Needs.WRITES, Needs.BOTH

# fmt: off
KNOBS = {
    "read_us": Knob("timing.read", None, 2, 250, lambda it: 0.7 * it.read_us),
    "read_spread": Knob("timing.read", None, 0.01, 0.7, lambda _: 0.12, _READS),
    "bus_rate": Knob("timing.bus_rate", "MT/s", 200, 4800, _bus_rate),
    "link_rate": Knob("host.link_rate", "MB/s", 100, 30_000, lambda it: it.link_rate / 1e6),
    "read_latency": Knob("controller.read_latency", "us", 1, 80,
        lambda it: 0.18 * it.read_us, _READS),
    "read_interval": Knob("controller.read_interval", "us", 0.1, 100,
        lambda it: it.read_interval_us, _READS),
    "write_latency": Knob("controller.write_latency", "us", 1, 100,
        lambda it: 0.88 * it.write_us, _WRITES),
    "write_interval": Knob("controller.write_interval", "us", 0.1, 300,
        lambda it: it.write_interval_us, _WRITES),
    "append_interval": Knob("controller.append_interval", "us", 0.1, 30,
        lambda it: 1e6 / max(it.append_iops, 1e5), _WRITES, lambda it: it.appends),
    "flush_latency": Knob("controller.flush_latency", "us", 0.5, 10_000,
        lambda it: it.flush_us, _WRITES, lambda it: it.flushes),
    "read_cache": Knob("buffer.read_cache", "KiB", 64, 1 << 24,
        lambda it: it.caches.read_cache / 1024, _READS, lambda it: it.caches.read_cache > 0),
    # Measurements cannot tell the host's memory from the controller's, which `Space` keeps small.
    "hmb": Knob("ftl.superblock.hmb", "KiB", 256, 1 << 20, lambda it: it.caches.map_cache / 1024,
        applies=lambda it: it.caches.map_cache > 0 and not _has_zones(it)),
    "program_rate": Knob("timing.program", None, 50, 30_000,
        lambda it: 1.08 * it.program_rate / 1e6, _WRITES),
    "cache_rate": Knob("slc.program", None, 100, 40_000,
        lambda it: 1.2 * it.cache_rate / 1e6, _WRITES, lambda it: it.has_cache),
    "fixed_cache": Knob("slc.size", "KiB", 1 << 10, 1 << 31,
        lambda it: it.cache_sizes[0] / 1024, _WRITES, lambda it: bool(it.cliffs)),
    # The bytes that the cache holds for each byte of unused capacity.
    "dynamic_cache": Knob("slc.dynamic", None, 0.001, 0.5,
        lambda it: it.cache_sizes[1], _WRITES, lambda it: bool(it.cliffs)),
    "suspend": Knob("timing.suspend", "us", 5, 130, lambda _: 50, _BOTH),
    "min_run": Knob("timing.min_run", "us", 5, 2000, lambda _: 150, _BOTH),
    # What a program takes if it is suspended once, over what it takes alone.
    "suspended_stretch": Knob("timing.redo", None, 1, 2,
        lambda it: 1.1 if it.stalls else 1, _BOTH, lambda it: it.mixes),
    "buffer_rounds": Knob("buffer.size", None, 1, 32, lambda _: 3, _WRITES),
    "spare": Knob("ftl.spare_factor", None, 0.05, 0.6, lambda it: it.spare, _WRITES,
        lambda it: not _has_zones(it)),
    "batch_rounds": Knob("ftl.superblock.gc_batch", None, 0.1, 4, lambda _: 0.45, _WRITES,
        lambda it: it.stalls),
    # It starts at the writes of a sixth of a stall.
    "overdraft": Knob("ftl.superblock.overdraft", "KiB", 16, 1 << 17,
        lambda it: 4 * (it.write_iops or 1e5) * it.stall_us / 6e6, _WRITES, lambda it: it.stalls),
}
CHOICES = {
    "channels": Choice("geometry.channels", (4, 8, 16), lambda it: it.channels),
    "chips": Choice("geometry.chips_per_channel", (2, 4, 8, 16), lambda it: it.chips),
    "planes": Choice("geometry.planes_per_die", (2, 4), lambda _: 4),
    "read_groups": Choice("commands.read_groups", (1, 2, 4), lambda it: it.read_groups),
    "zone_groups": Choice("ftl.zoned.dies", (1, 2, 4, 8, 16, 32), lambda _: 1,
        applies=_has_zones, is_derived=True),
    "protected": Choice("buffer.protected", (True, False), lambda it: it.is_protected, _WRITES,
        lambda it: it.syncs),
    "suspension": Choice("commands.suspend", ("off", "erase", "all"), lambda _: "all", _BOTH),
    "max_suspends": Choice("commands.max_suspends", (2, 4, 8, 16, 32, 64), lambda _: 16, _BOTH),
    "read_burst": Choice("scheduler.read_burst", (2, 4, 8, 16, 32, 128), lambda _: 32, _WRITES),
    # The programs that a lone program unit takes. Twice as many reads then meet one.
    "lone_programs": Choice("commands.lone_planes", (1, 2), lambda _: 1, _WRITES,
        lambda it: it.mixes, is_derived=True, suits={"suspend": 0.6, "buffer_rounds": 1.5}),
}
# fmt: on
LAYOUT = ("channels", "chips", "planes", "read_groups")
