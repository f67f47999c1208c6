"""On a large aged drive, a policy in Python starts from a drawn state."""

import pytest

import flashlane

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

WRITES = "synthetic:requests=60000,reads=0%,size=4KiB"
# Large enough to be drawn, with blocks so small that the writes see hundreds of victims.
SUPERBLOCKS = {
    "geometry": {"channels": 2, "chips_per_channel": 1, "dies_per_chip": 1, "pages_per_block": 60},
    "ftl.superblock.parity": False,
}
PAGES = {"geometry": {"channels": 1, "blocks_per_plane": 600}}
PAGES |= {"initial.state": "aged", "initial.ageing": "drawn"}


def two_choices(self, blocks):
    one, other = self.rng.integers(len(blocks), size=2)
    return one if blocks.valid[one] < blocks.valid[other] else other


def run(preset, keys):
    return flashlane.run(WRITES, flashlane.device(preset, keys), mode="saturated")


@pytest.mark.parametrize(("preset", "keys"), [("nvme-tlc", SUPERBLOCKS), ("ssd-mlc", PAGES)])
@pytest.mark.parametrize(
    ("built_in", "choose"),
    [
        ({"gc.policy": "greedy"}, lambda _, blocks: blocks.valid.argmin()),
        ({"gc.policy": "fifo"}, lambda _, blocks: blocks.age.argmax()),
        ({"gc.policy": "d-choices", "gc.choices": 2}, two_choices),
    ],
)
def test_a_victim_policy_starts_where_its_built_in_twin_does(preset, keys, built_in, choose):
    type("Mine", (flashlane.VictimPolicy,), {"name": "undeclared", "choose": choose})
    own, expected = run(preset, keys | {"gc.policy": "undeclared"}), run(preset, keys | built_in)
    assert own.summary["ageing"]["drive_writes"] == 0
    assert "ageing-assumed" in [it.code for it in own.notes]
    found, wanted = (it.summary["ageing"]["write_amplification"] for it in (own, expected))
    assert found == pytest.approx(wanted, 0.04)
    found, wanted = (it.summary["write_amplification"] for it in (own, expected))
    assert found == pytest.approx(wanted, 0.08)


def test_a_placement_policy_hears_of_an_initial_unit_only_if_it_looks_that_up():
    class Remembering(flashlane.PlacementPolicy):
        name, streams = "remembering", 2

        def __init__(self):
            self.written_at = {}

        def on_write(self, lpn, now, hint):
            self.written_at[lpn] = now
            return 0

        def on_move(self, lpn, now, stream):
            assert self.written_at[lpn] <= now
            return 1

        def statistics(self):
            return {"units": len(self.written_at)}

    own = run("nvme-tlc", {"gc.placement": "remembering"}).summary
    assert 60_000 < own["policy"]["remembering"]["units"] < 1_000_000
    built_in = run("nvme-tlc", {"gc.placement": "separate"}).summary
    assert own["write_amplification"] == built_in["write_amplification"]
