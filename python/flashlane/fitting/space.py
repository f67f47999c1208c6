"""The drives among which a fit searches.

A knob is not always a key. The search turns the rate at which all dies program, and not the time
that one takes, so that a change in the number of dies leaves the rest of a fit nearly right.
"""

import math
from collections.abc import Mapping
from typing import Any, NamedTuple

from flashlane._engine import Device, parse_bytes
from flashlane.core.device import load_device
from flashlane.core.nested import flatten
from flashlane.fitting.measurements import Measurements
from flashlane.fitting.start import starting_values

Values = Mapping[str, Any]
"""A value for each knob and each choice."""


class Knob(NamedTuple):
    key: str
    low: float
    high: float
    is_for_writes: bool = False


class Choice(NamedTuple):
    key: str
    options: tuple[Any, ...]
    """The values to choose from, ordered so that neighbours are alike."""
    usual: Any
    is_for_writes: bool = False


KNOBS = {
    "read_us": Knob("timing.read", 2, 250),
    "read_spread": Knob("timing.read", 0.01, 0.7),
    "bus_rate": Knob("timing.bus_rate", 200, 4800),
    "link_rate": Knob("host.link_rate", 300, 30_000),
    "read_latency_us": Knob("controller.read_latency", 1, 80),
    "read_interval_us": Knob("controller.read_interval", 0.1, 20),
    "write_latency_us": Knob("controller.write_latency", 1, 100, True),
    "write_interval_us": Knob("controller.write_interval", 0.1, 30, True),
    "append_interval_us": Knob("controller.append_interval", 0.1, 30, True),
    "program_rate": Knob("timing.program", 100, 30_000, True),
    "suspend_us": Knob("timing.suspend", 5, 400, True),
    "min_run_us": Knob("timing.min_run", 5, 2000, True),
    "buffer_rounds": Knob("buffer.size", 1, 32, True),
    "spare": Knob("ftl.spare_factor", 0.05, 0.6, True),
}
CHOICES = {
    "channels": Choice("geometry.channels", (4, 8, 16), 8),
    "chips": Choice("geometry.chips_per_channel", (2, 4, 8, 16), 4),
    "planes": Choice("geometry.planes_per_die", (2, 4), 4),
    "read_groups": Choice("commands.read_groups", (1, 2, 4), 2),
    "zone_groups": Choice("ftl.zoned.dies", (1, 2, 4, 8, 16, 32), 1),
    "suspend": Choice("commands.suspend", ("off", "erase", "all"), "all", True),
    "max_suspends": Choice("commands.max_suspends", (2, 4, 8, 16, 32, 64), 16, True),
    "read_burst": Choice("scheduler.read_burst", (2, 4, 8, 16, 32, 128), 32, True),
}
LAYOUT = ("channels", "chips", "planes", "read_groups")

_USUAL_BLOCKS = 800
_PROGRAM_US = (100, 20_000)
_ZONED_SPARE = 0.02


