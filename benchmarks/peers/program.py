"""What the harness needs from a simulator."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from pathlib import Path
from typing import ClassVar

from benchmarks.measure import Command
from benchmarks.peers.cases import Case
from benchmarks.peers.trace import Trace


@dataclass(frozen=True)
class Outcome:
    """What a simulator says of the drive, as opposed to what running it cost."""

    requests_served: int
    mean_latency_us: float
    write_amplification: float | None  # None without writes
    page_operations: int | None = None  # None if the program does not count them


@dataclass(frozen=True)
class Program(ABC):
    path: Path

    name: ClassVar[str]
    is_peer: ClassVar[bool] = True
    # What a reader must know to compare this program's figures with the others'.
    note: ClassVar[str] = ""

    def can_run(self, case: Case) -> bool:
        return True

    @abstractmethod
    def prepare(self, case: Case, trace: Trace, folder: Path) -> Command:
        """Write whatever the program needs into `folder`, where it will run. Not timed."""

    @abstractmethod
    def read_outcome(self, trace: Trace, stdout: str, folder: Path) -> Outcome:
        """Parse the result, raising ValueError or OSError if it is missing or incomplete."""
