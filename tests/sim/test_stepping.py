"""`flashlane.Simulation`, and how things look in a notebook."""

import subprocess
import sys

import numpy as np
import polars as pl
import pytest

import flashlane
from drives import figures, small

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def trace(count=3000):
    rng = np.random.default_rng(1)
    return pl.DataFrame(
        {
            "arrival_ns": np.arange(count) // 2 * 300_000,
            "op": rng.choice(["read", "write", "write", "write", "trim"], count),
            "offset": rng.integers(0, 8000, count) * 4096,
            "size": rng.integers(1, 9, count) * 4096,
        }
    )


@pytest.mark.parametrize("state", ["reads", "aged"])
@pytest.mark.parametrize("kind", ["page", "dftl", "superblock", "fast", "vbp-fast"])
def test_stepping_through_a_trace_gives_the_result_of_a_run(kind, state):
    shape = (
        {"geometry.pages_per_block": 16, "geometry.chips_per_channel": 2} if "fast" in kind else {}
    )
    device, requests = small(kind, shape | {"initial.state": state}), trace()
    whole = flashlane.run(requests, device, requests=True)
    stepped = flashlane.Simulation(device, check=True, preload=requests)
    at_once, done = stepped.fork(), []
    for number, (arrival_ns, *request) in enumerate(requests.iter_rows()):
        done += stepped.advance(arrival_ns)
        assert stepped.submit(*request) == number
        if number % 500 == 0:
            assert stepped.summary()["requests"]["total"] == len(done)
    done += stepped.drain()
    ids = at_once.submit(*requests.drop("arrival_ns"), arrival_ns=requests["arrival_ns"])
    assert ids.tolist() == [*range(len(requests))] and at_once.drain() == done
    assert [it.latency_ns for it in sorted(done)] == whole.requests["latency_ns"].to_list()
    assert figures(stepped.summary()) == figures(at_once.summary()) == figures(whole.summary)


@pytest.mark.parametrize("kind", ["page", "dftl", "superblock", "fast"])
def test_blocks_and_locate_follow_the_data(kind):
    drive = flashlane.Simulation(small(kind, {"initial.state": "empty"}))
    unit = 4096 if kind == "superblock" else 8192
    drive.submit("write", 0, 48 * unit)
    drive.drain()
    blocks = drive.blocks()
    assert blocks["valid"].sum() == 48 and drive.locate(48 * unit) is None
    assert drive.locate(0)[:5] in [row[:5] for row in blocks.filter(pl.col("valid") > 0).rows()]
    if kind == "page":  # 11 is 1 + 2 x (2 + 3 x 1), and 35 is a round of 24 planes later.
        assert drive.locate(35 * unit + 1) == (1, 2, 1, 0, 0, 1)


def test_a_fork_has_its_own_policy_and_outlives_a_failure():
    class Counting(flashlane.AllocationPolicy):
        name, writes = "counting", 0

        def allocate(self, lpn, drive):
            self.writes += 1
            return 0, 0, 0, 0

        def statistics(self):
            return {"writes": self.writes}

    keys = {"allocation.strategy": "counting", "initial.state": "empty"}
    drive = flashlane.Simulation(small("page", keys))
    drive.submit("write", 0, 8192)
    other = drive.fork()
    drive.submit("write", np.arange(1000) * 8192, 8192)
    with pytest.raises(flashlane.SimulationError, match="policy counting"):
        for _ in range(100):
            drive.advance(drive.now_ns + 100_000_000)
    with pytest.raises(flashlane.SimulationError, match="cannot go on"):
        drive.drain()
    assert len(other.drain()) == other.summary()["policy"]["counting"]["writes"] == 1


@pytest.mark.parametrize(
    "request_",
    [
        ("erase", 0, 1),
        ("read", -1, 1),
        ("read", 0.5, 1),
        ("read", 0, 2**31),
        ("write", 0, 1, 256),
        ("read", [0, -1], 1),
        ("read", [0.5], 1),
        (["read", None], 0, 1),
        ("read", [0, 1], [1, 2, 3]),
    ],
)
def test_a_bad_request_is_refused_and_nothing_is_queued(request_):
    drive = flashlane.Simulation(small("page"))
    with pytest.raises(flashlane.InputError):
        drive.submit(*request_)
    assert drive.drain() == []


