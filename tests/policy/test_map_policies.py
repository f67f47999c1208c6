"""Map policies, and the memory that policies declare."""

import runpy
from pathlib import Path

import numpy as np
import pytest

import flashlane
from drives import SUPERBLOCK, figures, small

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

EXAMPLES = Path(__file__).parents[2] / "examples"
MIXED = "synthetic:requests=6000,reads=30%,trims=2%,size=4KiB:70%+32KiB:30%,addresses=zipf:0.9"
runpy.run_path(str(EXAMPLES / "learned_map.py"))


def drive_with(keys=None, **members):
    type("Mine", (flashlane.MapPolicy,), {"name": "my-map", "lookup": lambda *_: 0} | members)
    return small("superblock", {"ftl.superblock.map": "my-map"} | (keys or {}))


@pytest.mark.parametrize("reads", [0, 1, 3])
def test_a_lookup_takes_its_reads_one_after_another(reads):
    keys = {
        "timing": {"read": "50us", "bus_rate": "1000MT/s", "command_cycles": 0},
        "geometry.oob_size": "0B",
        "host.link_rate": "unlimited",
        "controller.read_latency": "0s",
    }
    drive = drive_with(keys, lookup=lambda *_: reads)
    summary = flashlane.run("synthetic:requests=50,reads=100%,size=4KiB,gap=1s", drive).summary
    # Each read senses for 50 us, and a byte crosses the channel in 1 ns.
    assert summary["latency_us"]["read"]["mean"] == pytest.approx(reads * 66.384 + 54.096)
    assert summary["flash"]["reads"] == 50 * (reads + 1)
    assert summary["map_cache"]["misses"] == (50 if reads else 0)


@pytest.mark.parametrize("pages", [2, [5, 9], np.int64(2)])
def test_the_pages_of_an_update_are_programmed(pages):
    # 600 units fill 25 program units of 24, and the map's 50 pages fill 8 program units of 6.
    writes = "synthetic:requests=600,reads=0%,size=4KiB,addresses=sequential"
    drive = drive_with({"initial.state": "empty"}, on_update=lambda *_: pages)
    programs = flashlane.run(writes, drive, check=True).summary["flash"]["programs_by_cause"]
    assert (programs["host"], programs["map"]) == (150, 48)


def test_writes_wait_for_a_map_that_falls_behind():
    writes = "synthetic:requests=2400,reads=0%,size=4KiB,addresses=sequential"
    keys = {"initial.state": "empty", "buffer.size": "192KiB"}
    free, slow = [
        flashlane.run(
            writes, drive_with(keys, on_update=code), mode="saturated", check=True
        ).summary
        for code in (lambda *_: None, lambda *_: 18)
    ]
    # Each program unit of data brings three of the map.
    assert slow["latency_us"]["write"]["mean"] > 3 * free["latency_us"]["write"]["mean"]


