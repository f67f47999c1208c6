"""Where the search starts: what the measurements and the datasheet give in closed form."""

import math
from collections.abc import Callable

from flashlane.fitting.jobs import Job
from flashlane.fitting.measurements import Measurements

_LINK_BYTES_PER_S = {1: 0.8e9, 2: 1.6e9, 3: 3.2e9, 4: 7e9, 5: 14e9, 6: 28e9}
_USUAL_AMPLIFICATION = 4


def starting_values(data: Measurements) -> dict[str, float]:
    """A first guess for each knob, by name. Times are in microseconds, and rates in MB/s."""
    known = data.known

    def measured(metric: str) -> list[float]:
        return [it.measured for it in data.points if it.metric.startswith(metric)]

    def most(is_wanted: Callable[[Job], bool]) -> tuple[float, float]:
        """The highest IOPS and bytes a second of such jobs."""
        rates = [
            (it.measured, it.measured * min(each.block_bytes for each in job.sections.values()))
            for it in data.points
            if it.metric == "iops" and is_wanted(job := data.jobs[it.job])
        ]
        return max((it[0] for it in rates), default=0), max((it[1] for it in rates), default=0)

    def only_writes(job: Job) -> bool:
        return all(it.writes and not it.reads for it in job.sections.values())

    read_iops, read_rate = most(lambda it: not it.writers)
    write_iops, write_rate = most(only_writes)
    plain_iops, _ = most(lambda it: only_writes(it) and not it.appends)
    append_iops, _ = most(lambda it: only_writes(it) and it.appends)
    _, random_rate = most(lambda it: only_writes(it) and not it.writes_in_order)
    random_rate = random_rate or known.random_write_iops * 4096
    collects = known.initial == "aged"

    amplification = max(measured("write_amplification"), default=0)
    program_rate = max(known.sequential_write_bytes_per_s, write_rate)
    if collects and program_rate < 1.3 * random_rate:
        program_rate = random_rate * (amplification or _USUAL_AMPLIFICATION) * 1.1
    program_rate = program_rate or 2e9
    if not amplification and collects and random_rate:
        amplification = 0.9 * program_rate / random_rate
    link_rate = known.sequential_read_bytes_per_s or _LINK_BYTES_PER_S.get(
        known.pcie_generation, 7e9
    )
    link_rate = max(link_rate, read_rate)
    read_us = min(measured("latency_us.read.mean"), default=75)
    write_iops = max(write_iops, known.random_write_iops)
    return {
        "read_us": 0.7 * read_us,
        "read_spread": 0.12,
        "read_latency_us": 0.18 * read_us,
        "read_interval_us": min(2, 0.9e6 / max(read_iops, known.random_read_iops, 1)),
        "bus_rate": max(800, 1.4 * link_rate / 8e6),
        "link_rate": link_rate / 1e6,
        "program_rate": 1.1 * program_rate / 1e6,
        "write_latency_us": 0.88 * min([*measured("latency_us.write.mean"), 20]),
        "write_interval_us": 1e6 / plain_iops
        if plain_iops > 1e5 and not collects
        else min(0.7e6 * 4096 / program_rate, 0.7e6 / max(write_iops, 1)),
        "append_interval_us": 1e6 / max(append_iops, 1e5),
        "suspend_us": 50,
        "min_run_us": 150,
        "buffer_rounds": 3,
        "spare": _spare_for(max(1.1, (amplification or _USUAL_AMPLIFICATION) / 1.03)) + 0.03,
    }


def _spare_for(amplification: float) -> float:
    """Under uniform writes a victim's valid share v obeys 1 - spare = (v - 1) / ln v."""
    valid = 1 - 1 / amplification
    return 1 - (valid - 1) / math.log(valid)
