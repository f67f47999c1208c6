"""What each step does, in plain sentences."""

from collections.abc import Mapping, Sequence
from itertools import groupby
from typing import Any, NamedTuple

from flashlane.core.amounts import counted, format_duration
from flashlane.core.initial_state import describe_initial_state
from flashlane.report.animation.picture import Shape

_MOST_RUNS = 6
_AGENTS = {
    "collection": "GC",
    "merge": "A merge",
    "wear": "Wear levelling",
    "fold": "Folding",
    "reclaim": "Read reclaim or refresh",
}
_VERBS = {"read": "reads", "write": "writes", "trim": "trims", "append": "appends"}
_WITHOUT_PAGES = {
    "flush": "asks for a flush",
    "reset": "resets a zone",
    "finish": "finishes a zone",
}


class Programmed(NamedTuple):
    """What a program has put in one slot."""

    slot: int
    lpn: int | None
    is_move: bool
    is_valid: bool
    old_slot: int | None


def _ranges(numbers: Sequence[int]) -> str:
    """As in `3, 8 to 11 and 20`."""
    words: list[str] = []
    for _, pairs in groupby(enumerate(sorted(set(numbers))), lambda pair: pair[1] - pair[0]):
        run = [number for _, number in pairs]
        words += [f"{run[0]} to {run[-1]}"] if len(run) > 2 else map(str, run)
    return _listed(words if len(words) <= _MOST_RUNS else [*words[:_MOST_RUNS], "others"])


def _listed(words: Sequence[str]) -> str:
    return f"{', '.join(words[:-1])} and {words[-1]}" if len(words) > 1 else words[0]


def _numbered(noun: str, numbers: Sequence[int]) -> str:
    return f"{noun}{'s' if len(set(numbers)) > 1 else ''} {_ranges(numbers)}"


def _duration(length_ns: int) -> str:
    return format_duration(length_ns / 1e9).replace("us", "µs")


