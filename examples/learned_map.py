"""A map in the manner of LeaFTL. It stores runs of consecutive addresses as segments of 8 bytes."""

from collections import OrderedDict
from itertools import product

import numpy as np
import polars as pl

import flashlane


class Segments(flashlane.MapPolicy):
    name = "segments"

    def __init__(self, budget=65536):
        self.budget, self.used, self.unwritten = budget, 0, 0
        self.span = self.page_bytes // 4  # A region has the units that one page of a table maps.
        self.shifts = np.zeros((self.logical_pages // self.span + 1, self.span), np.int64)
        self.cached = OrderedDict()  # The bytes of each region in memory, the least recent first.

    def on_load(self, lpns, ppns):
        self.shifts.reshape(-1)[lpns] = ppns - lpns  # This is constant within a segment.

    def on_update(self, lpns, ppns):
        self.on_load(lpns, ppns)
        for region in sorted(self.cached.keys() & (lpns // self.span).tolist()):
            self.learn(region)
        self.unwritten += 8 * (1 + np.count_nonzero(np.diff(ppns - lpns)))
        pages, self.unwritten = divmod(self.unwritten, self.page_bytes)
        return pages  # New segments also go to a log on flash.

    def lookup(self, lpn):
        if is_missing := (region := lpn // self.span) not in self.cached:
            self.learn(region)
        self.cached.move_to_end(region)
        return int(is_missing)

    def learn(self, region):
        segments = 1 + np.count_nonzero(np.diff(self.shifts[region]))
        size = min(8 * segments, self.page_bytes)  # Scattered data is smaller as a table.
        self.used += size - self.cached.get(region, 0)
        self.cached[region] = size
        while self.used > self.budget and len(self.cached) > 1:
            self.used -= self.cached.popitem(last=False)[1]

    def memory_bytes(self):
        return self.used + 4 * len(self.shifts)


if __name__ == "__main__":
    reads, rows = "synthetic:requests=20000,reads=100%,size=4KiB,span=1GiB", []
    small = {"ftl.capacity": "8GiB", "geometry.pages_per_block": 6}
    for state, table in product(["full", "aged"], [{"map_cache": "64KiB"}, {"map": "segments"}]):
        keys = small | {"initial.state": state, "ftl.superblock": table}
        found = flashlane.run(reads, flashlane.device("nvme-tlc", keys)).summary["map_cache"]
        rows.append({"state": state, "map": str(table), "hit rate": found["hit_rate"]})
    print(pl.DataFrame(rows))
