"""Time Flashlane beside MQSim and SSDsim, on the same drives and traces.

Each program runs as a whole process. Without the peers' binaries, Flashlane runs alone. The case
`real` needs the folder of samples in FLASHLANE_TEST_DATA. Under --scale 0.2, `gc` barely collects.
"""

import sys
from collections.abc import Sequence

from benchmarks.hardware import describe_hardware
from benchmarks.options import benchmark_parser, count, executable, log, print_report, sample_folder
from benchmarks.peers.cases import CASES, Recorded
from benchmarks.peers.compare import compare
from benchmarks.peers.flashlane import Flashlane
from benchmarks.peers.mqsim import MQSim
from benchmarks.peers.program import Program
from benchmarks.peers.report import as_json, as_markdown
from benchmarks.peers.ssdsim import SSDsim


def main(argv: Sequence[str] | None = None) -> int:
    parser = benchmark_parser("peers", __doc__)
    add = parser.add_argument
    add("--mqsim", type=executable, metavar="PATH", help="MQSim's binary")
    add("--ssdsim", type=executable, metavar="PATH", help="SSDsim's binary")
    add("--case", action="append", choices=CASES, help="a case to run; repeatable (default: all)")
    add("--peer-repeats", type=count, metavar="N", help="runs of each peer (default: --repeats)")
    options = parser.parse_args(argv)

    programs: list[Program] = [Flashlane(options.flashlane)]
    if options.mqsim:
        programs.append(MQSim(options.mqsim))
    if options.ssdsim:
        programs.append(SSDsim(options.ssdsim))
    peer_repeats = options.peer_repeats or options.repeats
    repeats = {
        program: peer_repeats if program.is_peer else options.repeats for program in programs
    }

    cases = []
    for name in dict.fromkeys(options.case or CASES):
        if isinstance(CASES[name].workload, Recorded) and sample_folder() is None:
            problem = f"case {name} needs the folder of samples in FLASHLANE_TEST_DATA"
            if options.case:
                parser.error(problem)
            log(f"skipped: {problem}")
        else:
            cases.append(CASES[name].scaled(options.scale))

    def benchmark() -> str:
        comparisons = [
            compare(case, repeats, options.work_dir, options.time_limit) for case in cases
        ]
        return (as_json if options.json else as_markdown)(comparisons, describe_hardware())

    return print_report(benchmark)


if __name__ == "__main__":
    sys.exit(main())
