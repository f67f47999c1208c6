"""Aged drives: ageing simulated, drawn and shared, victims, steady state, and blind commands.

--scale shrinks the drives. Each part runs once.
"""

import json
import sys
import tempfile
from argparse import Namespace
from collections.abc import Callable
from pathlib import Path

from benchmarks.hardware import describe_hardware
from benchmarks.measure import MIB
from benchmarks.options import benchmark_parser, log, print_report
from benchmarks.simulation import financial1, generated, run_command, settings, simulate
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

DRAWN: dict[str, dict[str, object]] = {
    "`ssd-mlc`": {},
    "`F`": {"allocation.strategy": "F"},
    "DFTL": {"ftl.kind": "dftl"},
    "`fifo`": {"gc.policy": "fifo"},
    "`d-choices`": {"gc.policy": "d-choices"},
    "`cost-benefit`": {"gc.policy": "cost-benefit"},
}
SHARING_STUDY = """
workloads = ["{workload}"]
modes = ["timed", "saturated"]
seeds = [1]
[set]
initial.state = "aged"
geometry.blocks_per_plane = {blocks}
[vary]
timing.read = ["50us", "75us"]
host.queue_depth = [8, 32]
"""
LEVELS = ("channels", "chips_per_channel", "dies_per_chip", "planes_per_die")
ONE_PLANE: dict[str, object] = {f"geometry.{level}": 1 for level in LEVELS}


def blocks_per_plane(options: Namespace) -> int:
    return max(32, round(2048 * float(options.scale)))


def aged(options: Namespace) -> list[str]:
    blocks = blocks_per_plane(options)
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


def drawn(options: Namespace) -> Rows:
    workload = generated(options, 500_000, "reads=30%,size=16KiB")
    rows = []
    for name, keys in DRAWN.items():
        log(name)
        common = [*aged(options), *settings(keys), "--mode=saturated"]
        method = "--set=initial.ageing="
        old, new = (
            simulate(options, workload, *common, method + it).summary
            for it in ("simulated", "drawn")
        )
        amplification = new["write_amplification"] / old["write_amplification"]
        start = simulate(options, "synthetic:requests=1", *common, f"{method}drawn")
        rows.append(
            {
                "drive": name,
                "CPU time to draw": f"{start.cost.cpu_s:.2f} s",
                "amplification": f"{amplification - 1:+.1%}",
                "IOPS": f"{new['iops'] / old['iops'] - 1:+.1%}",
            }
        )
    return rows


def shared(options: Namespace) -> Rows:
    workload = generated(options, 20_000, "reads=30%,size=8KiB")
    alone = simulate(options, workload, *aged(options)).cost.cpu_s
    with tempfile.TemporaryDirectory() as folder:
        study = Path(folder, "study.toml")
        study.write_text(SHARING_STUDY.format(workload=workload, blocks=blocks_per_plane(options)))
        argv = [str(options.flashlane), "sweep", str(study), f"--out={folder}/out", "--no-report"]
        sweep = run_command(options, [*argv, "--jobs=1"])[1].cpu_s
    figures = {"one run": f"{alone:.1f} s", "a sweep of 8": f"{sweep:.1f} s"}
    return [figures | {"ratio": f"{sweep / alone:.2f}"}]


def victims(options: Namespace) -> Rows:
    """Ten times the blocks and the writes, on one plane."""
    rows = []
    for policy in ("greedy", "fifo", "cost-benefit"):
        times = []
        for blocks in (4096, 40_960):
            keys = ONE_PLANE | {"geometry.blocks_per_plane": max(64, round(blocks * options.scale))}
            drive = settings(keys | {"gc.policy": policy, "initial.state": "full"})
            workload = generated(options, 100 * blocks, "reads=0%,size=2KiB")
            arguments = ["--device=hu2013", "--mode=saturated", *drive]
            times.append(simulate(options, workload, *arguments).cost.cpu_s)
        figures = {"4,096 blocks": f"{times[0]:.2f} s", "40,960": f"{times[1]:.2f} s"}
        rows.append({"policy": policy} | figures | {"ratio": f"{times[1] / times[0]:.1f}"})
    return rows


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
    "drawn": drawn,
    "shared": shared,
    "victims": victims,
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
