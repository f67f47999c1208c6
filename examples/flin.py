"""A scheduler in the manner of FLIN, which keeps light tenants from waiting behind heavy ones."""

from collections import Counter
from pathlib import Path

import numpy as np
import polars as pl

import flashlane


class Flin(flashlane.SchedulerPolicy):
    name = "flin"

    def __init__(self, epoch_ms=10.0, light_share=0.1):
        self.epoch_ns, self.light_share = epoch_ms * 1e6, light_share
        self.epoch_end_ns, self.used_ns, self.heavy = 0, Counter(), []
        self.out_of_turn = 0

    def choose(self, waiting):
        if waiting.now_ns >= self.epoch_end_ns:
            # A tenant is heavy if it took much of the flash's time in the last epoch.
            most_ns = self.light_share * self.used_ns.total()
            self.heavy = [tenant for tenant, it in self.used_ns.items() if it > most_ns]
            self.epoch_end_ns, self.used_ns = waiting.now_ns + self.epoch_ns, Counter()

        # Light tenants go first. Among equals, the operation that is slowed most goes first.
        tenant, length = waiting.tenant, np.maximum(waiting.duration_ns, 1)
        waited = waiting.now_ns - waiting.arrival_ns
        alone = np.bincount(tenant + 1, length)[tenant + 1]
        is_behind = (tenant < 0) | (tenant[:, None] == self.heavy).any(axis=1)
        order = np.lexsort((-(waited + length) / alone, is_behind))

        # The best read and the best write compete by the wait that each would have, for its length.
        is_read = (waiting.op == "read")[order]
        read, write = order[is_read.argmax()], order[is_read.argmin()]
        read_cost = (waited[read] + length[write]) / length[read]
        write_cost = (waited[write] + length[read]) / length[write]
        index = read if read_cost >= write_cost else write

        if not waiting.is_started[index]:
            self.used_ns[int(tenant[index])] += int(length[index])
        self.out_of_turn += index > 0
        return index

    def statistics(self):
        return {"out_of_turn": self.out_of_turn}


if __name__ == "__main__":
    mix, rows = Path(__file__).with_name("noisy_neighbour.toml"), []
    for policy in ["read-first", "flin"]:
        drive = flashlane.device("nvme-tlc", {"scheduler.policy": policy})
        tenants = flashlane.run(mix, drive, duration="30ms", alone=True).summary["tenants"]
        rows.append({"slowdown under": policy} | {k: it["slowdown"] for k, it in tenants.items()})
    print(pl.DataFrame(rows))
