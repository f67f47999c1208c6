"""Run programs side by side on a case."""

import statistics
import tempfile
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from benchmarks.measure import BenchmarkError, Cost, combine, last_words, measure
from benchmarks.options import log
from benchmarks.peers.cases import Case
from benchmarks.peers.program import Outcome, Program
from benchmarks.peers.trace import Trace, cached_trace

PEER_LEAST_SERVED_SHARE = 0.99


@dataclass(frozen=True)
class Result:
    """All of one program's runs of one case."""

    program: Program
    costs: list[Cost]
    outcome: Outcome

    @property
    def median(self) -> Cost:
        return combine(self.costs, statistics.median)

    @property
    def fastest_s(self) -> float:
        return min(cost.wall_s for cost in self.costs)

    @property
    def page_operations_per_s(self) -> float | None:
        operations = self.outcome.page_operations
        return None if operations is None else operations / self.median.wall_s


@dataclass(frozen=True)
class Ratios:
    """A program against the best peer by each measure."""

    wall_speedup: float
    cpu_speedup: float
    # Each program's fastest run, in place of its median: the least disturbed by other work.
    fastest_speedup: float
    memory_share: float


@dataclass(frozen=True)
class Comparison:
    case: Case
    trace: Trace
    results: list[Result]

    def ratios(self, result: Result) -> Ratios | None:
        """None if no peer ran."""
        peers = [other for other in self.results if other.program.is_peer]
        if not peers:
            return None
        best, own = combine([peer.median for peer in peers], min), result.median
        return Ratios(
            wall_speedup=best.wall_s / own.wall_s,
            cpu_speedup=best.cpu_s / own.cpu_s,
            fastest_speedup=min(peer.fastest_s for peer in peers) / result.fastest_s,
            memory_share=own.peak_bytes / best.peak_bytes,
        )


def compare(
    case: Case, repeats: Mapping[Program, int], work_dir: Path, time_limit_s: float
) -> Comparison:
    """Runs each program as often as `repeats` says."""
    trace = cached_trace(case, work_dir)
    programs = [program for program in repeats if program.can_run(case)]
    costs: dict[Program, list[Cost]] = {program: [] for program in programs}
    outcomes: dict[Program, Outcome] = {}
    # Programs take turns, so that a slow spell of the machine does not fall on one alone.
    for repeat in range(1, max(repeats.values()) + 1):
        for program in (program for program in programs if repeat <= repeats[program]):
            try:
                cost, outcomes[program] = _run_once(program, case, trace, time_limit_s)
            except BenchmarkError as error:
                raise BenchmarkError(f"on case {case.name}, {program.name} {error}") from error
            costs[program].append(cost)
            log(f"{case.name} run {repeat}: {program.name} took {cost.wall_s:.2f} s")
    results = [Result(program, costs[program], outcomes[program]) for program in programs]
    return Comparison(case, trace, results)


def _run_once(
    program: Program, case: Case, trace: Trace, time_limit_s: float
) -> tuple[Cost, Outcome]:
    # A fresh folder each time, so that an earlier result can never pass for this run's.
    with tempfile.TemporaryDirectory(prefix="run-", dir=trace.path.parent) as name:
        folder = Path(name)
        finished = measure(program.prepare(case, trace, folder), folder, time_limit_s)
        output = last_words(finished.stdout, finished.stderr)
        try:
            outcome = program.read_outcome(trace, finished.stdout, folder)
        except (OSError, ValueError) as error:
            raise BenchmarkError(f"gave no result ({error}){output}") from error
    # A peer may lose a few requests, which the table shows. One that stops early is not fast.
    served, requests = outcome.requests_served, trace.requests
    least_served = requests * PEER_LEAST_SERVED_SHARE if program.is_peer else requests
    if not least_served <= served <= requests:
        raise BenchmarkError(f"served {served:,} of {requests:,} requests{output}")
    return finished.cost, outcome
