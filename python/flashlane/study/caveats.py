"""What could overturn a study's ranking, and what else to know before trusting it."""

import math
from collections.abc import Iterator

import numpy as np
import polars as pl

from flashlane.core.amounts import counted
from flashlane.diagnostics import Diagnostic
from flashlane.study.comparison import Comparison, Scope, safe_log
from flashlane.study.measures import Measure, unknown_result
from flashlane.study.question import AVERAGES
from flashlane.study.recommendation import Names
from flashlane.study.results import StudyResults
from flashlane.study.statistics import EXTREME, RESOLUTION, Flags, Floats
from flashlane.study.undecided import HOW_TO_SIZE, HOW_TO_SLOW, OUTRUN, TOO_SMALL

_MOST_BASELINES = 200
_ENOUGH_BLOCKS = 64
"""With data in fewer blocks a plane, a skewed workload's hot data fits in a few victims."""


def no_winner(scope: Scope) -> str | None:
    """The recommendation of a study whose workloads were too small, or too fast, to rank it."""
    reasons = scope.excluded.values()
    if scope.ranked.size or len(scope.is_sound) == 1:
        return None
    if TOO_SMALL in reasons:
        which = "workload is" if len(scope.comparison.samples.workloads) == 1 else "workloads are"
        return (
            f"There is no winner: the {which} too small to tell the designs apart. GC had too "
            f"little to do, so the figures show the initial state. {HOW_TO_SIZE}"
        )
    if all(it.startswith(OUTRUN) for it in reasons):
        return (
            "There is no winner: arrivals outran every design, so the latencies only measure the "
            f"length of the workload. {HOW_TO_SLOW}"
        )
    return None


def caveats(scope: Scope, ranking: pl.DataFrame, names: Names) -> Iterator[Diagnostic]:
    """Each way in which another winner might have come out."""
    comparison, ranked = scope.comparison, scope.ranked
    if ranked.size and len(scope.is_sound) > 1:
        yield from _left_out(comparison)
    if len(ranked) < 2:
        return
    designs = comparison.samples.designs
    is_tied = np.isin(designs, ranking.filter("tied")["design"].to_list())[ranked]

    def usurper(losses: Floats) -> str | None:
        is_new = losses[ranked].min() < losses[ranked][is_tied].min() - RESOLUTION
        return designs[ranked[losses[ranked].argmin()]] if is_new else None

    for objective in comparison.dropped:
        if comparison.samples.outrun(objective.measure).any():
            continue
        problem = f"No run has a figure for {objective.measure.words}, so the ranking leaves it out"
        yield Diagnostic("objective-left-out", problem, "The workloads may be too short for it.")
    average = comparison.question.average
    if average == "arithmetic" and len(scope.workloads) > 1:
        for baseline, losses in _under_other_baselines(scope):
            if winner := usurper(losses):
                problem = (
                    f"The winner depends on the baseline: with {names(designs[baseline])} as the "
                    f"baseline, {names(winner)} wins"
                )
                remedy = 'With average = "geometric", no baseline is favoured.'
                yield Diagnostic("winner-depends-on-baseline", problem, remedy)
                break
    [other] = set(AVERAGES) - {average}
    if winner := usurper(scope.losses(other)):
        problem = f"The winner depends on the average: by the {other} mean, {names(winner)} wins."
        yield Diagnostic("winner-depends-on-average", problem)
    yield from _few_blocks(scope)
    if comparison.samples.seeds == 1 and comparison.is_random:
        problem = "The runs are random and the study has one seed, so the order may be noise"
        yield Diagnostic(
            "one-seed", problem, "Take seeds out of the study, and the sweep runs enough of them."
        )


def _few_blocks(scope: Scope) -> Iterator[Diagnostic]:
    samples, study = scope.comparison.samples, scope.comparison.gc_study
    if not study.varies_choices or not study.block_row_bytes:
        return
    capacities = samples.of(Measure("capacity_bytes", samples.modes[0]))[scope.ranked]
    is_skewed = ~np.isin(samples.workloads, list(study.settled_workloads))
    least_bytes = np.fmin.reduce(capacities[:, is_skewed], axis=None, initial=np.inf)
    if (blocks := least_bytes / study.block_row_bytes) < _ENOUGH_BLOCKS:
        problem = (
            f"The sized drive has data in only {blocks:.0f} blocks a plane. Under skewed writes, "
            "greedy GC then does better than on a whole drive"
        )
        gigabytes = math.ceil(_ENOUGH_BLOCKS * study.block_row_bytes / 1e9)
        remedy = f'Confirm the winner with "ftl.capacity" = "{gigabytes}GB" or more.'
        yield Diagnostic("few-blocks", problem, remedy)


