"""Chips, channels, pins and logic cells for a bandwidth.

Hu et al., IEEE Transactions on Computers 62(6), 2013, section 5.

The paper counts out-of-band bytes as bandwidth, and we do not. Its "bit extension" puts two chips
side by side, so to match it with a 16-bit bus, also double `geometry.page_size`. Its example
settles for two chips a channel, which keep it 94% busy, where filling it takes three.
"""

import math
from dataclasses import dataclass
from fractions import Fraction
from numbers import Integral, Real
from typing import Any

from flashlane import _engine
from flashlane.core.device import DEFAULT_PRESET, DeviceSource, load_device
from flashlane.diagnostics import InputError

SCHEMA = 1
BUS_WIDTHS_BITS = (8, 16)
CONTROL_PINS = 5  # the two latch enables, read enable, write enable, write protect
PINS_PER_CHIP = 2  # chip enable, ready/busy
NS_PER_S = 10**9


def channels(
    device: DeviceSource = DEFAULT_PRESET,
    *,
    read_bandwidth: str | float | None = None,
    write_bandwidth: str | float | None = None,
    pins: int | None = None,
    cells: int | None = None,
    cells_per_channel: int | None = None,
) -> dict[str, Any]:
    """How busy the device keeps its channels, and the smallest designs that fill them.

    Bandwidths are targets, as text such as `"250MB/s"` or in bytes a second. `pins` and `cells` are
    what the controller has left for its channels. Returns what `design channels --json` prints:

    - `as_built` is the given device, with the `utilization` of its channels under each kind of
      command. `plain` commands use one plane of one die, `multiplane` all planes of a die,
      `interleaved` one plane of every die, and `both` all planes of every die.
    - `designs` has the smallest design for each bus width and kind of `commands`, with its
      `one_chip_utilization` and `chips_to_fill`, each for `read` and `write`.
    - Both have `bus_width`, `channels`, `chips_per_channel`, `peak_bytes_per_s`,
      `pins_per_channel`, `pins`, `cells` and `fits`. The last two are None without their options.

    If a page holds the channel for X and the cells take t, then n chips that each use k dies and
    m planes keep it busy for min(1, n k m X / (m X + t)) of the time. A channel's peak is a page
    in X, and it has (bus width + 5 + 2 n) pins. This takes the dies to be independent, and leaves
    out command cycles, GC and the host link, so it is an upper bound.
    """
    drive = load_device(device)
    given = {"read": read_bandwidth, "write": write_bandwidth}
    targets = {op: _bytes_per_s(op, value) for op, value in given.items() if value is not None}
    budget = _Budget(pins, cells, cells_per_channel)
    geometry = drive.to_dict()["geometry"]
    dies, planes = geometry["dies_per_chip"], geometry["planes_per_die"]
    mixes = {
        "plain": (1, 1),
        "multiplane": (1, planes),
        "interleaved": (dies, 1),
        "both": (dies, planes),
    }

    designs = []
    for width in BUS_WIDTHS_BITS:
        bus = _Bus(**_engine.bus_timing(load_device(drive, {"timing.bus_width": width})))
        count = geometry["channels"]
        if targets:
            count = math.ceil(max(targets.values()) / bus.bytes_per_s)
        for mix, shape in mixes.items():
            one_chip = bus.demand(*shape)
            fewest = {op: math.ceil(1 / share) for op, share in one_chip.items()}
            chips = max(fewest[op] for op in targets or fewest)
            designs.append(
                {
                    "commands": mix,
                    "one_chip_utilization": _utilization(one_chip, 1),
                    "chips_to_fill": fewest,
                    **_layout(bus, count, chips, budget),
                }
            )

    bus = _Bus(**_engine.bus_timing(drive))
    chips = geometry["chips_per_channel"]
    as_built = {
        **_layout(bus, geometry["channels"], chips, budget),
        "utilization": {mix: _utilization(bus.demand(*it), chips) for mix, it in mixes.items()},
    }
    return {"schema": SCHEMA, "as_built": as_built, "designs": designs}


@dataclass(frozen=True)
class _Bus:
    width_bits: int
    page_bytes: int
    transfer_ns: int
    read_ns: int
    program_ns: int

    @property
    def bytes_per_s(self) -> Fraction:
        """The rate of the host's data, when the channel is always busy."""
        return Fraction(self.page_bytes * NS_PER_S, self.transfer_ns)

    def demand(self, dies: int, planes: int) -> dict[str, Fraction]:
        """The share of a channel's time that one chip can use, which may be over 1."""
        busy_ns = planes * self.transfer_ns
        cell_ns = {"read": self.read_ns, "write": self.program_ns}
        return {op: Fraction(dies * busy_ns, busy_ns + ns) for op, ns in cell_ns.items()}


@dataclass(frozen=True)
class _Budget:
    pins: int | None
    cells: int | None
    cells_per_channel: int | None

    def __post_init__(self) -> None:
        for name, value in vars(self).items():
            if value is not None and not (isinstance(value, Integral) and int(value) > 0):
                label = name.replace("_", " ")
                raise InputError("bad-budget", f"{label}: {value!r} is not a whole number above 0")
        if self.cells is not None and self.cells_per_channel is None:
            raise InputError("bad-budget", "a budget of cells needs the cells per channel too")


def _utilization(one_chip: dict[str, Fraction], chips: int) -> dict[str, float]:
    return {op: min(1.0, float(chips * share)) for op, share in one_chip.items()}


def _layout(bus: _Bus, count: int, chips: int, budget: _Budget) -> dict[str, Any]:
    pins_per_channel = bus.width_bits + CONTROL_PINS + PINS_PER_CHIP * chips
    pins = count * pins_per_channel
    cells = budget.cells_per_channel and count * budget.cells_per_channel
    limits = [(pins, budget.pins), (cells or 0, budget.cells)]
    verdicts = [used <= limit for used, limit in limits if limit is not None]
    return {
        "bus_width": bus.width_bits,
        "channels": count,
        "chips_per_channel": chips,
        "peak_bytes_per_s": float(count * bus.bytes_per_s),
        "pins_per_channel": pins_per_channel,
        "pins": pins,
        "cells": cells,
        "fits": all(verdicts) if verdicts else None,
    }


def _bytes_per_s(op: str, value: object) -> Fraction:
    rate = value
    if isinstance(value, str) and value.strip().endswith("B/s"):
        try:
            rate = _engine.parse_bytes(value.strip().removesuffix("/s"))
        except InputError as error:
            raise InputError(error.diagnostic.after(f"{op} bandwidth: ")) from None
    if not (isinstance(rate, Real) and 0 < float(rate) < 2**64):
        raise InputError(
            "bad-bandwidth", f"{op} bandwidth: {value!r} is not a rate above 0, such as 250MB/s"
        )
    return Fraction(float(rate))
