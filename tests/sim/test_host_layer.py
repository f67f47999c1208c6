"""The host layer for zones from Python: policies, stepping, the summary and a study."""

import warnings

import polars as pl
import pytest

import flashlane
from drives import SUPERBLOCK, figures

LAYER = {"ftl.kind": "zoned", "ftl.spare_factor": 0, "ftl.zoned.host_layer": True}
ZONES = LAYER | {"ftl.zoned.host_spare": 0.25, "ftl.zoned.reset_full": "1ms"}
WRITES = "synthetic:requests=12000,reads=10%,size=4KiB,addresses=zipf"


def zoned(keys=None):
    return flashlane.device("zns", SUPERBLOCK | ZONES | (keys or {}))


class FewestValid(flashlane.VictimPolicy):
    name = "zones-fewest-valid"

    def choose(self, blocks):
        return blocks.valid.argmin()


class MovedApart(flashlane.PlacementPolicy):
    name, streams = "zones-moved-apart", 2

    def on_write(self, lpn, now, hint, old_stream):
        return 0

    def on_move(self, lpn, now, stream):
        return 1


def test_policies_in_python_clean_the_zones_as_their_originals_do():
    built_in, own = (
        flashlane.run(
            WRITES,
            zoned({"initial.state": "full", "gc.policy": victim, "gc.placement": placement}),
            mode="saturated",
            check=True,
        ).summary
        for victim, placement in [("greedy", "separate"), (FewestValid.name, MovedApart.name)]
    )
    assert built_in["gc"]["collections"] > 20
    assert figures(own) == figures(built_in)


def test_a_stepped_drive_takes_blocks_and_a_fork_goes_its_own_way():
    drive = flashlane.Simulation(zoned({"initial.state": "full"}), check=True)
    before, fork = drive.locate(4096), drive.fork()
    drive.submit("write", 5000, 100)
    drive.drain()
    assert fork.locate(4096) == before != drive.locate(4096)
    assert drive.summary()["host_layer"]["map_bytes"] == 2 * 9216


def test_the_summary_shows_the_layer_and_its_map(cli):
    options = "--device zns --set ftl.zoned.host_layer=true --set initial.state=aged"
    printed = cli("run", "synthetic:requests=20", *options.split()).stdout
    # 90% of 636 zones of 1.5 GiB, and four bytes for each block of that.
    assert "922 GB for the host" in printed and "a map of 900 MB" in printed
    assert "host layer with 10.0% spare zones" in printed and "overwritten at random" in printed


def test_a_study_compares_a_conventional_a_hinted_and_a_zoned_drive(tmp_path):
    (tmp_path / "mix.toml").write_text(
        '[tenants.hot]\nworkload = "synthetic:requests=9000,reads=0%,size=4KiB"\n'
        'span = "4%"\nhint = 1\n'
        '[tenants.log]\nworkload = "synthetic:requests=9000,reads=0%,size=4KiB,'
        'addresses=sequential"\nspan = "96%"\nhint = 2\n'
    )
    shared = SUPERBLOCK | {"initial.state": "full", "ftl.superblock.handles": 2}
    variants = {"conventional": {"gc.placement": "separate"}, "hinted": {}, "zoned": ZONES}
    study = {"workloads": [tmp_path / "mix.toml"], "device": "nvme-tlc", "seeds": [1]}
    study |= {"modes": ["saturated"], "set": shared, "variants": variants}
    with warnings.catch_warnings(action="ignore"):
        table = flashlane.sweep(study, out=tmp_path / "out", jobs=1)
    waf = dict(table.select("variant", "write_amplification").iter_rows())
    assert waf["zoned"] == pytest.approx(waf["hinted"], rel=0.03)
    assert waf["conventional"] > 1.1 * waf["hinted"]
    assert table["capacity_bytes"].n_unique() == 1
    assert table.filter(pl.col("host_layer.map_bytes") > 0)["variant"].to_list() == ["zoned"]
