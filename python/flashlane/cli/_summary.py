"""The result of a run, for people to read."""

from collections.abc import Callable, Iterator
from typing import Any

from flashlane import Device
from flashlane.cli._output import bold, headed_table
from flashlane.core.amounts import counted, format_bytes, format_duration, format_energy
from flashlane.core.emulation import describe_emulation
from flashlane.core.geometry import (
    data_drives,
    describe_array,
    describe_geometry,
    flash_bytes,
    plane_count,
    whole_geometry,
)
from flashlane.core.initial_state import describe_initial_state, has_host_layer
from flashlane.core.simulation import RunSettings
from flashlane.diagnostics import printable

Figures = dict[str, Any]
Row = tuple[str, str]

_PERCENTILES = {"mean": "mean", "p50": "p50", "p99": "p99", "p999": "p99.9", "max": "max"}
_ABSENT = "-"
_LABEL_WIDTH = 16
_FTLS = {"page": "page mapping", "block": "block mapping"}
_FTLS |= {kind: kind.upper() for kind in ("dftl", "bast", "fast", "kast", "vbp-fast")}


def format_summary(summary: Figures, workload: str, drive: Device, settings: RunSettings) -> str:
    """Blocks of labelled lines: what ran, then what the host saw, then what the flash did."""
    blocks = [_labelled(*_setup(summary, workload, drive, settings))]
    if summary["steady_state"]:
        blocks += [_labelled(*_convergence(summary)), _columns(_initial_and_steady(summary))]
    if summary["tenants"]:
        blocks.append(_tenants(summary))
    blocks += [_columns(_latency(summary)), _labelled(*_host(summary)), _labelled(*_flash(summary))]
    if summary["array"]:
        blocks.append(_array(summary))
    placement = summary["device"]["gc"]["placement"]
    if summary["streams"] and placement not in ("auto", "none", "separate"):
        blocks.append(_columns(_streams(summary["streams"])))
    blocks += [_policy(name, it) for name, it in summary.get("policy", {}).items() if it]
    return "\n\n".join(blocks)


def _setup(summary: Figures, workload: str, drive: Device, settings: RunSettings) -> Iterator[Row]:
    device = summary["device"]
    substitute = " (synthetic)" if workload.startswith("like:") else ""
    yield "Workload", printable(workload) + substitute
    yield "Drive", f"{printable(drive.name)}: {_capacity(device, drive.capacity_bytes)}"
    if summary["array"]:
        yield "Array", describe_array(device)
    yield "Geometry", describe_geometry(device["geometry"])
    yield "FTL", _ftl(device)
    yield "Preconditioning", describe_initial_state(device)
    yield "Mode", _mode(summary)
    if settings.check:
        yield "Checks", "all passed"


def _capacity(device: Figures, host_bytes: int) -> str:
    raw_bytes = flash_bytes(whole_geometry(device))
    sizes = f"{format_bytes(host_bytes)} for the host, {format_bytes(raw_bytes)} of flash"
    # Copies and parity are not over-provisioning.
    data_share = data_drives(device) / device["array"]["drives"]
    return f"{sizes}, {_share(raw_bytes * data_share / host_bytes - 1)} over-provisioning"


def _ftl(device: Figures) -> str:
    kind = device["ftl"]["kind"]
    parts = [_FTLS.get(kind, kind)]
    if kind in ("page", "dftl"):
        parts.append(f"allocation strategy {device['allocation']['strategy']}")
    elif has_host_layer(device):
        parts.append(f"host layer with {_share(device['ftl']['zoned']['host_spare'])} spare zones")
    if kind in ("page", "dftl", "superblock") or has_host_layer(device):
        parts.append(f"GC policy {device['gc']['policy']}")
    return printable(", ".join(parts))


def _mode(summary: Figures) -> str:
    if summary["emulation"]:
        return f"served {describe_emulation(summary['emulation'])}"
    if summary["tenants"]:
        return f"{counted(len(summary['tenants']), 'tenant')}, each at its own pace"
    if summary["arrivals"]:
        return "timed: requests arrive at the workload's own times"
    return "saturated: the drive's queue is kept full"


def _convergence(summary: Figures) -> Iterator[Row]:
    steady = summary["steady_state"]
    effort = f"{counted(steady['rounds'], 'round')}, {_number(steady['drive_writes'])} drive-writes"
    if steady["timed_rounds"] < steady["rounds"]:
        effort += f"; fast-forwarded, with {counted(steady['timed_rounds'], 'round')} timed"
    yield "Steady state", f"{'reached' if steady['converged'] else 'NOT reached'} after {effort}"


