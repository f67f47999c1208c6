"""The built-in schedulers, written again in Python. Each gives the same results as its original.

flashlane run synthetic:requests=10000 --plugin examples/schedulers.py --set scheduler.policy=oldest
"""

from collections import defaultdict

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
        self.shared_ns, self.alone_ns = defaultdict(lambda: 1), defaultdict(lambda: 1)
        self.served = {}  # By die: when it last chose, and for which tenant.
        self.writer = 0  # The drive's own work counts as that of the last tenant to program.
        self.choices = 0

    def choose(self, waiting):
        owners = [self.writer if it < 0 else it for it in waiting.tenant.tolist()]
        for owner, arrival_ns in zip(owners, waiting.arrival_ns.tolist(), strict=True):
            since_ns, served = self.served.get(waiting.die, (0, owner))
            waited_ns = waiting.now_ns - max(since_ns, arrival_ns)
            self.count(owner, waited_ns, is_own=owner == served)
        slowdowns = [self.shared_ns[it] / self.alone_ns[it] for it in owners]
        ranks = list(zip(slowdowns, (waiting.op == "read").tolist(), strict=True))
        index = ranks.index(max(ranks))

        owner, (_, is_read) = owners[index], ranks[index]
        self.served[waiting.die] = waiting.now_ns, owner
        if not waiting.is_started[index]:
            self.count(owner, int(waiting.duration_ns[index]), is_own=True)
        if not is_read:
            self.writer = owner
        self.choices += 1
        if self.choices % self.half_life == 0:
            for sums in self.shared_ns, self.alone_ns:
                sums.update({tenant: it // 2 + 1 for tenant, it in sums.items()})
        return index

    def count(self, tenant, length_ns, is_own):
        self.shared_ns[tenant] += length_ns
        self.alone_ns[tenant] += length_ns * is_own
