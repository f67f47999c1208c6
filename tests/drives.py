"""Drives so small that a few thousand writes make them collect."""

import flashlane

SHAPE = {"channels": 2, "chips_per_channel": 3, "dies_per_chip": 2, "planes_per_die": 2}
PAGE = {
    "geometry": SHAPE | {"blocks_per_plane": 32, "pages_per_block": 12},
    "ftl.spare_factor": 0.25,
}
SUPERBLOCK = {
    "geometry": {"channels": 2, "chips_per_channel": 1, "dies_per_chip": 1, "planes_per_die": 2},
    "geometry.blocks_per_plane": 64,
    "geometry.pages_per_block": 12,
    "ftl.spare_factor": 0.25,
    "ftl.superblock.parity": False,
}


def small(kind, keys=None):
    preset, base = ("nvme-tlc", SUPERBLOCK) if kind == "superblock" else ("ssd-mlc", PAGE)
    return flashlane.device(
        preset, base | {"ftl.kind": kind, "initial.state": "full"} | (keys or {})
    )


def figures(summary):
    return {name: it for name, it in summary.items() if name not in ("device", "run", "policy")}
