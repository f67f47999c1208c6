"""The figures that can be fitted: their kinds, their weights in the loss, and their targets."""

from typing import NamedTuple

from flashlane.fitting.cliff import AFTER, BEFORE, CLIFF


class Kind(NamedTuple):
    name: str
    weight: float
    target: float | None
    """The median error up to which a fit is good."""


MEAN_POWER = "energy.mean_power_w"

_RATE = Kind("IOPS and throughput", 1, 0.08)
_AMPLIFICATION = Kind("write amplification", 1, 0.08)
# Tails are noisy in a short run, and the tail of buffered writes is mostly the host's.
METRICS = {
    "iops": _RATE,
    "throughput_bytes_per_s.read": _RATE,
    "throughput_bytes_per_s.write": _RATE,
    "write_amplification": _AMPLIFICATION,
    "write_amplification_bytes": _AMPLIFICATION,
    "latency_us.read.mean": Kind("mean read latency", 1, 0.08),
    "latency_us.read.p99": Kind("p99 read latency", 0.5, 0.20),
    "latency_us.write.mean": Kind("mean write latency", 0.5, 0.25),
    "latency_us.write.p99": Kind("p99 write latency", 0.15, None),
    MEAN_POWER: Kind("mean power", 1, 0.10),
}
"""Each is a field of a run's result. A new one needs only its row here."""

for _op, _weight in [("all", 1), ("read", 1), ("write", 0.4), ("flush", 1)]:
    for _figure, _share in [("mean", 1), ("p50", 1), ("p99", 0.5), ("p999", 0.5), ("max", 0.5)]:
        _other = Kind("other latencies", _weight * _share, None)
        METRICS.setdefault(f"latency_us.{_op}.{_figure}", _other)

KINDS = METRICS | dict.fromkeys([BEFORE, CLIFF, AFTER], Kind("write cliff", 1, 0.1))
"""With the figures that only a curve gives."""

TARGETS = {it.name: it.target for it in KINDS.values()}


def kind_of(metric: str) -> str:
    return KINDS[metric].name
