"""Results that must not decide a ranking: those of a workload that is too small, or too fast."""

import numpy as np

from flashlane.study.gc_study import GcStudy
from flashlane.study.measures import Measure
from flashlane.study.samples import Samples
from flashlane.study.statistics import Flags, Floats

TOO_SMALL = "the workload is too small to tell the designs apart"
HOW_TO_SIZE = (
    'Size the study: put "ftl.capacity" = "workload" under [set], and fast_forward = true above '
    'the first table. For traces, add layout = "tiled" there too.'
)
OUTRUN = "arrivals outran it"
HOW_TO_SLOW = 'Rank on IOPS with modes = ["saturated"], or slow the workload with speed = 0.1.'

_LEAST_ERASES = 0.5
"""With fewer erases a block, the victims hold little but the data of the initial state."""
_LEAST_MOVED_SHARE = 0.001


def too_small(study: GcStudy, samples: Samples) -> Flags:
    """For each workload, whether no design collected enough on it to show what its GC does."""
    if not study.keys:
        return np.zeros(len(samples.workloads), dtype=bool)

    def most(result: str) -> Floats:
        found = [samples.of(Measure(result, mode)) for mode in samples.modes]
        return np.asarray(np.fmax.reduce(found, axis=(0, 1, 3)))

    moved = most("gc.moved_pages")
    if not study.varies_choices:
        return np.asarray(moved + most("flash.erases") == 0)
    erases = np.fmax(most("erase_counts.mean"), most("steady_state.erase_counts.mean"))
    is_settled = np.isin(samples.workloads, list(study.settled_workloads))
    has_no_moves = moved <= _LEAST_MOVED_SHARE * most("flash.programs")
    return np.asarray(has_no_moves | (erases < _LEAST_ERASES) & ~is_settled)
