"""Aged drives: the speed of ageing, steady state, and what blind commands cost.

--scale shrinks the drives. Each part runs once.
"""

import json
import sys
from argparse import Namespace
from collections.abc import Callable

from benchmarks.hardware import describe_hardware
from benchmarks.measure import MIB
from benchmarks.options import benchmark_parser, log, print_report
from benchmarks.simulation import financial1, generated, settings, simulate
from benchmarks.table import markdown_table

Rows = list[dict[str, str]]

# The drive and the workload of the peers' `gc` case.
GC_DRIVE = {
    "geometry.chips_per_channel": 2,
    "geometry.dies_per_chip": 2,
    "geometry.blocks_per_plane": 256,
    "geometry.pages_per_block": 64,
    "geometry.page_size": "4KiB",
    "ftl.spare_factor": 0.2,
    "host.link_rate": "unlimited",
    "initial.state": "empty",
}
GC_WORKLOAD = "reads=0%,size=4KiB,gap=10ms,arrivals=fixed"
COMMANDS = {
    "basic": {},
    "wise copyback": {"commands.copyback": "wise"},
    "blind copyback": {"commands.copyback": "blind"},
    "wise multi-plane": {"commands.multiplane_write": "wise"},
    "blind multi-plane": {"commands.multiplane_write": "blind"},
}


def aged(options: Namespace) -> list[str]:
    blocks = max(32, round(2048 * options.scale))
    return settings({"initial.state": "aged", "geometry.blocks_per_plane": blocks})


def speed(options: Namespace) -> Rows:
    timed = simulate(options, generated(options, 3_000_000, GC_WORKLOAD), *settings(GC_DRIVE))
    ageing = simulate(options, "synthetic:requests=1", *aged(options))
    runs = {
        "timed `gc` case": (timed, timed.summary["gc"]["moved_pages"]),
        "ageing `ssd-mlc`": (ageing, ageing.summary["ageing"]["moved_pages"]),
    }
    return [
        {
            "run": name,
            "pages moved": f"{moved:,}",
            "time": f"{run.engine_s:.2f} s",
            "million a second": f"{moved / run.engine_s / 1e6:.1f}",
            "peak memory": f"{run.cost.peak_bytes / MIB:.0f} MiB",
        }
        for name, (run, moved) in runs.items()
    ]


def steady(options: Namespace) -> Rows:
    uniform = generated(options, 2_000_000, "reads=0%,size=8KiB")
    saturated = [*aged(options), "--mode=saturated"]
    runs = {
        "uniform writes, `aged`, no replay": (uniform, saturated),
        "uniform writes, from `empty`": (
            uniform,
            [*saturated, "--set=initial.state=empty", "--steady-state"],
        ),
    }
    if excerpt := financial1():
        for strategy in ("CWDP", "D"):
            arguments = [*aged(options), f"--set=allocation.strategy={strategy}", "--steady-state"]
            runs[f"Financial1, `{strategy}`, from `aged`"] = (excerpt, arguments)
    rows = []
    for name, (workload, arguments) in runs.items():
        log(name)
        run = simulate(options, workload, *arguments)
        last, state = run.summary, run.summary["steady_state"]
        periods = [state["initial"], last] if state else [last]
        rows.append(
            {
                "run": name,
                "converged": {True: "yes", False: "no"}[state["converged"]] if state else "",
                "drive-writes": f"{state['drive_writes']:.1f}" if state else "",
                "write amplification": _course([it["write_amplification"] for it in periods], 3),
                "mean latency, us": _course([it["latency_us"]["all"]["mean"] for it in periods]),
                "planes collecting": _course([it["gc"]["planes_collecting"] for it in periods]),
                "CPU time": f"{run.cost.cpu_s:.0f} s",
            }
        )
    return rows


def commands(options: Namespace) -> Rows:
    workload = generated(options, 500_000, "reads=0%,size=8KiB")
    drive = {
        "geometry.channels": 1,
        "allocation.strategy": "F",
        "commands.multiplane_write": "off",
    }
    rows = []
    for same_block in ("true", "false"):
        basic = None
        for name, keys in COMMANDS.items():
            rule = {"commands.multiplane_same_block": same_block}
            arguments = ["--device=hu2013", "--mode=saturated", *settings(drive | rule | keys)]
            run = simulate(options, workload, *aged(options), *arguments).summary
            basic = basic or run
            rows.append(
                {
                    "same-block rule": "yes" if same_block == "true" else "no",
                    "commands": name,
                    "wasted pages": f"{run['flash']['wasted_pages']:,}",
                    "erases": f"{run['flash']['erases']:,}",
                    "against basic": f"{run['flash']['erases'] / basic['flash']['erases']:.3f}",
                    "IOPS": f"{run['iops']:.0f}",
                }
            )
    return rows


def _course(values: list[float], digits: int = 0) -> str:
    return " to ".join(f"{value:,.{digits}f}" for value in values)


PARTS: dict[str, Callable[[Namespace], Rows]] = {
    "speed": speed,
    "steady": steady,
    "commands": commands,
}


def benchmark(options: Namespace) -> str:
    tables = {name: PARTS[name](options) for name in options.part or PARTS}
    if options.json:
        return json.dumps(tables, indent=2)
    return "\n\n".join([*map(markdown_table, tables.values()), describe_hardware()])


def main(arguments: list[str] | None = None) -> int:
    parser = benchmark_parser("aged", __doc__)
    parser.add_argument("--part", action="append", choices=PARTS, help="default: all")
    options = parser.parse_args(arguments)
    return print_report(lambda: benchmark(options))


if __name__ == "__main__":
    sys.exit(main())
