"""`flashlane.Simulation`: a drive that its caller steps."""

import copy
import itertools
import operator
import time
import warnings
from typing import TYPE_CHECKING, Any, NamedTuple, Self, overload

from flashlane import _engine
from flashlane._engine import Device
from flashlane.core.device import DEFAULT_PRESET, DeviceSource, load_device
from flashlane.core.simulation import DEFAULT_SEED, Result, RunSettings
from flashlane.diagnostics import InputError
from flashlane.io.workload import WorkloadSource, open_workload

if TYPE_CHECKING:
    import numpy as np
    import polars as pl
    from numpy.typing import ArrayLike, NDArray

_OP_NAMES = "read", "write", "trim", "append", "reset", "finish", "flush"
_OPS = {op: it for it, op in enumerate(_OP_NAMES)}
_MOST = {
    "arrival_ns": 2**62,
    "until_ns": 2**62,
    "offset": 2**63 - 1,
    "size": 2**63,
    "hint": 255,
    "tenant": 65_534,
}
_WITHOUT_DATA = [_OPS[op] for op in ("trim", "reset", "finish")]
_WRITES = [_OPS["write"], _OPS["append"]]
_MOST_DATA_BYTES = 2**30
_GC_MODES = "auto", "defer", "now"


class Completion(NamedTuple):
    """A request that has ended."""

    id: int
    """What `submit` returned for it."""
    op: str
    arrival_ns: int
    latency_ns: int
    status: str
    """`"success"`, or the code of the reason why the drive rejected it and did nothing."""
    offset: int
    """For an append, where its data went."""


class Location(NamedTuple):
    """A page of the flash. Each level is counted from 0 within the one before it."""

    channel: int
    chip: int
    die: int
    plane: int
    block: int
    page: int


