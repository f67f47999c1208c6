from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol, TypeAlias, final

import numpy as np
from numpy.typing import NDArray

from flashlane.diagnostics import Diagnostic

__version__: str

_Pairs: TypeAlias = Sequence[tuple[str, str]]
# Called ten times a second with (phase, done, total). An exception from it stops the work.
_Progress: TypeAlias = Callable[[str, int, int | None], object]

@final
class Device:
    @staticmethod
    def _load(source: str, overrides: _Pairs) -> Device: ...
    def _with(self, overrides: _Pairs) -> Device: ...
    def _sized_for(self, workload: Workload) -> Device: ...
    @property
    def _follows_workload(self) -> bool: ...
    @property
    def name(self) -> str: ...
    @property
    def warnings(self) -> list[Diagnostic]: ...
    @property
    def notes(self) -> list[Diagnostic]: ...
    @property
    def capacity_bytes(self) -> int: ...
    @property
    def _plugins(self) -> list[str]: ...
    def _repr_html_(self) -> str: ...
    def to_dict(self) -> dict[str, Any]: ...
    def to_toml(self) -> str: ...

class _ArrowStream(Protocol):
    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object: ...

@final
class ArrowTable:
    """Rows from the engine, which `polars.DataFrame(table)` takes without a copy."""

    def __arrow_c_stream__(self, requested_schema: object | None = None) -> object: ...

@final
class Workload:
    @staticmethod
    def open(
        name: str,
        options: _Pairs,
        decode_parquet: Callable[[str, str], Iterable[_ArrowStream]],
        progress: _Progress | None,
    ) -> tuple[Workload, list[str]]:
        """Also returns the files that were read. Standard input is `-`."""

    @staticmethod
    def from_frame(
        tables: Iterable[_ArrowStream], options: _Pairs, progress: _Progress | None
    ) -> Workload: ...
    @property
    def request_count(self) -> int: ...
    @property
    def format(self) -> str: ...
    @property
    def has_tenants(self) -> bool: ...
    @property
    def has_times(self) -> bool: ...
    @property
    def has_sound_times(self) -> bool: ...
    @property
    def is_generated(self) -> bool: ...
    @property
    def is_tiled(self) -> bool: ...
    @property
    def notes(self) -> list[Diagnostic]: ...
    @property
    def warnings(self) -> list[Diagnostic]: ...
    def fingerprint(self) -> str: ...
    def check_times(self) -> None:
        """Raises `InputError` if a trace's times are corrupt."""

def outline_fio_jobs(file: str, text: str | None) -> list[dict[str, Any]]:
    """What a fit needs to know of each job in a file, or in `text` if that stands in for it."""

def presets() -> list[tuple[str, str]]:
    """Each preset's name and one-line description."""

def key_values(key: str) -> list[str | int | bool]:
    """All values of a device key that takes named ones; for any other key, none."""

def source_hash() -> str:
    """A hash of the Rust sources that this engine was built from."""

def check_fits(device: Device, workload: Workload) -> None:
    """Raises `InputError` if the workload must not, or cannot, run on a drive of this size."""

def estimate_bytes(device: Device, workload: Workload, steady_state: bool) -> int:
    """A generous estimate of a run's memory, its workload aside."""

def available_bytes() -> int | None:
    """The memory that this process may still take, where the system says."""

def usable_cores() -> int:
    """The cores that this process may use, under `taskset`, Slurm or a container's quota."""

def decode_text(file: str, content: bytes) -> str:
    """With plain spaces and line feeds. Raises `InputError`, naming `file`, if it is not text."""

def parse_toml(text: str) -> tuple[dict[str, Any], list[tuple[list[str], int]]]:
    """The values, and the path and byte offset of each key and string.

    Raises `ValueError(problem, offset)` if it is not TOML.
    """

def keys_page() -> str:
    """The text of docs/keys.md."""

def substitutes() -> list[dict[str, Any]]:
    """The row behind each `like:NAME`. `Substitute` in the workload crate describes the fields."""

def trace_stats(
    workload: Workload, device: Device, seed: int, progress: _Progress | None
) -> dict[str, Any]:
    """The object that `trace info --json` prints. A generator is drawn for `device` and `seed`."""

def write_trace(
    workload: Workload,
    device: Device,
    seed: int,
    path: str | None,
    target: str,
    compression: str,
    progress: _Progress | None,
) -> Diagnostic | None:
    """Writes five-column, disksim or csv text; None is standard output. May return a warning."""

def export_trace(
    workload: Workload,
    device: Device,
    seed: int,
    receiver: Callable[[ArrowTable], object],
    progress: _Progress | None,
) -> Diagnostic | None:
    """Calls `receiver`, on another thread, with each batch of `arrival_ns, op, offset, size`."""

def bus_timing(device: Device) -> dict[str, int]:
    """`width_bits`, and for one page: `page_bytes`, `transfer_ns`, `read_ns`, `program_ns`."""

def map_sizes(device: Device) -> list[tuple[str, int, int]]:
    """Each strategy's name, bits in a map entry and bytes in the map, the static ones first."""

def parse_bytes(text: str) -> int: ...
def parse_si(text: str, unit: str) -> float: ...

