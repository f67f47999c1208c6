"""The seeds of a study that names none: as many as it takes to tell a winner from a tie."""

import copy
from collections.abc import Sequence

from flashlane.core.simulation import RunSettings
from flashlane.study.analysis import Analysis
from flashlane.study.drives import is_random
from flashlane.study.recommendation import WIDE_TIE, widest_gap
from flashlane.study.results import StudyResults
from flashlane.study.spec import Study
from flashlane.study.workloads import OpenWorkload

FEWEST_SEEDS, MOST_SEEDS = 5, 20


def first_settings(study: Study, workloads: Sequence[OpenWorkload]) -> list[RunSettings]:
    if _may_add_seeds(study) and (
        any(it.workload.is_generated for it in workloads)
        or any(is_random(it.device) for it in study.designs)
        or study.settings[0].fast_forward
    ):
        return _with_seeds(study, 0, FEWEST_SEEDS)
    return study.settings


def further_settings(study: Study, results: StudyResults) -> list[RunSettings]:
    """The seeds double while designs that differ widely are still tied."""
    seeds = results.table["seed"].n_unique()
    if not _may_add_seeds(study) or seeds >= MOST_SEEDS or not results.table["random"].any():
        return []
    if seeds < FEWEST_SEEDS:  # A search has come upon a random design.
        return _with_seeds(study, seeds, FEWEST_SEEDS)
    analysis = Analysis(results)
    gap = widest_gap(analysis.overall.filter("tied").to_dicts(), analysis.objectives)
    return _with_seeds(study, seeds, 2 * seeds) if gap > WIDE_TIE else []


def _may_add_seeds(study: Study) -> bool:
    return not study.names_seeds and study.grid.size > 1


def _with_seeds(study: Study, after: int, last: int) -> list[RunSettings]:
    found = []
    for settings in study.settings:
        for seed in range(after + 1, last + 1):
            found.append(copy.copy(settings))
            found[-1].seed = seed
    return found
