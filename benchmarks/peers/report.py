"""Comparisons as a Markdown table for the docs, or as JSON."""

import json
from collections.abc import Sequence
from dataclasses import asdict, astuple
from statistics import geometric_mean

from benchmarks.measure import MIB
from benchmarks.peers.compare import Comparison, Ratios, Result
from benchmarks.table import markdown_table


def as_markdown(comparisons: Sequence[Comparison], hardware: str) -> str:
    rows = [_row(comparison, result) for comparison in comparisons for result in comparison.results]
    results = comparisons[0].results
    repeats = len(results[0].costs)
    runs = "one run" if repeats == 1 else f"the median of {repeats} runs"
    if (peer_repeats := len(results[-1].costs)) != repeats:
        runs += f" (of a peer, {peer_repeats})"
    sizes = "; ".join(f"{each.case.name} {each.trace.requests:,}" for each in comparisons)
    notes = [f"Whole process, {runs}, on {hardware}.", f"Requests: {sizes}."]
    if mean := _mean_ratios(comparisons):
        rows.append({"case": "geometric mean", "program": "Flashlane", **_ratio_cells(mean)})
        notes.append("Speed is against the faster peer, and memory against the leaner.")
    notes += [result.program.note for result in results if result.program.note]
    return "\n".join([markdown_table(rows, text_columns=2), "", *notes])


def as_json(comparisons: Sequence[Comparison], hardware: str) -> str:
    cases = [
        {
            **asdict(comparison.case),
            "programs": {
                result.program.name: _record(comparison, result) for result in comparison.results
            },
        }
        for comparison in comparisons
    ]
    mean = _mean_ratios(comparisons)
    report = {"hardware": hardware, "cases": cases, "geometric_mean": mean and asdict(mean)}
    return json.dumps(report, indent=2)


def _mean_ratios(comparisons: Sequence[Comparison]) -> Ratios | None:
    """Flashlane's ratios over all cases. None if no peer ran."""
    cases = [
        astuple(ratios)
        for comparison in comparisons
        for result in comparison.results
        if not result.program.is_peer and (ratios := comparison.ratios(result))
    ]
    return Ratios(*map(geometric_mean, zip(*cases, strict=True))) if cases else None


def _ratio_cells(ratios: Ratios | None) -> dict[str, str]:
    return {
        "speed, wall": f"{ratios.wall_speedup:.2f}x" if ratios else "",
        "speed, CPU": f"{ratios.cpu_speedup:.2f}x" if ratios else "",
        "speed, fastest runs": f"{ratios.fastest_speedup:.2f}x" if ratios else "",
        "memory": f"{ratios.memory_share:.2f}x" if ratios else "",
    }


def _row(comparison: Comparison, result: Result) -> dict[str, str]:
    cost, outcome, ratios = result.median, result.outcome, comparison.ratios(result)
    requests = comparison.trace.requests
    served = outcome.requests_served
    amplification = outcome.write_amplification
    operations_per_s = result.page_operations_per_s
    return {
        "case": comparison.case.name,
        "program": result.program.name,
        "wall time": f"{cost.wall_s:.3f} s",
        "CPU time": f"{cost.cpu_s:.3f} s",
        "peak memory": f"{cost.peak_bytes / MIB:,.0f} MiB",
        **_ratio_cells(ratios),
        "mean latency": f"{outcome.mean_latency_us:,.0f} us",
        "write amplification": "" if amplification is None else f"{amplification:.3f}",
        "page operations a second": "" if operations_per_s is None else f"{operations_per_s:,.0f}",
        "requests served": "" if served == requests else f"{served:,} of {requests:,}",
    }


def _record(comparison: Comparison, result: Result) -> dict[str, object]:
    ratios = comparison.ratios(result)
    return {
        **asdict(result.median),
        **asdict(result.outcome),
        "page_operations_per_s": result.page_operations_per_s,
        "against_best_peer": asdict(ratios) if ratios else None,
        "runs": [asdict(cost) for cost in result.costs],
    }
