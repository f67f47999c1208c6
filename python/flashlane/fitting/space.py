"""The drives among which a fit searches: the keys that follow from the knobs and the choices."""

import math
from collections.abc import Mapping
from typing import Any

from flashlane._engine import Device, parse_bytes
from flashlane.core.device import load_device
from flashlane.core.nested import flatten
from flashlane.fitting.clues import FIXED_CACHE_SHARE, USUAL_CACHE_SHARE, Clues
from flashlane.fitting.datasheet import traits_of
from flashlane.fitting.knobs import CHOICES, KNOBS
from flashlane.fitting.measurements import Measurements

Values = Mapping[str, Any]
"""A value for each knob and each choice that applies to the drive."""

_USUAL_BLOCKS = 800
_PROGRAM_US = (100, 20_000)
_ZONED_SPARE = 0.02
_CONTROLLER_MAP_CACHE = "256KiB"


class Space:
    def __init__(self, data: Measurements, base: Device, given: Mapping[str, Any]) -> None:
        self.known, self.base, self.given = data.known, base, dict(given)
        self.power: dict[str, str] = {}
        """The keys of `power`, once they have been fitted."""
        self.clues = clues = Clues(data)
        self._base_keys = dict(flatten(base.to_dict())) | self.given
        first_job = next(iter(data.jobs.values()))
        # A twin of curves alone starts as the drive did for the first of them.
        self._curve_state = first_job.initial_keys if data.has_only_curves else {}
        knobs = {name: it for name, it in KNOBS.items() if it.applies(clues)}
        choices = {name: it for name, it in CHOICES.items() if it.applies(clues)}
        self.knobs = {name: it for name, it in knobs.items() if it.key not in given}
        self.choices = {name: it for name, it in choices.items() if it.key not in given}
        self.start: dict[str, Any] = {
            name: float(f"{min(max(it.start(clues), it.low), it.high):.4g}")
            for name, it in knobs.items()
        }
        self.start |= {name: it.start(clues) for name, it in choices.items()}

    def device(self, values: Values, changes: Mapping[str, Any] | None = None) -> Device:
        return load_device(self.base, self.keys(values) | dict(changes or {}))

    def keys(self, values: Values) -> dict[str, Any]:
        keys: dict[str, Any] = {
            it.key: values[name] for name, it in self.choices.items() if not it.is_derived
        }
        for name, knob in self.knobs.items():
            if knob.unit is not None:
                keys[knob.key] = _amount(values[name], knob.unit)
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
        reads_us = [values["read_us"] * (1 + values["read_spread"] * it) for it in steps]
        program_us = min(max(round_bytes / values["program_rate"], _PROGRAM_US[0]), _PROGRAM_US[1])
        keys |= {
            "timing.read": [_amount(it, "us") for it in reads_us],
            "timing.program": _amount(program_us, "us"),
            "host.queue_depth": 4096,
            "buffer.size": _amount(values["buffer_rounds"] * round_bytes / 1024, "KiB"),
            "initial.state": self.known.initial,
        }
        if "suspended_stretch" in values:
            keys["timing.redo"] = f"{(values['suspended_stretch'] - 1) * program_us:.0f}us"
        if "lone_programs" in values:
            lone_planes = planes // values["lone_programs"]
            keys["commands.lone_planes"] = lone_planes if 0 < lone_planes < planes else "all"
        if "batch_rounds" in values:
            batch_kib = values["batch_rounds"] * round_bytes / 1024
            keys["ftl.superblock.gc_batch"] = _amount(batch_kib, "KiB")
        if "hmb" in values and self._base_keys["ftl.superblock.map_cache"] == "all":
            keys["ftl.superblock.map_cache"] = _CONTROLLER_MAP_CACHE
        if "cache_rate" in values:
            keys["slc.program"] = _amount(round_bytes / types / values["cache_rate"], "us")
            keys["slc.read"] = _amount(values["read_us"] / 2, "us")
            keys |= self._cache(values, types)
        if self.known.zones:
            keys |= self._zones(dies, planes * page_bytes, types, values["zone_groups"])
        else:
            # The cache's flash comes on top of what GC has to work with.
            fixed_bytes = parse_bytes(str((self._base_keys | keys | self.given)["slc.size"]))
            raw_share = 1 / (1 - values["spare"]) + types * fixed_bytes / self.known.capacity_bytes
            spare = 1 - 1 / raw_share if fixed_bytes else values["spare"]
            keys |= self._superblocks(dies * planes * page_bytes, types, spare)
        return keys | self._curve_state | self.power | self.given

    def _cache(self, values: Values, types: int) -> dict[str, Any]:
        """The size of an SLC cache that a curve has measured, or that the base does not have."""
        if "dynamic_cache" in values:
            return {"slc.dynamic": round(min(values["dynamic_cache"] * types, 1), 4)}
        if traits_of(self.base).cache_bytes:
            return {}
        capacity_bytes = self.known.capacity_bytes
        share = self.known.slc_cache_bytes / capacity_bytes or USUAL_CACHE_SHARE
        fixed_share = min(share, FIXED_CACHE_SHARE)
        return {
            "slc.size": _amount(fixed_share * capacity_bytes / 1024, "KiB"),
            "slc.dynamic": round(min((share - fixed_share) * types, 1), 4),
        }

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


def _amount(number: float, unit: str) -> str:
    """A key's value, with no more digits than a fit can tell."""
    if unit in ("KiB", "MT/s", "MB/s"):
        return f"{math.ceil(number)}{unit}"
    return f"{float(f'{number:.3g}'):g}{unit}"