class Simulation:
    """A drive that is stepped: submit requests, advance the clock, and react to what completes.

    It starts at time 0, in the device's initial state. The state `reads` holds what a workload
    reads before writing it, so it is empty unless that workload is given as `preload`.

    An address past the drive's end wraps round. A drive that is to obey hints must get its first
    one before its clock starts, or else be made with `gc.placement = "hints"`. A rejected request
    is in no figure, and Python warns once for each reason. After a `SimulationError`, or a Ctrl-C
    inside a policy, the simulation cannot go on, but its forks can.
    """

    __module__ = "flashlane"

    device: Device

    def __init__(
        self,
        device: DeviceSource = DEFAULT_PRESET,
        *,
        seed: int = DEFAULT_SEED,
        check: bool = False,
        preload: WorkloadSource | None = None,
    ) -> None:
        settings = RunSettings(seed=seed, check=check)
        self._started = time.perf_counter()
        self.device = load_device(device)
        for warning in () if isinstance(device, Device) else self.device.warnings:
            warnings.warn(warning, stacklevel=2)
        workload = None if preload is None else open_workload(preload, {})
        if workload is not None and self.device._follows_workload:
            self.device = self.device._sized_for(workload)
        self._setup = workload, settings.seed, settings.check
        self._drive = _engine.Simulation(self.device, *self._setup)
        self._has_hints = False
        self._tenants: dict[int | str, int] = {}
        self._rejected = frozenset[str]()

    @property
    def now_ns(self) -> int:
        """The simulated time."""
        return self._drive.now_ns

    @property
    def is_worn_out(self) -> bool:
        """Whether `wear.erase_limit` has stopped the drive, which then completes nothing more."""
        return self._drive.is_worn_out

    @property
    def next_event_ns(self) -> int | None:
        """When the drive next does anything. No request completes before it. `None` if at rest."""
        return self._drive.next_event_ns

    @property
    def is_collecting(self) -> bool:
        """Whether the FTL is moving data or erasing to make room, as in GC, a merge or a fold."""
        return self._drive.is_collecting

    def set_gc(self, mode: str) -> None:
        """Steers GC until the next call.

        - `"auto"`: GC runs when free space falls to `gc.threshold`.
        - `"defer"`: GC waits until the drive has only the free space that it cannot do without.
          A higher `gc.threshold` lets it wait for longer.
        - `"now"`: GC runs at full speed. Each call has it free as much space again as it usually
          keeps free, but at most a quarter of the invalid pages.

        Block, hybrid and zoned FTLs have no such GC, and take only `"auto"`.
        """
        if mode not in _GC_MODES:
            problem = f"GC has no mode {mode!r:.80}"
            raise InputError("bad-gc-mode", problem, f"use {', '.join(_GC_MODES)}")
        self._drive.set_gc(_GC_MODES.index(mode))

    @overload
    def submit(
        self,
        op: str,
        offset: int = ...,
        size: int = ...,
        hint: int = 0,
        *,
        arrival_ns: int | None = None,
        fua: bool = False,
        tenant: int | str | None = None,
    ) -> int: ...
    @overload
    def submit(
        self,
        op: "ArrayLike",
        offset: "ArrayLike",
        size: "ArrayLike",
        hint: "ArrayLike" = 0,
        *,
        arrival_ns: "ArrayLike | None" = None,
        fua: "ArrayLike" = False,
        tenant: "ArrayLike | None" = None,
    ) -> "NDArray[np.int64]": ...
    def submit(
        self,
        op: Any,
        offset: Any = None,
        size: Any = None,
        hint: Any = 0,
        *,
        arrival_ns: Any = None,
        fua: Any = False,
        tenant: Any = None,
    ) -> Any:
        """Queues a request, and returns its id. `offset` and `size` are in bytes.

        It arrives now, or at a later `arrival_ns`. Requests enter in the order of submission. If
        any argument is an array, there is a request for each element, and the ids are an array.
        A flush needs no offset or size. A write with `fua` completes only once it is durable.

        A `tenant` is the number that policies see, or a name, which gets the next free number from
        1. A request without one is tenant 0's. `summary` has each tenant's figures, but no WAF.
        """
        now_ns = self._drive.now_ns
        arrival_ns = now_ns if arrival_ns is None else arrival_ns
        if isinstance(op, str) and op == "flush":
            offset, size = (0 if it is None else it for it in (offset, size))
        numbers = arrival_ns, offset, size, hint, fua, self._tenant_number(tenant)
        if not isinstance(op, str) or any(hasattr(it, "__len__") for it in numbers):
            return self._submit_arrays(op, *numbers)
        arrival_ns, code = _whole("arrival_ns", arrival_ns, now_ns), _code_of(op)
        extent = _whole("offset", offset), _whole("size", size)
        if op == "flush":
            extent = 0, 0
        row = arrival_ns, code, *extent, _whole("hint", hint), _flag(fua), numbers[5]
        if row[5] and code not in _WRITES:
            raise _misplaced_fua()
        if code not in _WITHOUT_DATA:
            _check_data_size(row[3])
        if row[4] and code == _OPS["write"]:
            self._expect_hints()
        return self._drive.submit(row)

    def _tenant_number(self, tenant: Any) -> Any:
        if tenant is None:
            return 0
        if not isinstance(tenant, str) and hasattr(tenant, "__len__"):
            return [*map(self._tenant_number, tenant)]
        if not isinstance(tenant, str):
            tenant = _whole("tenant", tenant)
        if tenant not in self._tenants:
            taken = {*self._tenants.values()}
            free = next(it for it in itertools.count(1) if it not in taken)
            number = _whole("tenant", free) if isinstance(tenant, str) else tenant
            # A fork shares this table, so it is replaced and not changed.
            self._tenants = self._tenants | {tenant: number}
        return self._tenants[tenant]

    def _expect_hints(self) -> None:
        if not self._has_hints:
            self._drive.expect_hints(*self._setup)
            self._has_hints = True

    def _submit_arrays(self, op: Any, *numbers: Any) -> "NDArray[np.int64]":
        import numpy as np

        try:
            ops = np.asarray(op, dtype=str)
            names, which = np.unique(ops, return_inverse=True)
            which, *columns = map(np.ravel, np.broadcast_arrays(which.reshape(ops.shape), *numbers))
        except ValueError:
            raise InputError("bad-request", "the arrays differ in length") from None
        if not which.size:
            return np.arange(0)
        if columns[4].dtype != bool:
            columns[4] = np.array([*map(_flag, columns[4].tolist())])
        for name, column in zip(("arrival_ns", "offset", "size", "hint"), columns, strict=False):
            ends = [column.min(), column.max()] if column.dtype.kind in "iu" else column.tolist()
            for value in ends:
                _whole(name, value, self.now_ns if name == "arrival_ns" else 0)
        columns.insert(1, np.array([_code_of(str(it)) for it in names])[which])
        rows = np.stack([it.astype(np.uint64) for it in columns], axis=1)
        rows[rows[:, 1] == _OPS["flush"], 2:4] = 0
        if rows[~np.isin(rows[:, 1], _WRITES), 5].any():
            raise _misplaced_fua()
        _check_data_size(int(rows[~np.isin(rows[:, 1], _WITHOUT_DATA), 3].max(initial=0)))
        if rows[rows[:, 1] == _OPS["write"], 4].any():
            self._expect_hints()
        end = self._drive.submit_rows(rows.tobytes()) + 1
        return np.arange(end - len(rows), end)

    def advance(self, until_ns: int) -> list[Completion]:
        """Runs to a time, and returns the requests that ended on the way, in that order."""
        return self._step(_whole("until_ns", until_ns, self.now_ns))

    def advance_to_completion(self) -> list[Completion]:
        """Runs until a request ends, and returns all that end at that instant.

        If no request is left to serve, the list is empty and no time passes.
        """
        return self._step(None, to_completion=True)

    def drain(self) -> list[Completion]:
        """Serves every request, lets garbage collection finish, and returns the completions."""
        return self._step(None)

    def _step(self, until_ns: int | None, to_completion: bool = False) -> list[Completion]:
        rows, rejections = self._drive.step(until_ns, to_completion)
        # A caller who never looks at a status still hears of each kind of rejection.
        for why in rejections:
            if why.code not in self._rejected:
                self._rejected |= {why.code}
                warnings.warn(why, stacklevel=3)
        return [*map(Completion._make, rows)]

    def summary(self) -> dict[str, Any]:
        """The result from time 0 until now, as `Result.summary` has it."""
        wall_seconds, (_, seed, _) = time.perf_counter() - self._started, self._setup
        names = {number: name for name, number in self._tenants.items() if isinstance(name, str)}
        outcome = self._drive.outcome(names if self._tenants else None)
        return Result(outcome, wall_seconds, seed).summary

    def blocks(self) -> "pl.DataFrame":
        """A row for each block or superblock: its place, its pages, its erases and its stream.

        The columns are `channel`, `chip`, `die`, `plane` and `block`; the `valid`, `invalid` and
        `free` pages; and `erases`, `stream` and `full`. A superblock is listed at its first block,
        and is counted in mapping units.
        """
        import polars as pl

        return pl.DataFrame(self._drive.blocks())

    def locate(self, offset: int) -> Location | None:
        """The page that holds this byte. `None` if it is unwritten, trimmed or only buffered."""
        found = self._drive.locate(_whole("offset", offset))
        return None if found is None else Location(*found)

    def fork(self) -> Self:
        """An independent copy, with the requests in flight and a deep copy of each policy."""
        other = copy.copy(self)
        other._drive = self._drive.fork()
        return other

    def __deepcopy__(self, _: object) -> Self:
        return self.fork()

    def __repr__(self) -> str:
        return f"<flashlane.Simulation of {self.device.name}>"


def _code_of(op: str) -> int:
    if op not in _OPS:
        raise InputError("bad-request", f"there is no op {op!r:.80}", f"use {', '.join(_OPS)}")
    return _OPS[op]


def _flag(fua: object) -> bool:
    if fua not in (False, True):
        raise InputError("bad-request", f"fua is True or False, not {fua!r:.80}")
    return bool(fua)


def _misplaced_fua() -> InputError:
    return InputError("bad-request", "only a write or an append takes fua=True", "leave it out")


def _check_data_size(size: int) -> None:
    if size > _MOST_DATA_BYTES:
        problem = f"the size of a read or a write is at most {_MOST_DATA_BYTES:,}, not {size}"
        raise InputError("bad-request", problem)


def _whole(name: str, value: object, least: int = 0) -> int:
    if hasattr(value, "__index__") and least <= (whole := operator.index(value)) <= _MOST[name]:
        return whole
    limits = f"from {least:,}{', the time now,' if least else ''} to {_MOST[name]:,}"
    raise InputError("bad-request", f"{name} is a whole number {limits}, not {value!s:.80}")
