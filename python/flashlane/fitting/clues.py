"""What the measurements and the datasheet tell of a drive in closed form, for a search to start.

Times are in microseconds, and rates in bytes a second.
"""

import math
from collections.abc import Callable

from flashlane.fitting.cliff import AFTER, BEFORE, CLIFF
from flashlane.fitting.jobs import Job
from flashlane.fitting.measurements import Known, Measurements
from flashlane.fitting.spans import caches_of

_LINK_BYTES_PER_S = {1: 0.8e9, 2: 1.6e9, 3: 3.2e9, 4: 7e9, 5: 14e9, 6: 28e9}
_USUAL_AMPLIFICATION, _MOST_AMPLIFICATION = 4, 7
# Channels, dies on each, and read groups, from the smallest drive to the largest.
_LAYOUTS = [(4, 2, 2), (8, 2, 2), (8, 4, 2), (16, 4, 2), (16, 4, 4), (16, 8, 4)]
_MOST_DIE_BYTES_PER_S = 125e6
_CACHE_GAIN, _CLIENT_AMPLIFICATION = 3, 7
_STALLS_US = (500, 10_000)
# The p99 of an exponential wait is 4.6 times its mean.
_TAIL_FACTORS = {"latency_us.write.mean": 4.6, "latency_us.write.p99": 1}
_PROGRAM_UNIT_BYTES = 192 << 10
# A synced write that takes longer has time for a program in SLC mode, or for any.
_SLC_SYNC_US, _DENSE_SYNC_US = 300, 2000
USUAL_CACHE_SHARE, FIXED_CACHE_SHARE = 0.1, 0.004
"""Of the capacity: the whole SLC cache of an empty drive, and the part that is always there."""
# GC makes a larger share of the sequential rate too costly, so such random writes went to a cache.
_MOST_STEADY_SHARE = 0.55


