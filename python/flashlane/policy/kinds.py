"""The three choices that a policy can make."""

import inspect
from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, SupportsIndex

from flashlane._engine import Blocks, Drive
from flashlane.policy.base import Policy


class VictimPolicy(Policy):
    """Chooses the block that garbage collection takes. Its `name` is a value of `gc.policy`."""

    equivalent_choices: ClassVar[float | None] = None
    """Under uniform writes, it is as good as the emptiest of this many random blocks: `math.inf`
    for greedy. Without it, only a large aged drive is drawn, after a trial."""
    _key, _required = "gc.policy", ("choose",)

    @abstractmethod
    def choose(self, blocks: Blocks) -> SupportsIndex:
        """The victim, as an index into the arrays of `blocks`."""

    @classmethod
    def _has_analytic_model(cls) -> bool:
        return cls.equivalent_choices is not None


class PlacementPolicy(Policy):
    """Chooses each unit's stream under the superblock FTL. Its `name` is a value of `gc.placement`.

    Its clock, `now`, is the count of units that the host has written.
    """

    streams: int
    """How many there are. A parameter of this name takes its place."""
    initial_streams: ClassVar[tuple[int, int] | None] = None
    """The streams of written and of moved data after uniform writes. If they are given, a full or
    aged drive is set up at once, and the policy does not hear of its units."""
    _key, _required = "gc.placement", ("on_write", "on_move")

    @abstractmethod
    def on_write(self, lpn: int, now: int, hint: int) -> SupportsIndex:
        """The stream for a unit that the host writes.

        Add an argument `old_stream` to learn where the copy that it replaces is, if there is one.
        """

    @abstractmethod
    def on_move(self, lpn: int, now: int, stream: int) -> SupportsIndex:
        """The stream for a unit that garbage collection moves out of `stream`."""

    def on_collect(self, stream: int, lifespan: int) -> None:
        """A superblock of `stream` has become a victim, this long after it was opened."""

    def _takes_old_stream(self) -> bool:
        return "old_stream" in inspect.signature(self.on_write).parameters

    @classmethod
    def _has_analytic_model(cls) -> bool:
        return cls.initial_streams is not None


class AllocationPolicy(Policy):
    """Chooses where page mapping puts a write. Its `name` is a value of `allocation.strategy`."""

    _key, _required = "allocation.strategy", ("allocate",)

    @abstractmethod
    def allocate(self, lpn: int, drive: Drive) -> Sequence[SupportsIndex | None]:
        """The channel, chip, die and plane. `None` leaves that level to be chosen at dispatch."""