class Space:
    def __init__(self, data: Measurements, base: Device, given: Mapping[str, Any]) -> None:
        self.known, self.base, self.given = data.known, base, dict(given)
        self._base_keys = dict(flatten(base.to_dict())) | self.given
        unused = {"spare"} if self.known.zones else {"zone_groups"}
        if not any(job.appends for job in data.jobs.values()):
            unused.add("append_interval_us")
        self._unused = unused
        self.knobs = {
            name: it for name, it in KNOBS.items() if it.key not in given and name not in unused
        }
        self.choices = {
            name: it for name, it in CHOICES.items() if it.key not in given and name not in unused
        }
        self.start: dict[str, Any] = {
            name: float(f"{min(max(value, KNOBS[name].low), KNOBS[name].high):.4g}")
            for name, value in starting_values(data).items()
        }
        self.start |= {name: it.usual for name, it in CHOICES.items()}
        if self.start["program_rate"] > 4000:  # More than 32 dies of today can take.
            self.start |= {"channels": 16, "bus_rate": max(800, self.start["bus_rate"] / 2)}

    def device(self, values: Values, changes: Mapping[str, Any] | None = None) -> Device:
        return load_device(self.base, self.keys(values) | dict(changes or {}))

    def keys(self, values: Values) -> dict[str, Any]:
        keys: dict[str, Any] = {
            it.key: values[name] for name, it in CHOICES.items() if name != "zone_groups"
        }
        # The model tells dies of one chip from chips only by their names.
        keys["geometry.dies_per_chip"] = 1
        keys |= self.given
        dies = math.prod(
            int(keys[f"geometry.{it}"]) for it in ("channels", "chips_per_channel", "dies_per_chip")
        )
        planes = int(keys["geometry.planes_per_die"])
        keys["commands.read_groups"] = math.gcd(int(keys["commands.read_groups"]), planes)
        types = int(self._base_keys["geometry.pages_per_wordline"])
        page_bytes = parse_bytes(str(self._base_keys["geometry.page_size"]))
        round_bytes = dies * planes * types * page_bytes

        steps = [2 * it / (types - 1) - 1 for it in range(types)] if types > 1 else [0]
        reads = [_time(values["read_us"] * (1 + values["read_spread"] * it)) for it in steps]
        program_us = round_bytes / values["program_rate"]
        keys |= {
            "timing.read": reads,
            "timing.program": _time(min(max(program_us, _PROGRAM_US[0]), _PROGRAM_US[1])),
            "timing.bus_rate": f"{values['bus_rate']:.0f}MT/s",
            "host.link_rate": f"{values['link_rate']:.0f}MB/s",
            "host.queue_depth": 4096,
            "buffer.size": f"{math.ceil(values['buffer_rounds'] * round_bytes / 1024)}KiB",
            "initial.state": self.known.initial,
        }
        for name, knob in KNOBS.items():
            if name.endswith("_us") and knob.key not in keys and name not in self._unused:
                keys[knob.key] = _time(values[name])
        if self.known.zones:
            keys |= self._zones(dies, planes * page_bytes, types, values["zone_groups"])
        else:
            keys |= self._superblocks(dies * planes * page_bytes, types, values["spare"])
        return keys | self.given

    def _superblocks(self, stripe_bytes: int, types: int, spare: float) -> dict[str, Any]:
        """A stripe is one page of every plane."""
        capacity_bytes = self.known.capacity_bytes
        wordlines = round(1.15 * capacity_bytes / stripe_bytes / _USUAL_BLOCKS / types)
        pages = int(
            self.given.get("geometry.pages_per_block", types * min(max(wordlines, 2), 2048))
        )
        if "ftl.spare_factor" in self.given:
            spare = float(self.base.to_dict()["ftl"]["spare_factor"])
        blocks = math.ceil(capacity_bytes / (1 - spare) / stripe_bytes / pages)
        blocks = int(self.given.get("geometry.blocks_per_plane", blocks))
        spare = 1 - capacity_bytes / (blocks * pages * stripe_bytes)
        return {
            "geometry.pages_per_block": pages,
            "geometry.blocks_per_plane": blocks,
            "ftl.kind": "superblock",
            "ftl.spare_factor": math.floor(spare * 1e9) / 1e9,
        }

    def _zones(self, dies: int, die_page_bytes: int, types: int, groups: int) -> dict[str, Any]:
        known = self.known
        width = self.given.get("ftl.zoned.dies", max(1, dies // groups))
        width = dies if width == "all" else int(width)
        groups = max(1, dies // width)
        # Rounding down keeps the zone within the power of two that is its size.
        wordlines = max(1, known.zone_capacity_bytes // (width * die_page_bytes * types))
        blocks = math.ceil((known.zones + 1) * (1 + _ZONED_SPARE) / groups)
        keys = {
            "geometry.pages_per_block": wordlines * types,
            "geometry.blocks_per_plane": blocks,
            "ftl.kind": "zoned",
            "ftl.spare_factor": round(1 - (known.zones + 0.25) / (blocks * groups), 7),
            "ftl.zoned.dies": width,
        }
        if most := known.max_open_zones:
            keys["ftl.zoned.max_open"] = most
            keys["ftl.zoned.max_active"] = known.max_active_zones or most
        return keys


def _time(microseconds: float) -> str:
    return f"{float(f'{microseconds:.3g}'):g}us"
