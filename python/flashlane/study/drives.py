"""What a study's table says of each drive, beside what its runs measured."""

from collections.abc import Mapping
from typing import Any

import polars as pl

from flashlane import _engine
from flashlane._engine import Device
from flashlane.core.geometry import flash_bytes, whole_geometry


def is_random(device: Device) -> bool:
    """Whether the seed matters to the drive."""
    keys = device.to_dict()
    return bool(
        keys["initial"]["state"] == "aged"
        or keys["gc"]["policy"] in ("random", "d-choices")
        or device._plugins
        or keys["geometry"]["bad_blocks"] > 0
    )


def drive_columns(device: Device) -> dict[str, Any]:
    """What the drive alone decides. `with_runs_share` completes two of them."""
    keys = device.to_dict()
    return {
        "random": is_random(device),
        "capacity_bytes": device.capacity_bytes,
        "raw_flash_bytes": flash_bytes(whole_geometry(keys)),
        "dram_bytes": keys["array"]["drives"]
        * sum(_engine.parse_bytes(str(keys["buffer"][it])) for it in ("size", "read_cache")),
    }


def policies_bytes(summary: Mapping[str, Any]) -> int:
    """The memory that a run's policies declare. That of a map policy is the mapping table."""
    map_policy = summary["device"]["ftl"].get("superblock", {}).get("map")
    others = [it for name, it in summary.get("policy", {}).items() if name != map_policy]
    return round(sum(it.get("memory_bytes") or 0 for it in others))


def with_runs_share(table: pl.DataFrame) -> pl.DataFrame:
    """Adds the mapping table to the DRAM, and a generator to what makes a run random."""
    known = "mapping_table.bytes" in table.columns
    mapping = pl.col("mapping_table.bytes") if known else pl.lit(None)
    return table.with_columns(
        pl.col("dram_bytes") + mapping, pl.col("random") | pl.col("synthetic")
    )
