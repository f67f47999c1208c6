"""What makes a study one of GC or placement, whose workloads have to be large enough.

Until GC has been round the flash, its victims hold the initial state's data and not the workload's.
So a study of victim or placement policies leaves out a workload if no design erased its blocks half
a time on average, or if GC moved next to nothing. Uniform writes on an aged drive are long enough
for the built-in victim policies, because such writes aged it.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from flashlane._engine import Device
from flashlane.core.geometry import flash_bytes
from flashlane.policy.base import REGISTERED
from flashlane.study.spec import Study

_CHOICES = (
    "gc.policy",
    "gc.choices",
    "gc.placement",
    "gc.separate_block",
    "ftl.superblock.handles",
    "ftl.superblock.isolation",
)
_RELATED = (
    "gc.",
    "wear.",
    "initial.",
    "ftl.spare_factor",
    "ftl.zoned.host_spare",
    "ftl.capacity",
    "allocation.block",
)
_VICTIM_KEYS = {"gc.policy", "gc.choices", "gc.threshold", "gc.preemptible"}
_UNIFORM_KEYS = ("requests", "reads", "size", "align", "gap", "arrivals", "seed")


@dataclass(frozen=True)
class GcStudy:
    """What the table cannot show about a study whose designs differ in GC."""

    keys: Sequence[str] = ()
    """The keys of GC and placement that differ. Without any, it is no such study."""
    is_pure: bool = False
    """Whether nothing else differs."""
    settled_workloads: Sequence[str] = ()
    """Those whose steady state is the aged state itself, which need no length."""
    block_row_bytes: int = 0
    """One block on every plane, if `ftl.capacity` has sized the drives."""

    @property
    def varies_choices(self) -> bool:
        """Whether the designs differ in what their victims hold, and not only in when GC runs."""
        return any(it.startswith((*_CHOICES, "policy.")) for it in self.keys)

    @staticmethod
    def of(study: Study) -> "GcStudy":
        keys = study.grid.differing_keys
        drives = [it.device for it in study.designs]
        own = [it for it in keys if it.startswith(("gc.", *_CHOICES))]
        own += [it for it in keys if it.startswith("policy.") and _is_of_gc(it.split(".")[1])]
        is_pure = all(it in own or it.startswith(_RELATED) for it in keys)
        # Variants that are different drives differ in GC as well, without being about it.
        own = [it for it in own if is_pure or it in study.grid.values]
        if not own:
            return GcStudy()
        # Each built-in victim policy ages its own drive by uniform writes.
        is_aged = {*own} <= _VICTIM_KEYS and all(map(_ages_itself, drives))
        uniform = [it.name for it in study.workloads if is_aged and _is_uniform(it.source)]
        return GcStudy(own, is_pure, uniform, max(map(_sized_row_bytes, drives)))


def _sized_row_bytes(drive: Device) -> int:
    settings = drive.to_dict()
    row = settings["geometry"] | {"blocks_per_plane": 1}
    return (
        0
        if settings["ftl"]["capacity"] == "auto"
        else flash_bytes(row) * settings["array"]["drives"]
    )


def _is_of_gc(policy: str) -> bool:
    return REGISTERED[policy]._key.startswith("gc.")


def _ages_itself(drive: Device) -> bool:
    return not drive._plugins and drive.to_dict()["initial"]["state"] == "aged"


def _is_uniform(source: object) -> bool:
    """Whether it is a generator of uniform addresses over the whole drive."""
    if not isinstance(source, str) or not source.startswith("synthetic:"):
        return False
    settings = filter(None, source.removeprefix("synthetic:").replace(" ", "").split(","))
    return all(it == "addresses=uniform" or it.split("=")[0] in _UNIFORM_KEYS for it in settings)
