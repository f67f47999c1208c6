"""The table of which features combine, in docs/model.md, says what the code does."""

import re
import warnings

import pytest

import flashlane
from pages import text_of

COLUMNS = [
    ["superblock"],
    ["zoned"],
    ["host layer"],
    ["page", "dftl"],
    ["block", "bast", "fast", "kast", "vbp-fast"],
]
HOST_LAYER = {"ftl.kind": "zoned", "ftl.zoned.host_layer": True}
DRIVE = """
geometry = { channels = 2, chips_per_channel = 1, dies_per_chip = 1, planes_per_die = 2, \
blocks_per_plane = 256, pages_per_block = 12, pages_per_wordline = 3, page_size = "16KiB" }
timing = { read = ["40us", "50us", "60us"], program = "1ms", erase = "5ms", bus_rate = "1000MT/s" }
ftl.spare_factor = 0.3
buffer.size = "2MiB"
"""
WORKLOAD = "synthetic:requests=20,size=4KiB,flush_every=5,span=1MiB"

# The keys of the drive that turn each feature on, and those of a tenant.
FEATURES = {
    "GC policies": ({"gc.policy": "fifo"}, ""),
    "Placement and hints": ({"gc.placement": "hints"}, ""),
    "SLC cache": ({"slc.size": "1MiB"}, ""),
    "Host memory buffer": ({"ftl.superblock": {"map_cache": "16KiB", "hmb": "16KiB"}}, ""),
    "Map policies": ({"ftl.superblock.map": "costless"}, ""),
    "Allocation strategies": ({"allocation.strategy": "D"}, ""),
    "Copyback": ({"commands.copyback": "wise"}, ""),
    "Static wear levelling": ({"wear.static_threshold": 5}, ""),
    "Read reclaim and refresh": ({"media.disturb_limit": 1000, "media.refresh_after": "1d"}, ""),
    "Arrays": ({"array.drives": 3, "array.level": 5}, ""),
    "Partitioning": ({}, "channels = [0]"),
}
UNDER_EVERY_FTL = {
    "commands.suspend": "all",
    "scheduler.policy": "fair",
    "buffer.policy": "lru",
    "buffer.protected": False,
    "buffer.read_cache": "1MiB",
    "media.cycles": 100,
    "power.read": "50mW",
    "ftl.capacity": "256MiB",
}


class Costless(flashlane.MapPolicy):
    name = "costless"

    def lookup(self, lpn):
        return 0

    def on_update(self, lpns, ppns):
        return None


def table():
    section = text_of("docs/model.md").partition("## Which features combine")[2].partition("##")[0]
    rows = [line.strip("| ").split(" | ") for line in re.findall(r"^\| .*", section, re.MULTILINE)]
    return {feature: cells for feature, *cells in rows[1:]}


def outcome(folder, kind, keys, tenant_keys=""):
    (folder / "drive.toml").write_text(DRIVE)
    (folder / "mix.toml").write_text(f'[tenants.a]\nworkload = "{WORKLOAD}"\n{tenant_keys}')
    with warnings.catch_warnings(action="ignore"):
        try:
            ftl = HOST_LAYER if kind == "host layer" else {"ftl.kind": kind}
            drive = flashlane.device(folder / "drive.toml", ftl | keys)
            flashlane.run(folder / "mix.toml", drive)
        except flashlane.InputError:
            return "refused"
    return "no effect" if any("no effect" in it.problem for it in drive.warnings) else "yes"


def test_every_row_has_a_test():
    assert list(table()) == list(FEATURES)


@pytest.mark.parametrize("feature", FEATURES)
def test_a_row_is_true(feature, tmp_path):
    documented = {
        kind: "refused" if f"except `{kind}`" in cell else cell.partition(",")[0]
        for kinds, cell in zip(COLUMNS, table()[feature], strict=True)
        for kind in kinds
    }
    assert {kind: outcome(tmp_path, kind, *FEATURES[feature]) for kind in documented} == documented


@pytest.mark.parametrize("kind", [kind for kinds in COLUMNS for kind in kinds])
def test_the_other_features_work_together_under_every_ftl(kind, tmp_path):
    assert outcome(tmp_path, kind, UNDER_EVERY_FTL) == "yes"
