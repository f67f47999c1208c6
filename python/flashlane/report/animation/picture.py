"""What the page shows of a drive at one moment: a few tables, whose every change is noted."""

from collections.abc import Mapping
from copy import deepcopy
from typing import Any, NamedTuple

from flashlane.core.geometry import plane_count

FREE, VALID, INVALID = "free", "valid", "invalid"
COUNTERS = ("requests", "written", "programmed", "moved", "erases")

Change = tuple[str, int | str, Any]
"""A table, a key in it, and its new value."""


class Place(NamedTuple):
    die: int
    plane: int
    block: int
    page: int


class Shape:
    """A *slot* holds one logical page. Slots and blocks are numbered across the drive."""

    def __init__(self, geometry: Mapping[str, Any], recording: Mapping[str, Any]) -> None:
        self.channels: int = geometry["channels"]
        self.planes_per_die: int = geometry["planes_per_die"]
        self.blocks_per_plane: int = geometry["blocks_per_plane"]
        self.pages_per_block: int = geometry["pages_per_block"]
        self.pages_per_wordline: int = geometry["pages_per_wordline"]
        self.units_per_page: int = recording["units_per_page"]
        self.logical_pages: int = recording["logical_pages"]
        self.dies = plane_count(geometry) // self.planes_per_die
        self.blocks = plane_count(geometry) * self.blocks_per_plane
        self.block_slots = self.pages_per_block * self.units_per_page

    def slots_of_page(self, ppn: int, pages: int = 1) -> range:
        return range(ppn * self.units_per_page, (ppn + pages) * self.units_per_page)

    def slots_of_block(self, block: int) -> range:
        return range(block * self.block_slots, (block + 1) * self.block_slots)

    def place(self, slot: int) -> Place:
        block, page = divmod(slot // self.units_per_page, self.pages_per_block)
        plane, block = divmod(block, self.blocks_per_plane)
        return Place(*divmod(plane, self.planes_per_die), block, page)


class Picture:
    """The tables, as they stand in a drive's initial state until they are changed."""

    def __init__(self, shape: Shape, recording: Mapping[str, Any]) -> None:
        slots = range(shape.blocks * shape.block_slots)
        used_pages = recording["first_used_pages"]
        self.states = [
            INVALID if shape.place(slot).page < used_pages[slot // shape.block_slots] else FREE
            for slot in slots
        ]
        self.lpns: list[int | None] = [
            None if self.states[slot] == FREE else recording["first_lpns"][slot] for slot in slots
        ]
        self.map: list[int | None] = [None] * len(recording["first_map"])
        self.waiting = [False] * len(self.map)
        """Whether an LPN's newest data is not on flash."""
        self.wear = [0] * shape.blocks
        self.marks = ["bad" if it in recording["bad_blocks"] else "" for it in range(shape.blocks)]
        self.counters = dict.fromkeys(COUNTERS, 0)
        for lpn, ppn in enumerate(recording["first_map"]):
            if ppn is not None:
                self._place_at_start(lpn, shape.slots_of_page(ppn))
        self.first_tables = deepcopy(vars(self))
        self._changes: list[Change] = []

    def _place_at_start(self, lpn: int, page: range) -> None:
        slot = max(page, key=lambda it: (self.lpns[it] == lpn, it))
        if self.states[slot] == FREE:
            self.waiting[lpn] = True
        else:
            self.states[slot], self.lpns[slot], self.map[lpn] = VALID, lpn, slot

    def set(self, table: str, key: int | str, value: object) -> None:
        if getattr(self, table)[key] != value:
            getattr(self, table)[key] = value
            self._changes.append((table, key, value))

    def count(self, counter: str, more: int = 1) -> None:
        self.set("counters", counter, self.counters[counter] + more)

    def unmap(self, lpn: int) -> int | None:
        """Returns the slot that has become invalid."""
        slot = self.map[lpn]
        if slot is not None:
            self.set("states", slot, INVALID)
            self.set("map", lpn, None)
        return slot

    def take_changes(self) -> list[Change]:
        changes, self._changes = self._changes, []
        return changes
