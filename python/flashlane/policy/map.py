"""A model of what the superblock FTL's map costs."""

from abc import abstractmethod
from collections.abc import Collection
from itertools import pairwise
from typing import TYPE_CHECKING, SupportsIndex

from flashlane.policy.base import Policy

if TYPE_CHECKING:
    import numpy as np
    from numpy.typing import NDArray


class MapPolicy(Policy):
    """Says what lookups and updates cost. Its `name` is a value of `ftl.superblock.map`.

    The drive keeps the true map, so no policy can lose data. The reads and the programs that the
    policy asks for are real ones, of whole pages, in a log that comes out of the over-provisioning
    as for `ftl.superblock.map_cache`. That key and the host memory buffer then have no effect.

    `memory_bytes` gives the result `mapping_table.bytes`. Without it, a whole table is counted.

    The arrays are of `int64`, in rising order of `ppns`, and may be kept. A PPN counts mapping
    units, so those that were written one after another within a program unit have consecutive PPNs.
    """

    program_unit: int
    """The mapping units in a program unit. It is set before `__init__` runs."""
    page_bytes: int
    """The size of a page of the map. It is set before `__init__` runs."""
    _key, _required = "ftl.superblock.map", ("lookup",)

    @abstractmethod
    def lookup(self, lpn: int) -> SupportsIndex:
        """The flash reads that finding a unit takes. They run one after another, before its own.

        It is asked about each unit that the host reads from flash, so it has heard where that is.
        It is not asked for writes, for GC, or about units that are unwritten or still in memory.
        """

    def on_update(
        self, lpns: "NDArray[np.int64]", ppns: "NDArray[np.int64]"
    ) -> SupportsIndex | Collection[int] | None:
        """A program unit has reached the flash with these valid units, from the host or from GC.

        It returns how many pages of the map to write, or `None`. Of a list of pages, only the
        length counts. The pages are programmed once they fill a program unit, and the host's writes
        wait if that falls behind.
        """
        return None

    def on_load(self, lpns: "NDArray[np.int64]", ppns: "NDArray[np.int64]") -> None:
        """Tells where the initial state's units are, in batches of about a million.

        By default it calls `on_update` for each program unit, and writes nothing. That takes long
        on a large drive, so learn from whole batches here, or shrink the drive with `ftl.capacity`.
        """
        units = ppns // self.program_unit
        starts = ((units[1:] != units[:-1]).nonzero()[0] + 1).tolist()
        for start, end in pairwise([0, *starts, len(ppns)]):
            self.on_update(lpns[start:end], ppns[start:end])

    def on_trim(self, start: int, end: int) -> None:
        """The units from `start` up to `end` have been unmapped, whether or not they had data."""
