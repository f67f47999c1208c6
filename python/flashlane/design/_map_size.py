"""What each allocation strategy costs in mapping table.

Tavakkol et al., ACM TOMPECS 1(2), 2016, Table V.

For `ssd-slc` the paper prints 258 and 344 MB, which assume 704 GB. Its stated 700 GB give 256 and
342 MB.
"""

from typing import Any

from flashlane import _engine
from flashlane.core.device import DEFAULT_PRESET, DeviceSource, load_device

SCHEMA = 1
LEVELS = {"C": "channel", "W": "chip", "D": "die", "P": "plane"}


def map_size(device: DeviceSource = DEFAULT_PRESET) -> dict[str, Any]:
    """The size of the page map for each set of dynamic levels, from none to all four.

    An entry has log2(blocks a plane) + log2(pages a block) bits, plus log2 of the size of each
    dynamic level. Each term is rounded up, and an entry takes whole bytes.

    Returns what `design map-size --json` prints. Each row of `tables` has `dynamic_levels`,
    `strategies`, `entry_bits` and `bytes`, and the `bit_increase` and `byte_increase` as shares
    of the static size.
    """
    sizes = _engine.map_sizes(load_device(device))
    _, static_bits, static_bytes = sizes[0]
    tables: dict[tuple[str, ...], dict[str, Any]] = {}
    for strategy, entry_bits, table_bytes in sizes:
        dynamic = tuple(level for letter, level in LEVELS.items() if letter not in strategy)
        table = {
            "dynamic_levels": list(dynamic),
            "strategies": [],
            "entry_bits": entry_bits,
            "bytes": table_bytes,
            "bit_increase": _increase(entry_bits, static_bits),
            "byte_increase": _increase(table_bytes, static_bytes),
        }
        tables.setdefault(dynamic, table)["strategies"].append(strategy)
    outside_in = list(LEVELS.values())
    order = sorted(tables, key=lambda levels: (len(levels), [*map(outside_in.index, levels)]))
    return {"schema": SCHEMA, "tables": [tables[levels] for levels in order]}


def _increase(value: int, base: int) -> float | None:
    return value / base - 1 if base else None
