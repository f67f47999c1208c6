"""What the table `geometry` of a drive's keys comes to."""

import math
from collections.abc import Mapping
from typing import Any

from flashlane._engine import parse_bytes
from flashlane.core.amounts import counted

LEVELS = {
    "channels": "channel",
    "chips_per_channel": "chip",
    "dies_per_chip": "die",
    "planes_per_die": "plane",
}


def describe_geometry(geometry: Mapping[str, Any]) -> str:
    """As in `2 channels x 2 chips x 1 die x 1 plane x 12 blocks x 4 pages of 4 KiB`."""
    nouns = LEVELS | {"blocks_per_plane": "block", "pages_per_block": "page"}
    counts = " x ".join(counted(geometry[key], noun) for key, noun in nouns.items())
    return f"{counts} of {page_bytes(geometry) / 1024:g} KiB"


def describe_array(keys: Mapping[str, Any]) -> str:
    """As in `RAID 5 of 4 drives, with chunks of 64 KiB`."""
    array = keys["array"]
    text = f"RAID {array['level']} of {counted(array['drives'], 'drive')}"
    if array["level"] != 1:
        text += f", with chunks of {parse_bytes(str(array['chunk'])) / 1024:g} KiB"
    return f"{text}, avoiding GC" if array["avoid_gc"] and array["level"] else text


def data_drives(keys: Mapping[str, Any]) -> int:
    """How many drives' capacity the host gets."""
    drives: int = keys["array"]["drives"]
    return {0: drives, 1: 1, 5: drives - 1}[keys["array"]["level"]]


def whole_geometry(keys: Mapping[str, Any]) -> dict[str, Any]:
    """The geometry of all drives together. An array's channels are numbered from drive to drive."""
    geometry: dict[str, Any] = keys["geometry"]
    return geometry | {"channels": geometry["channels"] * keys["array"]["drives"]}


def plane_count(geometry: Mapping[str, Any]) -> int:
    return math.prod(int(geometry[level]) for level in LEVELS)


def page_count(geometry: Mapping[str, Any]) -> int:
    return plane_count(geometry) * int(geometry["blocks_per_plane"] * geometry["pages_per_block"])


def page_bytes(geometry: Mapping[str, Any]) -> int:
    return parse_bytes(str(geometry["page_size"]))


def flash_bytes(geometry: Mapping[str, Any]) -> int:
    return page_count(geometry) * page_bytes(geometry)
