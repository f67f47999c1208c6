"""The choice of what a die does next."""

from abc import abstractmethod
from typing import SupportsIndex

from flashlane._engine import Waiting
from flashlane.policy.base import Policy


class SchedulerPolicy(Policy):
    """Chooses the operation that a die starts next. Its `name` is a value of `scheduler.policy`.

    It is asked when two or more operations compete, and never during ageing. Operations that fit
    the chosen one's multi-plane command go with it unasked. Where the dies of a chip are not
    independent, the choice between reads and writes is one for the whole chip.

    Only what may legally start is offered, and at most the oldest 1,024 of each queue:

    - A program passes no earlier write of its own block or logical page.
    - An erase passes no write of its plane, and no read of its block.
    - A program unit is one operation, and so is the erase of a superblock's blocks on one die.
    - A program or erase that the drive could suspend is offered too, with `is_started`. Choosing
      it lets it go on. The policy is asked again when the next read comes.
    - Under page mapping, GC holds its die and is no choice. Where `gc.preemptible` lets it yield,
      its next step is offered last, as a program that has just arrived.

    `scheduler.read_burst` overrules the policy, as it does the built-in ones.

    A read, and the read of the map that it needs, belongs to its request's tenant. A program of
    buffered data belongs to the tenant that wrote to it last. All else, such as GC, has tenant -1.
    """

    _key, _required = "scheduler.policy", ("choose",)

    @abstractmethod
    def choose(self, waiting: Waiting) -> SupportsIndex:
        """The operation that goes next, as an index into the arrays of `waiting`.

        A policy that passes over one operation 50,000 times starves it, which ends the run.
        """