def test_time_does_not_run_backwards():
    drive = flashlane.Simulation(small("page"))
    drive.advance(10)
    with pytest.raises(flashlane.InputError, match="from 10, the time now"):
        drive.advance(9)


def test_a_hint_beyond_the_handles_is_rejected():
    drive = flashlane.Simulation(small("superblock", {"gc.placement": "hints"}))
    drive.submit("write", 0, 4096, hint=9)
    with pytest.warns(UserWarning, match="hint is 9"):
        [done] = drive.drain()
    assert done.status != "success" and drive.summary()["requests"]["total"] == 0


def test_a_rejected_request_changes_nothing_and_each_kind_warns_once():
    drive = flashlane.Simulation(flashlane.device("zns", {"initial.state": "empty"}))
    drive.submit("write", [0, 8192, 12288, 4096], 4096)
    with pytest.warns(UserWarning, match="write pointer") as heard:
        first, beside, further, second = sorted(drive.drain())
        drive.submit("write", 0, 4096)
        [again] = drive.drain()
    assert len(heard) == 1
    assert first.status == second.status == "success"
    assert beside.status == further.status == again.status == "off-the-write-pointer"
    assert beside.latency_ns == 0 < second.latency_ns
    assert drive.summary()["requests"]["total"] == 2


def test_an_append_completes_with_the_offset_at_which_it_landed():
    drive = flashlane.Simulation(flashlane.device("zns", {"initial.state": "empty"}))
    zone = drive.summary()["zones"]["size_bytes"]
    drive.submit("append", [zone, 0, zone, zone], [8192, 4096, 4096, 4096])
    drive.submit("read", zone + 4096, 4096)
    done = sorted(drive.drain())
    assert [it.offset for it in done] == [zone, 0, zone + 8192, zone + 12288, zone + 4096]
    assert {it.status for it in done} == {"success"}


def test_a_notebook_gets_tables_in_which_text_stays_text(tmp_path):
    path = tmp_path / "<i>.toml"
    path.write_text('base = "hu2013"')
    device = flashlane.device(path)
    assert "&lt;i&gt;.toml" in device._repr_html_() and "<i>" not in device._repr_html_()
    result = flashlane.run("synthetic:requests=1234,gap=10ms", device)
    assert ">1,234<" in result._repr_html_()


def test_a_stepped_drive_obeys_hints_or_says_that_they_come_too_late():
    device = small("superblock", {"ftl.superblock.handles": 2})
    drive, late = flashlane.Simulation(device), flashlane.Simulation(device)
    drive.submit("write", 0, 4096)
    assert drive.submit("write", [4096, 8192], 4096, hint=2).tolist() == [1, 2]
    drive.drain()
    assert [drive.summary()["streams"][it]["writes"] for it in "012"] == [1, 0, 2]
    late.advance(1)
    with pytest.raises(flashlane.InputError, match=r"gc\.placement"):
        late.submit("write", 0, 4096, hint=1)


def test_a_fork_without_memory_says_so_and_leaves_the_drive_whole():
    script = """
import flashlane, resource
drive = flashlane.Simulation("nvme-tlc")
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + 2**27, used + 2**27))
try:
    drive.fork()
except flashlane.InputError as error:
    print(error.code, drive.now_ns)
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.stdout == "out-of-memory 0\n", done.stderr


def test_one_write_on_an_aged_preset_takes_little_memory():
    script = """
import flashlane
drive = flashlane.Simulation("nvme-tlc")
drive.submit("write", 0, 4096)
drive.drain()
print(open("/proc/self/status").read().split("VmHWM:")[1].split()[0])
"""
    peak_kib = int(subprocess.check_output([sys.executable, "-c", script]))
    assert peak_kib < 200 * 1024  # The drive's whole map takes 937 MB.
