"""The workloads that an experiment runs: its substitutes, or real traces in their place."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from flashlane import _engine, device
from flashlane.core.simulation import DEFAULT_SEED
from flashlane.io.workload import TRACE_OPTIONS, open_workload
from flashlane.papers.paper import Reduction
from flashlane.papers.traces import Trace

_MIB = 1 << 20
_MOST_READ_PER_WRITTEN = 10


@dataclass(frozen=True)
class Workload:
    entry: dict[str, Any]
    """The workload as a study lists it, with its `name` and `class`."""
    requests: int
    read_bytes: float
    """The mean over all requests, as is `write_bytes`."""
    write_bytes: float
    write_share: float
    """The share of the requests that are writes."""
    is_substitute: bool = False

    @property
    def name(self) -> str:
        return str(self.entry["name"])

    @property
    def kind(self) -> str:
        return str(self.entry["class"])


def choose_workloads(
    listed: Sequence[str | Mapping[str, Any]],
    needs: Sequence[str],
    reduction: Reduction,
    traces: Sequence[Trace],
) -> list[Workload]:
    published = [_published(item) for item in listed]
    chosen = [it for it in published if not reduction.workloads or it.name in reduction.workloads]
    if traces and any(it.is_substitute for it in published):
        real = _real(traces, published)
        if reduction.max_drive_writes:
            real = [it for it in real if _is_quick_to_replay(_reduced(it, reduction))]
        if reduction.workloads:
            real = _as_many(real, chosen, needs)
        names, kinds = {it.name for it in real}, {it.kind for it in real}
        chosen = real + [
            it
            for it in chosen
            if it.name not in names
            and (not it.is_substitute or it.name in needs or it.kind not in kinds)
        ]
    return [_reduced(workload, reduction) for workload in chosen]


def _published(item: str | Mapping[str, Any]) -> Workload:
    entry = {"path": item} if isinstance(item, str) else dict(item)
    rows = {f"like:{row['name']}": row for row in _engine.substitutes()}
    source, *pairs = entry["path"].split(",")
    if row := rows.get(source):
        requests = int(dict(it.split("=") for it in pairs).get("requests", row["requests"]))
        entry = {"name": row["name"].partition("/")[2], "class": row["class"]} | entry
        read_bytes = (row["mean_read_bytes"] or 0) * row["read_share"]
        write_bytes = row["mean_write_bytes"] * (1 - row["read_share"])
        # One without a footprint was a generator in its paper too, so no trace can replace it.
        is_substitute = bool(row["locality"])
        return Workload(
            entry, requests, read_bytes, write_bytes, 1 - row["read_share"], is_substitute
        )
    keys = dict(pair.split("=") for pair in entry["path"].partition(":")[2].split(","))
    size = _engine.parse_bytes(keys["size"].removeprefix("exponential:"))
    reads = float(keys["reads"].rstrip("%")) / 100
    return Workload(
        entry, int(float(keys["requests"])), size * reads, size * (1 - reads), 1 - reads
    )


def _real(traces: Sequence[Trace], published: Sequence[Workload]) -> list[Workload]:
    """The first trace under a published name takes that name and its class."""
    unclaimed = {it.name: it for it in published if it.is_substitute}
    reserved = {it.name for it in published}
    real = []
    for trace in traces:
        name = f"{trace.name} (file)" if trace.name in reserved else trace.name
        labels = {"name": name, "class": trace.stats["class"]}
        if alias := next((it for it in trace.aliases if it in unclaimed), None):
            labels = {"name": alias, "class": unclaimed.pop(alias).kind}
        count = trace.stats["requests"]
        sizes = trace.stats["read_bytes"] / count, trace.stats["write_bytes"] / count
        real.append(Workload(labels | trace.entry, count, *sizes, trace.stats["writes"] / count))
    return real


def _as_many(real: list[Workload], chosen: list[Workload], needs: Sequence[str]) -> list[Workload]:
    """As many of each class as were chosen. Those that write most fill a drive soonest."""
    room = Counter(it.kind for it in chosen)
    kept = []
    for it in sorted(real, key=lambda it: (it.name not in needs, _read_share(it))):
        if room[it.kind] > 0:
            room[it.kind] -= 1
            kept.append(it)
    return kept


def _is_quick_to_replay(workload: Workload) -> bool:
    """Judged on the part that runs, as a trace may begin with little but reads."""
    options = {key: workload.entry.get(key) for key in TRACE_OPTIONS}
    opened = open_workload(workload.entry["path"], options)
    stats = _engine.trace_stats(opened, device(), DEFAULT_SEED, None)
    return bool(stats["read_bytes"] <= _MOST_READ_PER_WRITTEN * stats["write_bytes"])


def _read_share(workload: Workload) -> float:
    return workload.read_bytes / (workload.read_bytes + workload.write_bytes)


def _reduced(workload: Workload, reduction: Reduction) -> Workload:
    entry = dict(workload.entry)
    requests = min(workload.requests, reduction.requests or workload.requests)
    if reduction.volume_mib:
        fitting = reduction.volume_mib * _MIB / (workload.read_bytes + workload.write_bytes)
        requests = min(requests, max(1, int(fitting)))
    if requests < workload.requests:
        entry["limit"] = requests
    if reduction.span_mib and workload.is_substitute:
        entry["path"] += f",span={reduction.span_mib}MiB"
    return replace(workload, entry=entry, requests=requests)