def _initial_and_steady(summary: Figures) -> list[list[str]]:
    steady = summary["steady_state"]
    planes = plane_count(whole_geometry(summary["device"]))
    rows: dict[str, Callable[[Figures], str]] = {
        "mean latency (us)": lambda it: _number(it["latency_us"]["all"]["mean"]),
        "p99 latency (us)": lambda it: _number(it["latency_us"]["all"]["p99"]),
        "IOPS": lambda it: _number(it["iops"]),
        "WAF": lambda it: _number(it["write_amplification"]),
        "planes that ran GC": lambda it: f"{it['gc']['planes_collecting']} of {planes}",
    }
    header = ["First round and last window", "initial", "steady" if steady["converged"] else "last"]
    return [header] + [
        [name, cell(steady["initial"]), cell(summary)] for name, cell in rows.items()
    ]


def _tenants(summary: Figures) -> str:
    tenants = summary["tenants"]
    columns: dict[str, Callable[[Figures], str]] = {
        "requests": lambda it: f"{it['requests']['total']:,}",
        "IOPS": lambda it: _number(it["iops"]),
        "mean (us)": lambda it: _number(it["latency_us"]["all"]["mean"]),
        "p99 (us)": lambda it: _number(it["latency_us"]["all"]["p99"]),
        "WAF": lambda it: _number(it["write_amplification"]),
    }
    fairness = summary["tenant_fairness"]
    if fairness is not None:
        columns["slowdown"] = lambda it: _number(it["slowdown"])
    rows = [[name, *(cell(it) for cell in columns.values())] for name, it in tenants.items()]
    table = _columns([["Tenants", *columns], *rows])
    if any(_awaited_buffer(it) for it in tenants.values()):
        table += "\n  A saturated writer's IOPS include the time to empty the write buffer."
    if fairness is None:
        return table
    verdict = f"{_number(fairness)}, the least slowdown over the greatest"
    return f"{table}\n{_labelled(('Fairness', verdict))}"


def _awaited_buffer(tenant: Figures) -> bool:
    transfers = tenant["requests"]["total"] - tenant["requests"]["flushes"]
    return tenant["iops"] is not None and tenant["iops"] * tenant["duration_s"] < 0.99 * transfers


def _array(summary: Figures) -> str:
    array = summary["array"]
    columns: dict[str, Callable[[Figures], str]] = {
        "reads": lambda it: f"{it['requests']['reads']:,}",
        "writes": lambda it: f"{it['requests']['writes']:,}",
        "mean (us)": lambda it: _number(it["latency_us"]["all"]["mean"]),
        "p99 (us)": lambda it: _number(it["latency_us"]["all"]["p99"]),
        "WAF": lambda it: _number(it["write_amplification"]),
        "erases": lambda it: f"{it['flash']['erases']:,}",
        "dies busy": lambda it: _share(it["utilization"]["die"]),
    }
    drives = enumerate(array["drives"])
    rows = [[str(number), *(cell(it) for cell in columns.values())] for number, it in drives]
    lines = [_columns([["Drives", *columns], *rows])]
    full, partial = array["full_stripe_writes"], array["partial_stripe_writes"]
    if full or partial:
        lines.append(_labelled(("Stripe writes", f"{full:,} full, {partial:,} read-modify-write")))
    if redirected := array["redirected_reads"]:
        text = f"{counted(redirected, 'read')} went round a drive in GC"
        lines.append(_labelled(("Redirected", text)))
    return "\n".join(lines)


def _latency(summary: Figures) -> list[list[str]]:
    requests = summary["requests"]
    counts = {"all": requests["total"], "read": requests["reads"], "write": requests["writes"]}
    if requests["flushes"]:
        counts["flush"] = requests["flushes"]
    return [["Latency (us)", "requests", *_PERCENTILES.values()]] + [
        [op, f"{count:,}", *(_number(summary["latency_us"][op][name]) for name in _PERCENTILES)]
        for op, count in counts.items()
    ]


def _policy(name: str, figures: Figures) -> str:
    rows = [
        [printable(figure), _ABSENT if it is None else f"{it:,.6g}" if it % 1 else f"{it:,.0f}"]
        for figure, it in figures.items()
    ]
    return _columns([[f"Policy {name}", "value"], *rows])