class Narrator:
    def __init__(self, shape: Shape, device: Mapping[str, Any]) -> None:
        self._shape = shape
        self._kind, self._policy = device["ftl"]["kind"], device["gc"]["policy"]
        self._preconditioning = describe_initial_state(device)

    def opening(self) -> str:
        return f"Preconditioning: {self._preconditioning}. Press Play, or go one step at a time."

    def ending(self, counters: Mapping[str, int], is_worn_out: bool) -> str:
        why = ", because the drive has worn out" if is_worn_out else ""
        noun = "page" if self._shape.units_per_page == 1 else "mapping unit"
        return (
            f"The run ends here{why}. The host wrote {counted(counters['written'], noun)}, and the "
            f"drive programmed {counters['programmed']:,} and erased "
            f"{counted(counters['erases'], 'block')}."
        )

    def label(self, request: Mapping[str, Any]) -> str:
        """A few words, for the list of requests in progress."""
        has_pages = request["lpns"] and request["op"] in _VERBS
        return f"{request['op']} {_ranges(request['lpns'])}" if has_pages else str(request["op"])

    def arrival(self, number: int, request: Mapping[str, Any]) -> str:
        op, lpns = request["op"], request["lpns"]
        if op in _WITHOUT_PAGES:
            action = _WITHOUT_PAGES[op]
        else:
            pages = self._pages(lpns) if lpns else f"{request['size_bytes']:,} bytes"
            action = f"{_VERBS[op]} {pages}"
        return f"Request {number + 1} arrives: the host {action}."

    def completion(self, number: int, latency_ns: int, is_buffered: bool, is_unread: bool) -> str:
        when = f"{_duration(latency_ns)} after it arrived" if latency_ns else "at once"
        text = f"Request {number + 1} is complete, {when}."
        if is_buffered:
            return f"{text} Its data waits in the drive's write buffer."
        return f"{text} It needed no read of the flash." if is_unread else text

    def trim(self, number: int, pages: int) -> str:
        if not pages:
            return f"Request {number + 1} finds no data on flash to drop."
        return (
            f"Request {number + 1} drops its pages from the map. This makes "
            f"{counted(pages, 'flash page')} invalid, and GC will not have to move "
            f"{'it' if pages == 1 else 'them'}."
        )

    def read(self, slots: Sequence[int], lpns: Sequence[int], purpose: str) -> str:
        what = f"{self._pages(lpns)} from " if lpns else ""
        return f"Die {self._die(slots[0])} reads {what}{self._places(slots)}{purpose}."

    def purpose(self, cause: str, readers: Mapping[int, str]) -> str:
        """Why a page is read. `readers` has the op of each request that wants it."""
        if cause in _AGENTS:
            agent = _AGENTS[cause]
            return f", so that {agent if agent.isupper() else agent.lower()} can move the data"
        if cause == "map":
            return ", because the FTL keeps its map on flash"
        if not readers:
            return ""
        partly = ", which writes only a part of it" if set(readers.values()) == {"write"} else ""
        return f", for {_numbered('request', [it + 1 for it in readers])}{partly}"

    def program(self, cause: str, programmed: Sequence[Programmed], is_copyback: bool) -> str:
        slots = [it.slot for it in programmed]
        die, where = self._die(slots[0]), self._places(slots)
        fresh = [it.lpn for it in programmed if it.lpn is not None and not it.is_move]
        moved = [it.lpn for it in programmed if it.lpn is not None and it.is_move]
        if not fresh and not moved:
            filling = "parity" if cause == "parity" else "padding"
            return f"Die {die} programs {where} with {filling}, which is no data of the host's."
        if moved and not fresh:
            how = ", by copyback inside the die" if is_copyback else ""
            agent = _AGENTS.get(cause, "The drive")
            text = f"{agent} moves {self._pages(moved)} to die {die}, {where}{how}."
        else:
            also = f", with the moved {self._pages(moved)}" if moved else ""
            text = f"Die {die} programs {self._pages(fresh)} into {where}{also}."
        return f"{text} {self._aftermath(programmed, bool(fresh))}"

    def skip(self, slots: int) -> str:
        pages = counted(slots // self._shape.units_per_page, "page")
        return f" A block is programmed in order, so this wastes {pages}." if slots else ""

    def _aftermath(self, programmed: Sequence[Programmed], is_fresh: bool) -> str:
        data = [it for it in programmed if it.lpn is not None]
        old = [it.old_slot for it in data if it.old_slot is not None]
        if not any(it.is_valid for it in data):
            return "This data has been overwritten or trimmed meanwhile, so it is already invalid."
        if old and len(data) > 1:
            return f"This makes {len(old)} old {'copies' if len(old) > 1 else 'copy'} invalid."
        if not old:
            fresh = "No old copy is on flash, so nothing becomes invalid."
            return fresh if is_fresh else "The data had waited in the drive's memory."
        is_elsewhere = self._die(old[0]) != self._die(data[0].slot)
        place = f"{f'die {self._die(old[0])}, ' if is_elsewhere else ''}{self._places(old)}"
        why = "Flash cannot be overwritten, so the" if is_fresh else "The"
        return f"{why} old copy in {place} becomes invalid."

    def victim(self, block: int, cause: str, valid: int, free_pages: int) -> str:
        slot = block * self._shape.block_slots
        die, name = self._die(slot), self._block(slot)
        noun = "valid page" if self._shape.units_per_page == 1 else "valid mapping unit"
        work = f"It has {counted(valid, noun) if valid else f'no {noun}'} to move."
        if cause != "collection":
            return f"{_AGENTS[cause]} starts to empty {name} of die {die}. {work}"
        if self._kind == "superblock":
            whose = f"part of the superblock that the policy {self._policy} chose as its victim"
            return f"GC turns to {name} of die {die}, which is {whose}. {work}"
        choice = f"The policy {self._policy} chooses {name} as the victim"
        who = f"Die {die}" if self._shape.planes_per_die == 1 else f"A plane of die {die}"
        return (
            f"{who} is down to {counted(free_pages, 'free page')}, so GC starts. {choice}. {work}"
        )

    def erase(self, blocks: Sequence[int], cause: str, in_memory: Sequence[int]) -> str:
        die, names = self._blocks(blocks)
        if in_memory:
            why = f"The newest data of {self._pages(in_memory)} is in the drive's memory."
        elif self._kind == "zoned":
            why = "The host has reset the zone."
        else:
            why = f"{'A merge has left no' if cause == 'merge' else 'There is no'} valid page in "
            why += "it." if len(blocks) == 1 else "them."
        return f"Die {die} starts to erase {names}. {why}"

    def erased(self, blocks: Sequence[int], erases: int, is_retired: bool) -> str:
        die, names = self._blocks(blocks)
        text = f"Die {die} has erased {names}."
        if is_retired:
            return f"{text} A block at the limit of its erases is worn out, and is not used again."
        free = f"{counted(len(blocks) * self._shape.pages_per_block, 'page')} are free again"
        wear = f", and the block has now had {counted(erases, 'erase')}" if len(blocks) == 1 else ""
        return f"{text} Its {free}{wear}." if len(blocks) == 1 else f"{text} Their {free}."

    def suspension(self, die: int, name: str) -> str:
        if name == "suspend":
            return f"Die {die} suspends its program or erase, so that a read need not wait."
        return f"Die {die} resumes the work that it suspended."

    def _pages(self, lpns: Sequence[int]) -> str:
        first_of_map = self._shape.logical_pages
        kinds = {
            "logical page": [it for it in lpns if it < first_of_map],
            "map page": [it - first_of_map for it in lpns if it >= first_of_map],
        }
        return " and ".join(_numbered(noun, numbers) for noun, numbers in kinds.items() if numbers)

    def _die(self, slot: int) -> int:
        return self._shape.place(slot).die

    def _block(self, slot: int) -> str:
        place = self._shape.place(slot)
        plane = f" of plane {place.plane}" if self._shape.planes_per_die > 1 else ""
        return f"block {place.block}{plane}"

    def _blocks(self, blocks: Sequence[int]) -> tuple[int, str]:
        slots = [it * self._shape.block_slots for it in blocks]
        return self._die(slots[0]), _listed([self._block(it) for it in slots])

    def _places(self, slots: Sequence[int]) -> str:
        """The planes of one command mostly have the same block and pages, which are said once."""
        planes: dict[str, list[int]] = {}
        for (plane, block), places in groupby(map(self._shape.place, slots), lambda it: it[1:3]):
            pages = _numbered("page", [it.page for it in places])
            planes.setdefault(f"block {block}, {pages}", []).append(plane)
        has_planes = self._shape.planes_per_die > 1
        return " and ".join(
            f"{where} of {_numbered('plane', numbers)}" if has_planes else where
            for where, numbers in planes.items()
        )
