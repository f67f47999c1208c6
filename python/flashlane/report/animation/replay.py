"""The engine's recording of a run, as steps in order of time.

A page is valid while it holds the newest *version* of its LPN that has reached the flash. A version
is the number of the request that wrote the data, so this rule needs nothing from the FTL.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

from flashlane.report.animation.activity import stretches
from flashlane.report.animation.picture import FREE, INVALID, VALID, Picture, Shape
from flashlane.report.animation.sentences import Narrator, Programmed

Record = Mapping[str, Any]

_INITIAL, _STALE = -1, -2
"""The versions of the initial state's valid and invalid pages."""
_FOREGROUND = ("host", "map")
_WITH_VICTIMS = ("page", "dftl", "superblock")
# The order of the steps of one instant.
_ENDING, _ARRIVING, _STARTING = range(3)


class _Event(NamedTuple):
    time_ns: int
    order: tuple[int, ...]
    play: Callable[[], None]


class Replay:
    def __init__(self, recording: Record, summary: Record) -> None:
        device = summary["device"]
        self.shape = Shape(device["geometry"], recording)
        self.picture = Picture(self.shape, recording)
        self.steps: list[dict[str, Any]] = []
        self.stretches, self._erase_ends = stretches(recording["commands"])
        self.command_steps: dict[int, int] = {}
        """The step that shows each command."""
        self.requests: dict[int, dict[str, Any]] = {}
        """Each request's label, and the steps of its arrival and completion."""

        self._recording, self._kind = recording, device["ftl"]["kind"]
        self._narrator = Narrator(self.shape, device)
        limit = device["wear"]["erase_limit"]
        self._erases_left = None if limit == "off" else limit - device["media"]["cycles"]
        self._versions = [_INITIAL if it == VALID else _STALE for it in self.picture.states]
        self._newest = [_INITIAL] * len(self.picture.map)
        """For each LPN, the newest version that was programmed, or a later trim."""
        self._wanted = self._newest.copy()
        """For each LPN, the newest version that has arrived."""
        self._programmed: set[tuple[int, int]] = set()
        self._unwritten: dict[int, list[int]] = {}
        """Each write's pages that do not yet count as written."""
        self._readers: set[int] = set()
        self._sources: dict[int, int] = {}
        """The slot that each die last read for a move."""
        self._is_merging, self._starts_gc, self._now_ns = False, False, 0

        self._step("start", self._narrator.opening())
        for event in sorted(self._events(), key=lambda it: it[:2]):
            if event.time_ns <= recording["end_ns"]:
                self._now_ns = event.time_ns
                event.play()
        self._now_ns, lifetime = recording["end_ns"], summary["lifetime"] or {"worn_out": False}
        self._step("end", self._narrator.ending(self.picture.counters, lifetime["worn_out"]))

    def _events(self) -> Iterator[_Event]:
        for number, request in enumerate(self._recording["requests"]):
            arrival_ns, start_ns, end_ns = (
                request[f"{it}_ns"] for it in ("arrival", "start", "end")
            )
            yield _Event(arrival_ns, (_ARRIVING, number, 0), partial(self._arrive, number, request))
            if request["op"] in ("trim", "reset") and start_ns is not None:
                yield _Event(start_ns, (_ARRIVING, number, 1), partial(self._trim, number, request))
            if end_ns is not None:
                phase = _ARRIVING if end_ns == start_ns else _ENDING
                yield _Event(end_ns, (phase, number, 2), partial(self._complete, number, request))
        for number, command in enumerate(self._recording["commands"]):
            play = partial(self._start, number, command)
            yield _Event(command["start_ns"], (_STARTING, number, 0), play)
            if (end_ns := self._erase_ends.get(number)) is not None:
                is_instant = end_ns == command["start_ns"]
                order = (_STARTING, number, 1) if is_instant else (_ENDING, -1, number)
                yield _Event(end_ns, order, partial(self._end_erase, command))

    def _step(self, kind: str, text: str, **shown: Sequence[Any]) -> None:
        """`shown` has the `slots`, `blocks` and `lpns` to point out, and `arrows` between slots."""
        step = {"time_ns": self._now_ns, "kind": kind, "text": text, "starts_gc": self._starts_gc}
        step |= {"changes": self.picture.take_changes(), **shown}
        self.steps.append({name: it for name, it in step.items() if it or name == "time_ns"})
        self._starts_gc = False

    def _arrive(self, number: int, request: Record) -> None:
        lpns = request["lpns"]
        if request["op"] in ("write", "append"):
            self._unwritten[number] = lpns.copy()
            for lpn in lpns:
                self._wanted[lpn] = max(self._wanted[lpn], number)
                self.picture.set("waiting", lpn, self._wanted[lpn] > self._newest[lpn])
        slots = [slot for lpn in lpns if (slot := self.picture.map[lpn]) is not None]
        self._step("request", self._narrator.arrival(number, request), lpns=lpns, slots=slots)
        self.requests[number] = {
            "label": self._narrator.label(request),
            "from": len(self.steps) - 1,
        }

    def _trim(self, number: int, request: Record) -> None:
        slots = []
        for lpn in request["lpns"]:
            if self._newest[lpn] < number:
                slots += [] if (slot := self.picture.unmap(lpn)) is None else [slot]
                self._newest[lpn] = number
                self.picture.set("waiting", lpn, self._wanted[lpn] > number)
        text = self._narrator.trim(number, len(slots))
        self._step("trim", text, lpns=request["lpns"], slots=slots)

    def _complete(self, number: int, request: Record) -> None:
        unwritten = self._unwritten.pop(number, [])
        self.picture.count("written", len(unwritten))
        self.picture.count("requests")
        text = self._narrator.completion(
            number,
            request["end_ns"] - request["arrival_ns"],
            is_buffered=any(self.picture.waiting[lpn] for lpn in unwritten),
            is_unread=request["op"] == "read" and number not in self._readers,
        )
        self._step("done", text, lpns=request["lpns"])
        self.requests[number]["until"] = len(self.steps) - 1

    def _start(self, number: int, command: Record) -> None:
        name = command["name"]
        if name in ("suspend", "resume"):
            self._step(name, self._narrator.suspension(command["die"], name))
        elif name in ("read", "program", "copyback", "erase"):
            for part in command["parts"]:
                self._note_gc(name, part)
            {"read": self._read, "erase": self._erase}.get(name, self._program)(command)
        else:
            return
        self.command_steps[number] = len(self.steps) - 1

    def _note_gc(self, name: str, part: Record) -> None:
        """The first command on a victim shows that it was chosen. A merge has no single victim."""
        if part["cause"] in (*_FOREGROUND, "padding", "parity"):
            return
        if self._kind not in _WITH_VICTIMS:
            self._starts_gc |= not self._is_merging
            self._is_merging = name != "erase"
            return
        ppn = part["from_ppn"] if name == "copyback" else part["ppn"]
        block = ppn // self.shape.pages_per_block
        if name != "program" and not self.picture.marks[block]:
            self._starts_gc = self._kind != "superblock" or "victim" not in self.picture.marks
            self.picture.set("marks", block, "victim")
            valid = len(self._valid_lpns(self.shape.slots_of_block(block)))
            text = self._narrator.victim(block, part["cause"], valid, self._free_pages_near(block))
            self._step("victim", text, blocks=[block])

    def _free_pages_near(self, block: int) -> int:
        """Those of its plane."""
        first = block - block % self.shape.blocks_per_plane
        blocks = range(first, first + self.shape.blocks_per_plane)
        good = (it for it in blocks if self.picture.marks[it] != "bad")
        slots = (slot for it in good for slot in self.shape.slots_of_block(it))
        return sum(self.picture.states[it] == FREE for it in slots) // self.shape.units_per_page

    def _valid_lpns(self, slots: Sequence[int]) -> list[int]:
        lpns = (self.picture.lpns[it] for it in slots if self.picture.states[it] == VALID)
        return [lpn for lpn in lpns if lpn is not None]

    def _read(self, command: Record) -> None:
        parts, requests = command["parts"], self._recording["requests"]
        slots = [slot for part in parts for slot in self.shape.slots_of_page(part["ppn"])]
        readers = {it: requests[it]["op"] for part in parts if (it := part["reader"]) is not None}
        cause, lpns = parts[0]["cause"], self._valid_lpns(slots)
        if cause not in _FOREGROUND:
            self._sources[command["die"]] = slots[0]
        elif readers:
            lpns = [lpn for lpn in lpns if any(lpn in requests[it]["lpns"] for it in readers)]
        self._readers.update(readers)
        text = self._narrator.read(slots, lpns, self._narrator.purpose(cause, readers))
        self._step("read" if cause in _FOREGROUND else "move", text, slots=slots, lpns=lpns)

    def _program(self, command: Record) -> None:
        programmed, skipped = [], 0
        for part in command["parts"]:
            first = self.shape.slots_of_page(part["ppn"]).start
            skipped += self._skip(range(first - first % self.shape.block_slots, first))
            for slot, content in enumerate(self._contents(command["die"], part), first):
                programmed.append(self._fill(slot, content))
            if part["is_slc"]:
                self._skip(self.shape.slots_of_page(part["ppn"], self.shape.pages_per_wordline))
        self.picture.count("programmed", len(programmed))
        self.picture.count("moved", sum(it.is_move for it in programmed))
        cause = command["parts"][0]["cause"]
        text = self._narrator.program(cause, programmed, command["name"] == "copyback")
        self._step(
            "move" if any(it.is_move for it in programmed) else "program",
            text + self._narrator.skip(skipped),
            slots=[it.slot for it in programmed],
            lpns=[it.lpn for it in programmed if it.lpn is not None],
            arrows=[(it.old_slot, it.slot) for it in programmed if it.old_slot is not None],
        )

    def _skip(self, slots: range) -> int:
        """Loses the free ones of these slots until the next erase, and counts them."""
        free = [slot for slot in slots if self.picture.states[slot] == FREE]
        for slot in free:
            self.picture.set("states", slot, INVALID)
        return len(free)

    def _contents(self, die: int, part: Record) -> Iterator[tuple[int, int] | None]:
        """The LPN and the version that a program puts in each slot."""
        source = part["from_ppn"]
        # DFTL's translation pages carry no data, so a moved one is known by the read before it.
        is_move = part["cause"] in ("collection", "wear", "reclaim")
        if self._kind == "dftl" and is_move and part["contents"] == [None]:
            source = self._sources[die]
        if source is not None:
            lpn = self.picture.lpns[source]
            yield None if lpn is None else (lpn, self._versions[source])
            return
        for content in part["contents"]:
            if content is None:
                yield None
            elif (lpn := content[0]) >= self.shape.logical_pages:
                yield lpn, self._newest[lpn] + 1
            else:
                yield lpn, _INITIAL if content[1] is None else content[1]

    def _fill(self, slot: int, content: tuple[int, int] | None) -> Programmed:
        picture = self.picture
        if content is None:
            picture.set("states", slot, INVALID)
            return Programmed(slot, None, False, False, None)
        lpn, version = content
        is_move = version < 0 or content in self._programmed
        self._programmed.add(content)
        if not is_move and lpn in self._unwritten.get(version, ()):
            self._unwritten[version].remove(lpn)
            picture.count("written")
        is_valid, old_slot = version >= self._newest[lpn], None
        if is_valid:
            old_slot, self._newest[lpn] = picture.unmap(lpn), version
            picture.set("map", lpn, slot)
            picture.set("waiting", lpn, self._wanted[lpn] > version)
        self._versions[slot] = version
        picture.set("states", slot, VALID if is_valid else INVALID)
        picture.set("lpns", slot, lpn)
        return Programmed(slot, lpn, is_move, is_valid, old_slot)

    def _blocks(self, command: Record) -> list[int]:
        return [part["ppn"] // self.shape.pages_per_block for part in command["parts"]]

    def _erase(self, command: Record) -> None:
        blocks = self._blocks(command)
        # An FTL may erase the last copy on flash of a page whose data it has in memory.
        in_memory = self._valid_lpns([it for at in blocks for it in self.shape.slots_of_block(at)])
        for lpn in in_memory:
            self.picture.unmap(lpn)
            self.picture.set("waiting", lpn, True)
        for block in blocks:
            self.picture.set("marks", block, "victim")
        self.picture.count("erases", len(blocks))
        text = self._narrator.erase(blocks, command["parts"][0]["cause"], in_memory)
        self._step("erase", text, blocks=blocks, lpns=in_memory)

    def _end_erase(self, command: Record) -> None:
        picture, blocks = self.picture, self._blocks(command)
        for block in blocks:
            for slot in self.shape.slots_of_block(block):
                picture.set("states", slot, FREE)
                picture.set("lpns", slot, None)
            picture.set("wear", block, picture.wear[block] + 1)
            picture.set("marks", block, "bad" if picture.wear[block] == self._erases_left else "")
        is_retired = any(picture.marks[it] for it in blocks)
        text = self._narrator.erased(blocks, picture.wear[blocks[0]], is_retired)
        self._step("erased", text, blocks=blocks)
