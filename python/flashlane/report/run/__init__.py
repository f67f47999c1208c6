"""The report of one run."""

from collections.abc import Iterator, Mapping
from typing import TYPE_CHECKING, Any

from flashlane._engine import Device, Workload
from flashlane.core.amounts import counted
from flashlane.core.emulation import describe_emulation
from flashlane.core.geometry import whole_geometry
from flashlane.core.initial_state import describe_initial_state
from flashlane.report import curves
from flashlane.report.kit import Block, Fact, Figure, Notice, Page, Section
from flashlane.report.kit.theme import PALETTE
from flashlane.report.run.array import array_blocks
from flashlane.report.run.inside import inside_blocks
from flashlane.report.run.latency import breakdown_blocks, cdf_blocks, over_time_blocks
from flashlane.report.run.media import energy_blocks, reliability_blocks
from flashlane.report.run.planes import erase_blocks, plane_blocks
from flashlane.report.run.tenants import tenant_blocks
from flashlane.report.run.throughput import throughput_blocks
from flashlane.report.wording import device_details, duration, number, synthetic_notice

if TYPE_CHECKING:
    from flashlane.core.simulation import Result

_STEADY_POINTS = 512
_UNTIMED = "This run had no clock, so it shows the flash's work and wear, and no latency."
_PHRASES = [
    "waiting in the host's queue",
    "in the controller",
    "on the host link",
    "waiting behind collection, folding or merges",
    "waiting behind other requests",
    "in transfer on the channel",
    "in the flash cells",
    "waiting for power",
    "in read retries",
]


def run_page(result: "Result", name: str, workload: Workload | None, drive: Device) -> Page:
    """A server's run has no workload."""
    summary, detail, profile = result.summary, result._detail, result._profile
    steady = summary["steady_state"]
    sources = [it for it in (drive, workload, result) if it is not None]
    notices = [Notice(f"Warning: {text}") for it in sources for text in it.warnings]
    state = describe_initial_state(summary["device"])
    notices.append(Notice(f"Preconditioning: {state}.", "plain"))
    if summary["emulation"]:
        notices.append(Notice(f"Served {describe_emulation(summary['emulation'])}.", "plain"))
    if workload is not None and workload.is_generated:
        notices.append(synthetic_notice(1, 1))
    if steady:
        text = (
            f"The workload was played {counted(steady['rounds'], 'time')}. The parts of the "
            "latency and the charts over time cover all rounds; other figures, the last window."
        )
        notices.append(Notice(text, "plain"))
    geometry = whole_geometry(summary["device"])
    block = "zone" if summary["zones"] else "superblock" if summary["streams"] else "block"
    notes = [f"Note: {text}" for it in sources for text in it.notes]
    sections = [
        Section("Tenants", [*tenant_blocks(summary)]),
        Section("Array", [*array_blocks(summary)]),
        Section("Where the time went", [*breakdown_blocks(profile)]),
        Section("Latency", [*over_time_blocks(profile), *cdf_blocks(detail)]),
        Section("Throughput", [*throughput_blocks(profile)]),
        Section("Load and wear", [*plane_blocks(detail, geometry), *erase_blocks(detail)]),
        Section("Reliability", [*reliability_blocks(summary)]),
        Section("Energy", [*energy_blocks(summary, detail)]),
        Section("Inside the drive", [*inside_blocks(result._inside, block)]),
        Section("Steady state", [*_steady_blocks(summary)]),
        Section("What ran", [*notes, device_details("The drive", summary["device"])]),
    ]
    mode = "timed" if summary["arrivals"] else "saturated"
    if summary["tenants"]:
        mode = counted(len(summary["tenants"]), "tenant")
    subtitle = f"{drive.name} · {mode} · {counted(summary['requests']['total'], 'request')}"
    lead = _UNTIMED if summary["duration_s"] is None else _lead(profile, bool(steady))
    return Page(name, lead, sections, subtitle, [*_facts(summary)], notices)


def _lead(profile: Mapping[str, Any], is_replayed: bool) -> str:
    whole = next(iter(profile["breakdowns"]), None)
    if whole is None or not any(whole["mean_us"]):
        return "No request took any time."
    start = "Over all rounds, a" if is_replayed else "A"
    mean, slowest = _account(whole["mean_us"]), _account(whole["slowest_us"])
    return f"{start} request took, on average, {mean}. The slowest 1% took {slowest}."


def _account(parts_us: list[float]) -> str:
    time_us, phrase = max(zip(parts_us, _PHRASES, strict=True))
    return f"{duration(sum(parts_us))}, {time_us / sum(parts_us):.0%} of it {phrase}"


def _facts(summary: Mapping[str, Any]) -> Iterator[Fact]:
    latency = summary["latency_us"]["all"]
    for value, show, label in [
        (summary["iops"], number, "IOPS"),
        (latency["mean"], duration, "mean latency"),
        (latency["p99"], duration, "99th percentile"),
        (summary["write_amplification"], "{:,.2f}".format, "write amplification"),
        (summary["utilization"]["die"], "{:.1%}".format, "of the time a die is busy"),
    ]:
        if value is not None:
            yield Fact(show(value), label)


def _steady_blocks(summary: Mapping[str, Any]) -> Iterator[Block]:
    rows = curves.steady_rows(summary, _STEADY_POINTS)
    if not rows.is_empty():
        chart = curves.steady_chart(rows, None, PALETTE)
        yield Figure("steady-state", "The way to steady state", chart, rows, curves.STEADY_CAPTION)