def _streams(streams: Figures) -> list[list[str]]:
    return [["Stream", "units written", "moved by GC", "WAF", "moved in by GC"]] + [
        [
            name,
            f"{it['writes']:,}",
            f"{it['moves']:,}",
            _number(it["write_amplification"]),
            f"{it['moved_in']:,}",
        ]
        for name, it in streams.items()
        if it["writes"] or it["moves"] or it["moved_in"]
    ]


def _host(summary: Figures) -> Iterator[Row]:
    rates = summary["throughput_bytes_per_s"]
    if summary["duration_s"] is None:
        read, written = (format_bytes(summary["requests"][f"{it}_bytes"]) for it in rates)
        yield "Data", f"{read} read, {written} written"
    else:
        duration = format_duration(summary["duration_s"])
        yield "IOPS", f"{_number(summary['iops'])} over {duration} of simulated time"
        yield "Throughput", f"{_rate(rates['read'])} read, {_rate(rates['write'])} written"
    if errors := summary["emulation"] and summary["emulation"]["errors"]:
        yield "Errors", f"{counted(errors, 'request')} failed"
    if trims := summary["requests"]["trims"]:
        yield "Trims", f"{trims:,}"
    if fua_writes := summary["requests"]["fua_writes"]:
        yield "FUA writes", f"{fua_writes:,}"
    if buffer := summary["buffer"]:
        rates = {op: buffer[f"{op}_hit_rate"] for op in ("read", "write")}
        hits = ", ".join(f"{_share(it)} of {op}s" for op, it in rates.items() if it is not None)
        if hits:
            left = counted(buffer["backlog_pages"], _mapped_noun(summary))
            yield "Buffer", f"hits for {hits}; {left} left in it at the end"


def _flash(summary: Figures) -> Iterator[Row]:
    flash, wait, busy = summary["flash"], summary["wait_us"], summary["utilization"]
    optional = {"copybacks": "copyback", "wasted_pages": "wasted page"}
    nouns = {"reads": "page read", "programs": "page program", "erases": "block erase"}
    nouns |= {name: noun for name, noun in optional.items() if flash[name]}
    yield "Flash", ", ".join(counted(flash[name], noun) for name, noun in nouns.items())
    if summary["write_amplification"] is not None:
        pages, size = summary["write_amplification"], summary["write_amplification_bytes"]
        text = f"{_number(pages)} {_mapped_noun(summary)}s programmed for each that the host wrote"
        in_bytes = "" if _number(size) == _number(pages) else f" ({_number(size)} in bytes)"
        yield "WAF", text + in_bytes
    if (padding := flash["programs_by_cause"]["padding"]) and not summary["device"]["buffer"][
        "protected"
    ]:
        yield "Padding", f"{_share(padding / flash['programs'])} of the programs"
    if (slc := summary["slc"]) and summary["requests"]["write_bytes"]:
        done = {"host_bytes": "cached", "folded_bytes": "folded", "bypassed_bytes": "bypassed"}
        yield "SLC cache", ", ".join(f"{format_bytes(slc[key])} {it}" for key, it in done.items())
    yield from _upkeep(summary)
    yield from _media(summary)
    if any((stops := summary["suspensions"]).values()):
        yield "Suspended", ", ".join(counted(stops[it], it) for it in ("program", "erase"))
    if summary["duration_s"] is not None:
        yield (
            "Flash queueing",
            f"mean {_number(wait['read'], ' us')} for a read, "
            f"{_number(wait['program'], ' us')} for a program",
        )
        yield (
            "Utilisation",
            f"channels {_share(busy['channel'])} busy, dies {_share(busy['die'])} busy",
        )
    mapping = summary["mapping_table"]
    yield (
        "Mapping table",
        f"{format_bytes(mapping['bytes'])}, {mapping['entry_bits']} bits per entry",
    )
    if layer := summary["host_layer"]:
        read, written = (format_bytes(layer[f"cleaning_{it}_bytes"]) for it in ("read", "write"))
        cleaning = f"cleaning read {read} and wrote {written}"
        yield "Host layer", f"a map of {format_bytes(layer['map_bytes'])}; {cleaning}"
    if cache := summary["map_cache"]:
        yield "Map cache", f"{_share(cache['hit_rate'])} hits, {cache['misses']:,} misses"