class Clues:
    def __init__(self, data: Measurements) -> None:
        self._data, self.known = data, data.known
        known, jobs = data.known, data.jobs.values()
        self.appends = any(it.appends for it in jobs)
        self.mixes = any(it.reads and it.writers for it in jobs)
        self.has_cache = has_cache(known)
        self.syncs = any(it.syncs for it in jobs)
        self.flushes = any(it.flushes for job in jobs for it in job.writers)
        self.caches = caches_of(data)
        self.collects = known.initial == "aged"

        read_iops, read_rate = self._most(lambda it: not it.writers)
        self.read_iops = max(read_iops, known.random_read_iops)
        self.write_iops = max(self._most(_only_writes)[0], known.random_write_iops)
        self.plain_iops = self._most(lambda it: _only_writes(it) and not it.appends)[0]
        self.append_iops = self._most(lambda it: _only_writes(it) and it.appends)[0]
        usual_rate = _LINK_BYTES_PER_S.get(known.pcie_generation, 7e9)
        self.link_rate = max(known.sequential_read_bytes_per_s or usual_rate, read_rate)
        self.link_rate = max(self.link_rate, known.sequential_write_bytes_per_s)
        self.link_rate = max([self.link_rate, *(1.1 * it for it in self.measured(BEFORE))])
        reads_us = self.measured("latency_us.read.mean")
        self.read_us = (max if self.caches.read_cache else min)(reads_us, default=75)
        self.write_us = min(min(self.measured("latency_us.write.mean"), default=12), 20)
        self.stall_us = 0 if known.zones else self._stall_us()
        self.stalls = self.stall_us > 0
        stated_rate = known.sequential_write_bytes_per_s or self.link_rate / 2
        self.cache_rate = max(self.measured(BEFORE), default=stated_rate)
        self.cliffs = sorted(
            (data.jobs[it.job].fill, it.measured) for it in data.points if it.metric == CLIFF
        )
        """The fill of each curve that has one, and its place."""
        self.program_rate, self.amplification = self._flash_writes()
        self.channels, self.chips, self.read_groups = self._layout()
        if not self.is_protected and not self.has_cache:
            # Each synced write waited for a whole program.
            round_bytes = self.channels * self.chips * _PROGRAM_UNIT_BYTES
            self.program_rate = max(self.program_rate, 1.1e6 * round_bytes / self._durable_us())

    def measured(self, metric: str) -> list[float]:
        return [it.measured for it in self._data.points if it.metric.startswith(metric)]

    @property
    def spare(self) -> float:
        """Under uniform writes a victim's valid share v obeys 1 - spare = (v - 1) / ln v."""
        valid = 1 - 1 / max(1.1, min(self.amplification, _MOST_AMPLIFICATION) / 1.03)
        return 1 - (valid - 1) / math.log(valid) + 1 / (self.channels * self.chips)

    @property
    def cache_sizes(self) -> tuple[float, float]:
        """The bytes that the cache always holds, and those for each byte of unused capacity."""
        (least_fill, most_bytes), (most_fill, least_bytes) = self.cliffs[0], self.cliffs[-1]
        capacity_bytes = self.known.capacity_bytes
        if least_fill < most_fill:
            share = (most_bytes - least_bytes) / (most_fill - least_fill) / capacity_bytes
        elif most_fill < 1:
            share = (least_bytes / capacity_bytes - FIXED_CACHE_SHARE) / (1 - most_fill)
        else:
            share = USUAL_CACHE_SHARE
        share = min(max(share, 0), 1 / 3)
        return least_bytes - share * (1 - most_fill) * capacity_bytes, share

    @property
    def is_protected(self) -> bool:
        return self._durable_us() < (_SLC_SYNC_US if self.has_cache else _DENSE_SYNC_US)

    @property
    def flush_us(self) -> float:
        """What is left of a write and its flush, without the time that makes the data durable."""
        flushed_us = self._synced_us(by_fua=False)
        usual_us = self.write_us if self.is_protected else flushed_us / 2
        return flushed_us - self.write_us - (self._synced_us(by_fua=True) or usual_us)

    def _durable_us(self) -> float:
        """A FUA write tells best, as the controller may take long over a flush."""
        return self._synced_us(by_fua=True) or self._synced_us(by_fua=False)

    def _synced_us(self, by_fua: bool) -> float:
        """The least time of a FUA write, or of a write with its flush. 0 if none was measured."""
        latency, times_us = f"latency_us.{'write' if by_fua else 'flush'}.mean", []
        for point in self._data.points:
            for it in self._data.jobs[point.job].writers:
                if not (it.has_fua if by_fua else it.flushes):
                    continue
                if point.metric == "iops" and not it.is_paced:
                    times_us.append(1e6 * it.copies * it.depth / point.measured)
                elif point.metric == latency:
                    times_us.append(point.measured + (0 if by_fua else self.write_us))
        return min(times_us, default=0)

    @property
    def read_interval_us(self) -> float:
        if self.known.random_read_iops:
            return 1e6 / self.read_iops
        return min(2, 0.9e6 / max(self.read_iops, 1))

    @property
    def write_interval_us(self) -> float:
        if self.plain_iops > 1e5 and not self.collects:
            return 1e6 / self.plain_iops
        if self.write_iops and (self.has_cache or self.amplification > _MOST_AMPLIFICATION):
            return 1e6 / self.write_iops
        return 0.7e6 / max(self.program_rate / 4096, self.write_iops)

    def _most(self, is_wanted: Callable[[Job], bool]) -> tuple[float, float]:
        """The highest IOPS and bytes a second of such jobs."""
        rates = []
        for point in self._data.points:
            is_rate = point.metric.startswith(("iops", "throughput_bytes_per_s."))
            if is_rate and is_wanted(job := self._data.jobs[point.job]):
                block_bytes = min(it.block_bytes for it in job.sections.values())
                iops = point.measured / (1 if point.metric == "iops" else block_bytes)
                rates.append((iops, iops * block_bytes))
        return max((it[0] for it in rates), default=0), max((it[1] for it in rates), default=0)

    def _flash_writes(self) -> tuple[float, float]:
        """The rate at which all dies program, and the WAF of uniform writes."""
        random_rate = self._most(lambda it: _only_writes(it) and not it.writes_in_order)[1]
        amplification = max(self.measured("write_amplification"), default=0)
        if self.has_cache:
            rate = max(self.measured(AFTER), default=self.cache_rate / _CACHE_GAIN)
            return rate, amplification or _CLIENT_AMPLIFICATION
        random_rate = random_rate or self.known.random_write_iops * 4096
        rate = max(self.known.sequential_write_bytes_per_s, self._most(_only_writes)[1])
        rate = max([rate, *self.measured(BEFORE)])
        if self.collects and rate < 1.3 * random_rate:
            rate = random_rate * (amplification or _USUAL_AMPLIFICATION) * 1.1
        if not amplification and self.collects and random_rate:
            amplification = 0.9 * rate / random_rate
        return rate or 2e9, amplification or _USUAL_AMPLIFICATION

    def _stall_us(self) -> float:
        """The longest that small writes at a set pace waited, or 0 if the buffer hid every wait."""
        tails_us = [
            point.measured * _TAIL_FACTORS.get(point.metric, 0)
            for point in self._data.points
            if not self._data.jobs[point.job].syncs
            and all(
                it.is_paced and it.block_bytes <= 32 << 10
                for it in self._data.jobs[point.job].writers
            )
        ]
        tail_us = max(tails_us, default=0)
        return min(tail_us, _STALLS_US[1]) if tail_us > _STALLS_US[0] else 0

    def _layout(self) -> tuple[int, int, int]:
        """The smallest that has the reads and the programs in hand."""
        read_iops = self.read_iops or (0 if self.cliffs else 500_000)
        reads_at_once = 1.5 * read_iops * 0.75 * self.read_us / 1e6
        # A write that stalls waits for about one program, and more dies have longer ones.
        stall_dies = self.stall_us * self.program_rate / 1e6 / _PROGRAM_UNIT_BYTES
        least_dies = max(self.program_rate / _MOST_DIE_BYTES_PER_S, stall_dies)
        for channels, chips, groups in _LAYOUTS:
            if channels * chips >= max(reads_at_once / groups, least_dies):
                break
        return channels, chips, groups


def has_cache(known: Known) -> bool:
    """Whether the datasheet is that of a client drive, measured within its SLC cache."""
    steady_rate = _MOST_STEADY_SHARE * known.sequential_write_bytes_per_s
    is_too_fast = 0 < steady_rate < known.random_write_iops * 4096
    return not known.zones and (known.slc_cache_bytes > 0 or is_too_fast)


def _only_writes(job: Job) -> bool:
    """A job that syncs is left out, as its rate says nothing of the drive's limits."""
    return not job.syncs and all(it.writes and not it.reads for it in job.sections.values())