def _left_out(comparison: Comparison) -> Iterator[Diagnostic]:
    """The workloads on which a ranking could not rest."""
    samples, study = comparison.samples, comparison.gc_study

    def named(flags: Flags) -> str:
        first, *rest = np.compress(flags, samples.workloads)
        return f"{first} and {counted(len(rest), 'other workload')}" if rest else str(first)

    if comparison.is_too_small.any():
        effect = "The ranking leaves that out" if study.is_pure else "No value of them wins there"
        problem = (
            f"GC had too little to do on {named(comparison.is_too_small)} to tell the values of "
            f"{' and '.join(study.keys)} apart. {effect}"
        )
        yield Diagnostic("workload-too-small", problem, HOW_TO_SIZE)
    for objective in [*comparison.objectives, *comparison.dropped]:
        if (everywhere := np.asarray(samples.outrun(objective.measure).all(axis=0))).any():
            problem = (
                f"Arrivals outran every design on {named(everywhere)}, so latency there only "
                "measures the workload's length, and the ranking leaves it out"
            )
            yield Diagnostic("latency-left-out", problem, "Slow the workload with speed = 0.1.")
            break


def _under_other_baselines(scope: Scope) -> Iterator[tuple[int, Floats]]:
    """The losses that each of the leading designs would give as the baseline."""
    means = {
        it: np.clip(scope.applicable(it.measure).mean(axis=-1), 1 / EXTREME, EXTREME**2)
        for it in scope.objectives
    }
    for baseline in scope.ranked[scope.losses()[scope.ranked].argsort()][:_MOST_BASELINES]:
        if all(1 / EXTREME < it < EXTREME**2 for its in means.values() for it in its[baseline]):
            terms = [it.sign * safe_log((its / its[baseline]).mean(1)) for it, its in means.items()]
            yield int(baseline), np.sum(terms, axis=0)


def notes(results: StudyResults, comparison: Comparison) -> Iterator[Diagnostic]:
    table, question = results.table, results.question
    if failed := table["error"].count():
        problem = (
            f"{failed:,} of {table.height:,} runs failed. A design is ranked only if it finished "
            "every workload that the baseline did."
        )
        yield Diagnostic("runs-failed", problem)
    yield from _about_baseline(results, comparison)
    if not question.objectives and len(results.modes) == 1 and len(results.designs) > 1:
        is_timed = results.modes == ["timed"]
        used, lacking = ("response time", "saturated") if is_timed else ("IOPS", "timed")
        remedy = f'add "{lacking}" to modes for both.'
        yield Diagnostic("one-criterion", f"Designs are ranked on {used} alone", remedy)
    for measure in question.measures_in(results.modes):
        if measure.result not in table.columns and failed < table.height:
            yield unknown_result(measure.result, table.columns).diagnostic
        elif measure.result == "iops" and measure.mode(results.modes) == "timed":
            problem = "The IOPS of a timed run mostly echo its workload"
            yield Diagnostic(
                "timed-rate", problem, 'add "saturated" to modes to measure the drive.'
            )
    for column, value, code, words in [
        ("steady_state.converged", False, "runs-unsettled", "did not reach steady state"),
        ("arrivals.outran_drive", True, "runs-outrun", "were outrun by their arrivals"),
    ]:
        if column in table.columns and (count := (table[column] == value).sum()):
            yield Diagnostic(code, f"{count:,} of {table.height:,} runs {words}.")
    if results.space > len(results.designs):
        problem = f"The search ran {len(results.designs):,} of {results.space:,} designs"
        yield Diagnostic("searched", problem, "a larger budget may find a better one.")


def _about_baseline(results: StudyResults, comparison: Comparison) -> Iterator[Diagnostic]:
    designs = comparison.samples.designs
    if (replacement := designs[comparison.baseline]) != results.baseline:
        given = designs.index(results.baseline)
        faults = [words for words, flags in comparison.faults.items() if flags[given].any()]
        if any(comparison.samples.outrun(it.measure)[given].any() for it in comparison.objectives):
            faults.append(OUTRUN)
        reason = faults[0] if faults else "a figure of it is zero, unbounded or missing"
        problem = f"The baseline, {results.baseline}, gives no ratios, as {reason}"
        yield Diagnostic("baseline-replaced", problem, f"{replacement} replaces it.")