def _upkeep(summary: Figures) -> Iterator[Row]:
    gc, merges, wear = summary["gc"], summary["merges"], summary["erase_counts"]
    block = "superblock" if summary["streams"] else "block"
    kinds = ("switch", "partial", "full")
    has_merged = any(merges[kind] for kind in kinds)
    if has_merged:
        counts = ", ".join(f"{merges[kind]:,} {kind}" for kind in kinds)
        yield "Merges", f"{counts}; {counted(merges['copied_pages'], 'page')} copied"
    if gc["collections"] and summary["host_layer"]:
        victims = counted(gc["collections"], "victim zone")
        yield "GC", f"{victims} reset, {counted(gc['moved_pages'], 'valid page')} moved by the host"
    elif gc["collections"]:
        victims = counted(gc["collections"], f"victim {block}")
        work = f"{victims} erased, {counted(gc['moved_pages'], 'valid page')} moved"
        planes = plane_count(whole_geometry(summary["device"]))
        yield "GC", f"{work}, on {gc['planes_collecting']} of {planes} planes"
    elif (zones := summary["zones"]) and not summary["host_layer"]:
        ops = f"{counted(zones['resets'], 'reset')}, {zones['finishes']:,} finished"
        yield "Zones", f"{ops} with {format_bytes(zones['padded_bytes'])} of padding"
    elif gc["moved_pages"]:
        yield "GC", f"{counted(gc['moved_pages'], 'page')} moved from its first victim"
    elif not has_merged:
        yield "GC", "never started"
    if summary["flash"]["erases"]:
        spread = f"standard deviation {_number(wear['std'])}, max - min {wear['range']:,}"
        yield "Wear", f"erases per block: mean {_number(wear['mean'])}, {spread}"
    if (lifetime := summary["lifetime"]) and lifetime["worn_out"]:
        yield "Lifetime", f"worn out after {format_bytes(lifetime['host_bytes_written'])} written"


def _media(summary: Figures) -> Iterator[Row]:
    media, life, energy = summary["media"], summary["endurance"], summary["energy"]
    if life["tbw_bytes"] is not None:
        years = "" if life["years"] is None else f", {_life(life['years'])} at this rate"
        rating = f"{format_bytes(life['tbw_bytes'])} of host writes, {_number(life['dwpd'])} DWPD"
        yield "Endurance", f"{rating}{years}"
    if media["mean_rber"] is not None:
        retried = f"{media['retries']:,} retries of {counted(media['retried_reads'], 'read')}"
        yield (
            "Bit errors",
            f"RBER {media['mean_rber']:.2e}, {retried}, {media['failed_reads']:,} failed",
        )
    if media["reclaimed_blocks"]:
        yield "Reclaimed", counted(media["reclaimed_blocks"], "block")
    if energy["total_j"] and energy["per_request_j"] is not None:
        whole, each = (format_energy(energy[it]) for it in ("total_j", "per_request_j"))
        yield (
            "Energy",
            f"{whole}, {each} per request, mean power {_number(energy['mean_power_w'], ' W')}",
        )


def _labelled(*rows: Row) -> str:
    return "\n".join(f"{bold(f'{label:<{_LABEL_WIDTH}}')} {text}" for label, text in rows)


def _columns(rows: list[list[str]]) -> str:
    header, *body = rows
    padded = [[f"{header[0]:<{_LABEL_WIDTH - 1}}", *header[1:]]] + [
        [f"  {row[0]}", *row[1:]] for row in body
    ]
    return headed_table(padded, "<".ljust(len(header), ">"))


def _mapped_noun(summary: Figures) -> str:
    return "mapping unit" if summary["streams"] or summary["zones"] else "page"


def _number(value: float | None, unit: str = "") -> str:
    """Some four digits, and never an exponent."""
    if value is None:
        return _ABSENT
    decimals = 0 if value >= 1000 or value == 0 else 1 if value >= 10 else 3
    return f"{value:,.{decimals}f}{unit}"


def _life(years: float) -> str:
    return f"{_number(years)} years" if years >= 1 else format_duration(years * 365.25 * 86_400)


def _share(share: float | None) -> str:
    return _ABSENT if share is None else f"{share:.{2 if share < 0.01 else 1}%}"


def _rate(bytes_per_s: float | None) -> str:
    return _ABSENT if bytes_per_s is None else f"{format_bytes(bytes_per_s)}/s"