@final
class Server:
    """One run of an NBD server. Other code may use it while `run` is at work."""

    def __new__(cls) -> Server: ...
    def stop(self) -> None: ...
    def status(self) -> dict[str, Any] | None:
        """The serve crate's `Status`, or None while the drive is being prepared."""

    @property
    def warnings(self) -> list[Diagnostic]:
        """Those so far that cannot wait for the result. The outcome does not repeat them."""

    def run(
        self,
        device: Device,
        socket: str,
        *,
        store: str | None,
        slowdown: float | None,
        seed: int,
        check: bool,
        requests: str | Callable[[ArrowTable], object] | None,
        profile: bool,
        progress: Callable[[str, int, int | None], object],
    ) -> tuple[Outcome, dict[str, Any], BaseException | None]:
        """Also returns `emulation`, and why the log failed. No slowdown is no clock."""

@final
class Outcome:
    def summary(self) -> dict[str, Any]:
        """The object that `run --json` prints, less its "run"."""

    def detail(self) -> dict[str, Any]:
        """Distributions for charts. `Detail` in the drive crate describes the fields."""

    def profile(self) -> Any:
        """The drive crate's `Profile` as a dict, or None if the run was not asked for it."""

    def inside(self) -> Any:
        """Likewise, its `Inside`."""

    def timeline(self) -> Any:
        """Likewise, its `Timeline`."""

    def recording(self) -> Any:
        """Likewise, its `Recording`."""

    @property
    def notes(self) -> list[Diagnostic]: ...
    @property
    def warnings(self) -> list[Diagnostic]: ...

class AgedDrive:
    """The aged state that the runs which are given it share."""

    @property
    def ageings(self) -> int: ...

def ageing_key(device: Device) -> str | None: ...
def parse_duration_ns(text: str) -> int: ...
def run(
    device: Device,
    workload: Workload,
    *,
    saturated: bool,
    seed: int,
    check: bool,
    steady_state: bool,
    max_drive_writes: float,
    fast_forward: bool = False,
    duration_ns: int | None = None,
    alone: bool = False,
    aged_drive: AgedDrive | None = None,
    requests: str | Callable[[ArrowTable], object] | None = None,
    profile: bool = False,
    timeline_ns: tuple[int, int] | None = None,
    recorded_events: int | None = None,
    progress: _Progress | None = None,
) -> Outcome: ...

@final
class Blocks:
    @property
    def valid(self) -> NDArray[np.int64]: ...
    @property
    def invalid(self) -> NDArray[np.int64]: ...
    @property
    def age(self) -> NDArray[np.int64]: ...
    @property
    def erases(self) -> NDArray[np.int64]: ...
    @property
    def stream(self) -> NDArray[np.int64]: ...
    @property
    def number(self) -> NDArray[np.int64]: ...
    @property
    def pages(self) -> int: ...
    @property
    def plane(self) -> int: ...
    def __len__(self) -> int: ...

@final
class Waiting:
    @property
    def op(self) -> NDArray[np.str_]: ...
    @property
    def cause(self) -> NDArray[np.str_]: ...
    @property
    def tenant(self) -> NDArray[np.int64]: ...
    @property
    def arrival_ns(self) -> NDArray[np.int64]: ...
    @property
    def duration_ns(self) -> NDArray[np.int64]: ...
    @property
    def is_started(self) -> NDArray[np.bool_]: ...
    @property
    def die(self) -> int: ...
    @property
    def now_ns(self) -> int: ...
    @property
    def suspend_ns(self) -> int: ...
    def __len__(self) -> int: ...

@final
class Drive:
    @property
    def channels(self) -> int: ...
    @property
    def chips(self) -> int: ...
    @property
    def dies(self) -> int: ...
    @property
    def planes(self) -> int: ...
    @property
    def channel_load(self) -> NDArray[np.int64]: ...
    @property
    def chip_load(self) -> NDArray[np.int64]: ...
    @property
    def die_load(self) -> NDArray[np.int64]: ...
    @property
    def plane_load(self) -> NDArray[np.int64]: ...

def register_policy(
    cls: type, name: str, key: str, defaults: str, streams: int, has_analytic_model: bool, /
) -> None: ...

@final
class Simulation:
    def __new__(
        cls, device: Device, workload: Workload | None, seed: int, check: bool
    ) -> Simulation: ...
    @property
    def now_ns(self) -> int: ...
    @property
    def is_worn_out(self) -> bool: ...
    @property
    def next_event_ns(self) -> int | None: ...
    @property
    def is_collecting(self) -> bool: ...
    def set_gc(self, mode: int) -> None: ...
    def expect_hints(self, workload: Workload | None, seed: int, check: bool) -> None: ...
    def submit(self, row: Sequence[int]) -> int: ...
    def submit_rows(self, rows: bytes) -> int: ...
    def step(
        self, until_ns: int | None, to_completion: bool
    ) -> tuple[list[tuple[int, str, int, int, str, int]], list[Diagnostic]]: ...
    def outcome(self, names: dict[int, str] | None) -> Outcome: ...
    def fork(self) -> Simulation: ...
    def locate(self, offset: int) -> list[int] | None: ...
    def blocks(self) -> ArrowTable: ...
