"""The built-in schedulers, written again in Python. Each gives the same results as its original.

flashlane run synthetic:requests=10000 --plugin examples/schedulers.py --set scheduler.policy=oldest
"""

from collections import Counter, defaultdict
from pathlib import Path

import polars as pl

import flashlane


class Oldest(flashlane.SchedulerPolicy):
    """`oldest-first`."""

    name = "oldest"

    def choose(self, waiting):
        return int(waiting.arrival_ns.argmin())


class MostSlowed(flashlane.SchedulerPolicy):
    """`fair`. A tenant's slowdown is its time in the flash over the part that it caused itself."""

    name = "most-slowed"

    def __init__(self, half_life=4096):
        self.half_life = half_life
        self.shared_ns, self.alone_ns = defaultdict(lambda: 1.0), defaultdict(lambda: 1.0)
        self.served = {}  # By die: the tenant of its last choice, and from when until when.
        self.writer = 0  # The drive's own work counts as that of the last tenant to program.
        self.choices = 0

    def choose(self, waiting):
        owners = [self.writer if it < 0 else it for it in waiting.tenant.tolist()]
        lengths_ns, started = waiting.duration_ns.tolist(), waiting.is_started.tolist()
        self.count_waits(waiting, owners, lengths_ns)
        slowdowns = [self.shared_ns[it] / self.alone_ns[it] for it in owners]
        ranks = list(zip(slowdowns, (waiting.op == "read").tolist(), strict=True))
        index = ranks.index(max(ranks))

        owner, (_, is_read), now_ns = owners[index], ranks[index], waiting.now_ns
        self.served[waiting.die] = owner, now_ns, now_ns + 2 * lengths_ns[index]
        if not started[index]:
            is_own = any(started) and owners[started.index(True)] == owner
            self.count(owner, waiting.suspend_ns, is_own)
            self.count(owner, lengths_ns[index], 1)
        if not is_read:
            self.writer = owner
        self.choices += 1
        if self.choices % self.half_life == 0:
            for sums in self.shared_ns, self.alone_ns:
                sums.update({tenant: it / 2 + 1 for tenant, it in sums.items()})
        return index

    def count_waits(self, waiting, owners, lengths_ns):
        """A wait is due to the die's last choice, and after that to all the work that waits."""
        offered_ns = Counter()
        for owner, length_ns in zip(owners, lengths_ns, strict=True):
            offered_ns[owner] += length_ns
        served, last_ns, end_ns = self.served.get(waiting.die, (0, 0, 0))
        now_ns, all_ns = waiting.now_ns, max(offered_ns.total(), 1)
        for owner, arrival_ns in zip(owners, waiting.arrival_ns.tolist(), strict=True):
            since_ns = max(last_ns, arrival_ns)
            until_ns = min(max(end_ns, since_ns), now_ns)
            self.count(owner, until_ns - since_ns, owner == served)
            self.count(owner, now_ns - until_ns, offered_ns[owner] / all_ns)

    def count(self, tenant, length_ns, own_share):
        self.shared_ns[tenant] += length_ns
        self.alone_ns[tenant] += length_ns * own_share


if __name__ == "__main__":
    mix, rows = Path(__file__).with_name("noisy_neighbour.toml"), []
    for policy in ["oldest-first", "oldest", "fair", "most-slowed"]:
        drive = flashlane.device("nvme-tlc", {"scheduler.policy": policy})
        tenants = flashlane.run(mix, drive, duration="30ms", alone=True).summary["tenants"]
        rows.append({"slowdown under": policy} | {k: it["slowdown"] for k, it in tenants.items()})
    print(pl.DataFrame(rows))
