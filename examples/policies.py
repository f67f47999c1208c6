"""Three built-in policies, written again in Python. Each gives the same results as its original.

flashlane run synthetic:requests=10000 --plugin examples/policies.py --set gc.policy=emptiest
"""

import math
from array import array

import flashlane


class Emptiest(flashlane.VictimPolicy):
    """`greedy`."""

    name = "emptiest"
    equivalent_choices = math.inf

    def choose(self, blocks):
        return blocks.valid.argmin()


class Lifespans(flashlane.PlacementPolicy):
    """`sepbit`, which infers when a unit will be overwritten from how long it has lived."""

    name, streams = "lifespans", 6
    initial_streams = 1, 3

    def __init__(self, window=16):
        self.window = window
        # One more than the time of each unit's last write, and 0 for the initial data.
        self.written_at = array("q", [0]) * self.logical_pages
        self.lifespan = math.inf
        self.recent = []

    def age(self, lpn, now):
        written_at = self.written_at[lpn]
        return now - (written_at - 1 if written_at else lpn)

    def on_write(self, lpn, now, hint, old_stream):
        is_short_lived = old_stream is not None and self.age(lpn, now) < self.lifespan
        self.written_at[lpn] = now + 1
        return 0 if is_short_lived else 1

    def on_move(self, lpn, now, stream):
        if stream == 0:
            return 2
        age = self.age(lpn, now)
        return 3 if age < 4 * self.lifespan else 4 if age < 16 * self.lifespan else 5

    def on_collect(self, stream, lifespan):
        if stream == 0:
            self.recent.append(lifespan)
        if len(self.recent) == self.window:
            self.lifespan, self.recent = sum(self.recent) / self.window, []

    def statistics(self):
        return {"lifespan": self.lifespan}


class ChannelFirst(flashlane.AllocationPolicy):
    """`CWDP`."""

    name = "channel-first"

    def allocate(self, lpn, drive):
        rest, channel = divmod(lpn, drive.channels)
        rest, chip = divmod(rest, drive.chips)
        rest, die = divmod(rest, drive.dies)
        return channel, chip, die, rest % drive.planes


if __name__ == "__main__":
    import polars as pl

    workload = "synthetic:requests=100000,reads=0%,addresses=zipf:1"
    small = {
        "geometry": {"channels": 2, "chips_per_channel": 1, "blocks_per_plane": 64},
        "geometry.pages_per_block": 12,
        "ftl.spare_factor": 0.4,
        "initial.state": "full",
    }
    rows = []
    for preset, key, *policies in [
        ("ssd-mlc", "gc.policy", "greedy", "emptiest"),
        ("nvme-tlc", "gc.placement", "sepbit", "lifespans"),
        ("ssd-mlc", "allocation.strategy", "CWDP", "channel-first"),
    ]:
        for policy in policies:
            drive = flashlane.device(preset, small | {key: policy})
            summary = flashlane.run(workload, drive, mode="saturated").summary
            rows.append((key, policy, summary["write_amplification"], summary["iops"]))
    print(pl.DataFrame(rows, ["key", "policy", "write amplification", "IOPS"], orient="row"))
