"""`lru` and `cflru`, written again in Python. Each gives the same results as its original."""

from collections import OrderedDict

import flashlane


class Recent(flashlane.CachePolicy):
    """`lru`."""

    name = "recent"

    def __init__(self):
        self.pages = OrderedDict()

    def on_insert(self, lpn, tenant, is_write):
        self.pages[lpn] = None

    def on_hit(self, lpn, tenant, is_write):
        self.pages.move_to_end(lpn)

    def on_remove(self, lpn):
        del self.pages[lpn]

    def evict(self):
        return self.pages.popitem(last=False)[0]


class CleanFirst(flashlane.CachePolicy):
    """`cflru`. The pages that drop out of the working region wait in a clean or a dirty list."""

    name = "clean-first"

    def __init__(self, window=0.5):
        self.working_pages = self.capacity - int(window * self.capacity)
        self.working, self.clean, self.dirty = OrderedDict(), OrderedDict(), OrderedDict()

    def on_insert(self, lpn, tenant, is_write):
        self.working[lpn] = is_write
        if len(self.working) > self.working_pages:
            oldest, is_dirty = self.working.popitem(last=False)
            (self.dirty if is_dirty else self.clean)[oldest] = is_dirty

    def on_hit(self, lpn, tenant, is_write):
        self.on_insert(lpn, tenant, self.take(lpn) or is_write)

    def on_remove(self, lpn):
        self.take(lpn)

    def take(self, lpn):
        """Returns whether the page was dirty."""
        if lpn in self.working:
            return self.working.pop(lpn)
        return (self.clean if lpn in self.clean else self.dirty).pop(lpn)

    def evict(self):
        return (self.clean or self.dirty or self.working).popitem(last=False)[0]


if __name__ == "__main__":
    import polars as pl

    workload = "synthetic:requests=20000,reads=70%,size=4KiB,span=256MiB,addresses=zipf:0.9"
    rows = []
    for policy in ["lru", "recent", "cflru", "clean-first"]:
        keys = {"buffer.policy": policy, "buffer.read_cache": "4MiB", "initial.state": "full"}
        summary = flashlane.run(workload, flashlane.device("nvme-tlc", keys)).summary
        rows.append((policy, summary["buffer"]["read_hit_rate"], summary["flash"]["programs"]))
    print(pl.DataFrame(rows, ["policy", "read hit rate", "programs"], orient="row"))
