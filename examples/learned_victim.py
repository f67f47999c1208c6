"""A victim policy that learns which blocks are worth waiting for, beside two built-in ones."""

import numpy as np
import polars as pl

import flashlane


class Learned(flashlane.VictimPolicy):
    """Learns how fast blocks of each age lose their pages, and spares those that lose them fast."""

    name = "learned"

    def __init__(self, patience=0.05, memory=0.999):
        self.patience, self.memory = patience, memory
        # For each power of two of age: the pages lost, and the pages watched times for how long.
        self.lost, self.watched = np.zeros(64), np.ones(64)
        self.last_seen = {}

    def choose(self, blocks):
        number, valid, age = blocks.number, blocks.valid, blocks.age
        band = np.log2(age + 1).astype(int)
        if blocks.plane in self.last_seen:
            self.learn(number, valid, age, *self.last_seen[blocks.plane])

        # The pages that waiting would spare a move count against a block.
        horizon = self.patience * len(blocks) * blocks.pages
        spared = valid * -np.expm1(-horizon * (self.lost / self.watched)[band])
        victim = np.where(blocks.invalid > 0, valid + spared, np.inf).argmin()
        self.last_seen[blocks.plane] = [np.delete(it, victim) for it in (number, valid, age, band)]
        return victim

    def learn(self, number, valid, age, old_number, old_valid, old_age, old_band):
        _, now, then = np.intersect1d(number, old_number, return_indices=True)
        lost, time = old_valid[then] - valid[now], age[now] - old_age[then]
        self.lost = self.memory * self.lost + np.bincount(old_band[then], lost, 64)
        watched = np.bincount(old_band[then], old_valid[then] * time, 64)
        self.watched = np.maximum(self.memory * self.watched + watched, 1)


if __name__ == "__main__":
    workload = "synthetic:requests=60000,reads=0%,addresses=hot-cold:90%:10%"
    small = {
        "geometry": {"channels": 1, "chips_per_channel": 1, "dies_per_chip": 1},
        "geometry.blocks_per_plane": 128,
        "geometry.pages_per_block": 64,
        "gc.separate_block": True,
        "initial.state": "full",
    }
    rows = []
    for policy in ["greedy", "cost-benefit", "learned"]:
        drive = flashlane.device("ssd-mlc", small | {"gc.policy": policy})
        summary = flashlane.run(workload, drive, mode="saturated").summary
        rows.append({"policy": policy, "write amplification": summary["write_amplification"]})
    print(pl.DataFrame(rows))
