"""S3-FIFO, a cache policy of three queues that soon evicts the pages which are used only once."""

from collections import OrderedDict

import flashlane


class S3Fifo(flashlane.CachePolicy):
    name = "s3-fifo"

    def __init__(self, small_share=0.1):
        self.small_pages = small_share * self.capacity
        # Each queue has its oldest page first, with its hits. A ghost is a page that has left.
        self.small, self.main, self.ghosts = OrderedDict(), OrderedDict(), OrderedDict()

    def on_insert(self, lpn, tenant, is_write):
        queue = self.main if self.ghosts.pop(lpn, False) else self.small
        queue[lpn] = 0

    def on_hit(self, lpn, tenant, is_write):
        queue = self.small if lpn in self.small else self.main
        queue[lpn] = min(queue[lpn] + 1, 3)

    def on_remove(self, lpn):
        del (self.small if lpn in self.small else self.main)[lpn]

    def evict(self):
        while len(self.small) > self.small_pages or not self.main:
            lpn, hits = self.small.popitem(last=False)
            if hits == 0:
                self.ghosts[lpn] = True
                if len(self.ghosts) > self.capacity - self.small_pages:
                    self.ghosts.popitem(last=False)
                return lpn
            self.main[lpn] = 0
        while True:
            lpn, hits = self.main.popitem(last=False)
            if hits == 0:
                return lpn
            self.main[lpn] = hits - 1

    def memory_bytes(self):
        return 4 * (len(self.small) + len(self.main) + len(self.ghosts))


if __name__ == "__main__":
    import polars as pl

    workload = "synthetic:requests=40000,reads=70%,size=4KiB,span=1GiB,addresses=zipf:0.9"
    rows = []
    for policy in ["lru", "cflru", "s3-fifo"]:
        keys = {"buffer.policy": policy, "buffer.read_cache": "4MiB", "initial.state": "full"}
        summary = flashlane.run(workload, flashlane.device("nvme-tlc", keys)).summary
        hits = summary["buffer"]
        rows.append((policy, hits["read_hit_rate"], hits["write_hit_rate"]))
    print(pl.DataFrame(rows, ["policy", "read hit rate", "write hit rate"], orient="row"))
