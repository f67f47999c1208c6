"""The choice of the page that leaves a full cache."""

from abc import abstractmethod
from typing import SupportsIndex

from flashlane.policy.base import Policy


class CachePolicy(Policy):
    """Chooses the page that leaves the drive's cache. Its `name` is a value of `buffer.policy`.

    The cache is one pool of clean and dirty pages. A page is dirty from the first call with
    `is_write` until it leaves, and evicting it costs a program. The pool is:

    - under the superblock FTL, `buffer.read_cache`, or without one up to half of `buffer.size`.
      The rest of the buffer gathers the evicted pages into program units;
    - under the papers' FTLs, `buffer.size` and `buffer.read_cache` together;
    - on a zoned drive, or under `buffer.flush = "eager"`, the read cache, with clean pages only.

    Without a read cache, the policy hears only of writes. The cache starts empty on every drive.
    A `tenant` is its place in the list of tenants, from 0, or -1 for an array's own requests.
    """

    capacity: int
    """The most pages that the pool holds. It is set before `__init__` runs."""
    _key, _required = "buffer.policy", ("on_insert", "on_hit", "evict")

    @abstractmethod
    def on_insert(self, lpn: int, tenant: int, is_write: bool) -> None:
        """A page has entered: it was written, or read from flash. `evict` made room beforehand."""

    @abstractmethod
    def on_hit(self, lpn: int, tenant: int, is_write: bool) -> None:
        """A page in the cache has been read or written."""

    def on_remove(self, lpn: int) -> None:
        """The drive has dropped a page, for a trim, a flush command, or a write that passes by.

        It is not called for the pages that `evict` returns. A policy without this method is asked
        again if `evict` returns a page that has been dropped.
        """

    @abstractmethod
    def evict(self) -> SupportsIndex:
        """The LPN of a cached page, which now leaves. The policy must forget it.

        It can be asked before the pool is full, as when a saturated run empties it at the end.
        """