@pytest.mark.parametrize(
    "keys",
    [
        {"initial.state": "full"},
        {"initial.state": "aged"},
        {"initial.state": "aged", "initial.ageing": "simulated"},
        {"initial.state": "aged", "slc.size": "768KiB", "ftl.superblock.dies": 1},
    ],
)
def test_a_policy_that_copies_all_it_hears_has_the_true_map(keys):
    table = {}

    def on_update(self, lpns, ppns):
        assert len(set(ppns // self.program_unit)) == 1
        table.update(zip(lpns.tolist(), ppns.tolist(), strict=True))

    def on_trim(self, start, end):
        for lpn in range(start, end):
            table.pop(lpn, None)

    device = drive_with(
        keys, on_update=on_update, on_trim=on_trim, lookup=lambda _, lpn: table[lpn] % 2
    )
    drive, units = flashlane.Simulation(device, check=True), device.capacity_bytes // 4096
    assert sorted(table) == list(range(units))
    rng = np.random.default_rng(1)
    for op, lpn in zip(
        rng.choice(["read", "write"], 6000), rng.integers(units, size=6000), strict=True
    ):
        drive.submit(str(op), int(lpn) * 4096, 4096)
    drive.submit("trim", 0, 40 * 4096)
    drive.drain()
    assert drive.summary()["gc"]["moved_pages"] > 0 and min(table) == 40
    # A page of the flash has four units. Only those in the open program units are not yet told.
    pages = {(ppn // 4, drive.locate(lpn * 4096)) for lpn, ppn in table.items()}
    assert 0 <= len(pages) - len({ppn // 4 for ppn in table.values()}) <= 3 * 24


def test_the_learned_map_is_small_on_a_full_drive_but_not_on_an_aged_one():
    def found(state):
        keys = {"ftl.superblock.map": "segments", "policy.segments.budget": 20000}
        drive = small("superblock", keys | {"initial.state": state, "geometry.pages_per_block": 48})
        return flashlane.run("synthetic:requests=2000,reads=100%,size=4KiB", drive).summary

    # The drive has 4.5 regions. Each is one segment when full, and a whole page when aged.
    full, aged = found("full"), found("aged")
    assert full["map_cache"]["misses"] <= 10 and full["mapping_table"]["bytes"] < 200
    assert aged["map_cache"]["hit_rate"] < 0.3 and aged["mapping_table"]["bytes"] > 16384


def test_a_fork_has_a_map_policy_of_its_own():
    def play(drive):
        for lpn in range(0, 6000, 7):
            drive.submit("write" if lpn % 3 else "read", lpn * 4096, 4096)
        drive.drain()
        return figures(drive.summary())

    drive = flashlane.Simulation(small("superblock", {"ftl.superblock.map": "segments"}))
    fork = drive.fork()
    assert play(drive) == play(fork)


@pytest.mark.parametrize("method", ["lookup", "on_update", "on_load", "on_trim", "memory_bytes"])
def test_an_exception_in_a_map_policy_keeps_its_cause(method):
    with pytest.raises(flashlane.SimulationError, match="my-map raised ZeroDiv") as caught:
        flashlane.run(MIXED, drive_with(**{method: lambda *_: 1 / 0}))
    assert isinstance(caught.value.__cause__, ZeroDivisionError)


@pytest.mark.parametrize("answer", [-1, 1.5, "two", 10**9])
@pytest.mark.parametrize("method", ["lookup", "on_update"])
def test_a_wrong_answer_names_the_map_policy(method, answer):
    with pytest.raises(flashlane.SimulationError, match=f"my-map gave .* from {method}") as caught:
        flashlane.run(MIXED, drive_with(**{method: lambda *_: answer}))
    assert caught.value.code == "bad-policy-answer"


def test_a_map_that_declares_no_memory_counts_as_a_whole_table():
    sizes = [
        flashlane.run(MIXED, it).summary["mapping_table"]
        for it in (drive_with(), small("superblock"))
    ]
    assert sizes[0] == sizes[1]


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_study_counts_declared_memory_once_and_ranks_by_it(tmp_path, jobs):
    class Heavy(flashlane.VictimPolicy):
        name = "heavy"
        size: int = 0

        def choose(self, blocks):
            return blocks.valid.argmin()

        def memory_bytes(self):
            return self.size

    drive_with(memory_bytes=lambda _: 700)
    keys = {"gc.policy": "heavy", "ftl.superblock.map": "my-map", "buffer.policy": "s3-fifo"}
    runpy.run_path(str(EXAMPLES / "s3_fifo.py"))
    study = {
        "device": "nvme-tlc",
        "workloads": ["synthetic:requests=200,reads=100%,size=4KiB,addresses=sequential"],
        "modes": ["saturated"],
        "seeds": [1],
        "objectives": ["min dram_bytes"],
        "set": SUPERBLOCK | keys | {"buffer.read_cache": "1MiB", "initial.state": "full"},
        "vary": {"policy.heavy.size": [9_000_000, 10]},
    }
    table = flashlane.sweep(study, tmp_path, jobs=jobs, report=False)
    # The buffer and the read cache, the map, and 4 bytes for each page that S3-FIFO holds.
    shared = (33 << 20) + 700 + 4 * 200
    assert table["dram_bytes"].to_list() == [shared + 9_000_000, shared + 10]
    assert flashlane.ranking(tmp_path)["dram_bytes"].to_list() == [shared + 10, shared + 9_000_000]
