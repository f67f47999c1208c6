"""The choices of where data goes, and of which block GC takes."""

import inspect
from abc import abstractmethod
from collections.abc import Sequence
from typing import ClassVar, SupportsIndex

from flashlane._engine import Blocks, Drive
from flashlane.policy.base import Policy


class VictimPolicy(Policy):
    """Chooses the block that garbage collection takes. Its `name` is a value of `gc.policy`.

    A drive of under a million logical pages is aged by simulation. On a larger one, the policy
    first collects a model of a plane, up to 4,096 times. It then gets the aged state of the
    `d-choices` policy with the same WAF, which lies between those of `random` and `greedy`.
    """

    equivalent_choices: ClassVar[float | None] = None
    """Under uniform writes, it is as good as the emptiest of this many random blocks: `math.inf`
    for greedy. Without it, only a large aged drive is drawn, after a trial."""
    _key, _required = "gc.policy", ("choose",)

    @abstractmethod
    def choose(self, blocks: Blocks) -> SupportsIndex:
        """The victim, as an index into the arrays of `blocks`, which may be kept.

        Under page mapping, `blocks.stream` is 0 for the host's blocks, 1 for those of
        `gc.separate_block`, and 2 for DFTL's map.
        """

    @classmethod
    def _has_analytic_model(cls) -> bool:
        return cls.equivalent_choices is not None


class PlacementPolicy(Policy):
    """Chooses each unit's stream under the superblock FTL. Its `name` is a value of `gc.placement`.

    Its clock, `now`, is the count of units that the host has written.

    It is asked about every unit of a full drive, and a drive of under a million logical pages is
    aged by simulation. On a larger aged drive, it is asked about one write and one move, and the
    initial data lies in those two streams. If it later raises `KeyError` for a unit of that data,
    it gets that unit's `on_write`, with `now` equal to `lpn`, and is asked again.
    """

    streams: int
    """How many there are, from 1 to 255. A parameter of this name takes its place. Each stream
    takes a superblock out of the over-provisioning."""
    initial_streams: ClassVar[tuple[int, int] | None] = None
    """The streams of written and of moved data after uniform writes. If they are given, a full or
    aged drive is set up at once, and the policy does not hear of its units. The computed aged
    state has only these two streams, so with more, `initial.ageing = "simulated"` is more exact."""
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
    """Chooses where page mapping puts a write. Its `name` is a value of `allocation.strategy`.

    It also places the pages of the initial state, during which all loads are 0. On a full or aged
    drive of over four million pages, it is asked about the first 16,384 or so in each 64th of the
    addresses, and those answers are repeated for the rest of that part.

    GC moves a page within its plane, and does not ask. A write follows an earlier write of its page
    that still waits, whatever the policy says, so that the later data wins. The result's
    `mapping_table` counts the bits of a level only if the policy left that level open, or changed
    it between two writes of a page. Tenants that are kept to channels or chips need a built-in
    strategy.
    """

    _key, _required = "allocation.strategy", ("allocate",)

    @abstractmethod
    def allocate(self, lpn: int, drive: Drive) -> Sequence[SupportsIndex | None]:
        """The channel, chip, die and plane, each counted from 0 within the one before.

        `None` leaves that level to be chosen at dispatch. The loads of `drive` are indexed like
        `[channel, chip, die]`, and can be read only during the call.
        """
