"""Scheduler policies, built in and in Python."""

import runpy
from pathlib import Path

import pytest
from tests.study.test_study_cluster import dask  # noqa: F401

import flashlane
from drives import figures, small

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

EXAMPLES = Path(__file__).parents[2] / "examples"
runpy.run_path(str(EXAMPLES / "schedulers.py"))
runpy.run_path(str(EXAMPLES / "flin.py"))

# One die. A page takes 16,384 ns to cross the channel.
ONE_DIE = {
    "geometry": {"channels": 1, "chips_per_channel": 1, "dies_per_chip": 1, "planes_per_die": 1},
    "geometry.blocks_per_plane": 64,
    "geometry.pages_per_block": 16,
    "geometry.page_size": "16KiB",
    "geometry.oob_size": "0B",
    "timing": {"read": "50us", "program": "2ms", "bus_rate": "1000MT/s", "command_cycles": 0},
    "host": {"queue_depth": 64, "link_rate": "unlimited"},
    "ftl.spare_factor": 0.25,
    "initial.state": "full",
}
PAGE = 16384
READ, WRITE = 50_000 + PAGE, 2_000_000 + PAGE
DRIVES = {
    "static": ("page", {}),
    "dynamic": (
        "page",
        {"allocation.strategy": "CD", "gc": {"preemptible": True, "threshold": 0.125}},
    ),
    "suspending": ("dftl", {"commands.suspend": "all", "ftl.dftl.cache_size": "1KiB"}),
    "hybrid": ("fast", {}),
    "modern": ("superblock", {"buffer.size": "1MiB"}),
}


def scheduler(choose, **members):
    members |= {"name": "my-scheduler", "choose": choose}
    type("Mine", (flashlane.SchedulerPolicy,), members)
    return {"scheduler.policy": "my-scheduler"}


def newest(_, waiting):
    return len(waiting) - 1


def one_die(keys):
    return flashlane.device("ssd-mlc", ONE_DIE | keys)


def ends_ns(keys, requests):
    """When each request ends. They are an op, a page and a tenant, and come 1 us apart."""
    drive = flashlane.Simulation(one_die(keys), check=True)
    for index, (op, page, tenant) in enumerate(requests):
        drive.submit(op, page * PAGE, PAGE, arrival_ns=1000 * index, tenant=tenant)
    return [it.arrival_ns + it.latency_ns for it in sorted(drive.drain())]


def mix(folder, *tenants):
    path = folder / "mix.toml"
    line = 'tenants.t{} = {{ workload = "synthetic:{}", queue_depth = {} }}\n'
    path.write_text("".join(line.format(number, *it) for number, it in enumerate(tenants)))
    return path


@pytest.fixture
def neighbours(tmp_path):
    reader = "requests=1500,reads=90%,size=4KiB", 4
    return mix(tmp_path, reader, ("requests=1500,reads=20%,size=16KiB,addresses=zipf:1", 24))


def slowdowns(workload, drive, duration):
    summary = flashlane.run(workload, drive, duration=duration, alone=True).summary
    return [it["slowdown"] for it in summary["tenants"].values()]


def test_each_order_gives_the_latencies_worked_out_by_hand():
    requests = [("write", 0, 0), ("write", 1, 0), ("read", 2, 0), ("read", 3, 0)]
    in_order = [WRITE, 2 * WRITE, 2 * WRITE + READ, 2 * WRITE + 2 * READ]
    assert ends_ns({"scheduler.policy": "oldest-first"}, requests) == in_order
    reversed_order = [WRITE, 2 * WRITE + 2 * READ, WRITE + 2 * READ, WRITE + READ]
    assert ends_ns(scheduler(newest), requests) == reversed_order


def test_a_policy_sees_what_waits_and_only_when_there_is_a_choice():
    seen = []

    def choose(_, waiting):
        names = "op", "cause", "tenant", "arrival_ns", "duration_ns", "is_started"
        seen.append([waiting.now_ns, *(getattr(waiting, it).tolist() for it in names)])
        return 0

    ends_ns(scheduler(choose), [("read", 0, 0), ("write", 1, 3), ("read", 2, 5)])
    arrays = ["program", "read"], ["host"] * 2, [3, 5], [1000, 2000], [WRITE, READ]
    assert seen == [[READ, *arrays, [False] * 2]]


def test_a_write_is_not_offered_before_an_earlier_write_of_its_page():
    requests = [("write", 0, 0), ("write", 1, 0), ("write", 2, 0), ("write", 1, 0)]
    assert ends_ns(scheduler(newest), requests) == [WRITE, 3 * WRITE, 2 * WRITE, 4 * WRITE]


def test_a_policy_decides_whether_a_read_suspends():
    keys = {"commands.suspend": "all", "timing.suspend": "10us"}
    requests = [("write", 0, 0), ("read", 500, 0)]
    go_on = scheduler(lambda _, waiting: waiting.is_started.argmax())
    assert ends_ns(keys | go_on, requests) == [WRITE, WRITE + READ]
    suspend = scheduler(lambda _, waiting: waiting.is_started.argmin())
    assert ends_ns(keys | suspend, requests) == [WRITE + 10_000 + READ, PAGE + 10_000 + READ]


@pytest.mark.parametrize("drive", ["modern", "dynamic"])
def test_a_policy_can_put_gc_before_the_host(drive, neighbours):
    kind, keys = DRIVES[drive]

    def read_latency(favoured):
        chosen = scheduler(lambda _, waiting: (waiting.cause == favoured).argmax())
        summary = flashlane.run(neighbours, small(kind, keys | chosen), check=True).summary
        return summary["latency_us"]["read"]["mean"]

    assert read_latency("collection") > 1.2 * read_latency("host")


def test_a_program_unit_that_goes_out_of_its_turn_stays_one_command():
    drive = small("superblock", scheduler(newest) | {"buffer.size": "2MiB"})
    summary = flashlane.run(
        "synthetic:requests=3000,reads=0%,size=16KiB", drive, check=True
    ).summary
    assert summary["flash"]["programs_by_cause"]["collection"] > 0
    assert summary["operation_mix"]["program"]["multiplane"] == 1


@pytest.mark.parametrize("drive", [*DRIVES, "cached map", "zoned", "array"])
def test_every_kind_of_drive_tells_whose_work_waits(drive, tmp_path):
    seen = set()

    def choose(self, waiting):
        seen.update(zip(waiting.op, waiting.cause, waiting.tenant, strict=True))
        return self.rng.integers(len(waiting))

    keys = scheduler(choose)
    if drive == "zoned":
        shape = {"channels": 1, "chips_per_channel": 2, "blocks_per_plane": 32}
        device = flashlane.device("zns", keys | {"geometry": shape, "initial.fill": 0.3})
    else:
        more = {"cached map": {"ftl.superblock.map_cache": "16KiB"}, "array": {"array.drives": 2}}
        kind, own = DRIVES.get(drive, DRIVES["modern"])
        device = small(kind, keys | own | more.get(drive, {}))
    reader, writer = "requests=600,reads=100%,size=16KiB", "requests=600,reads=0%,size=16KiB"
    flashlane.run(mix(tmp_path, (reader, 8), (writer, 16)), device, check=True)
    assert {it for it in seen if it[1] == "host"} == {("read", "host", 0), ("program", "host", 1)}
    assert all(tenant == -1 for op, _, tenant in seen if op == "erase")
    if drive in ("suspending", "cached map"):
        assert ("read", "map", 0) in seen


@pytest.mark.parametrize("drive", DRIVES)
@pytest.mark.parametrize(("built_in", "own"), [("oldest-first", "oldest"), ("fair", "most-slowed")])
def test_python_gives_the_results_of_the_built_in_scheduler(drive, built_in, own, neighbours):
    kind, keys = DRIVES[drive]
    default, expected, found = (
        figures(flashlane.run(neighbours, small(kind, keys | {"scheduler.policy": it})).summary)
        for it in ("read-first", built_in, own)
    )
    assert found == expected != default


@pytest.mark.parametrize("drive", ["static", "dynamic", "suspending", "modern"])
def test_the_hook_can_give_the_results_of_read_first(drive):
    kind, keys = DRIVES[drive]
    reads_first = scheduler(lambda _, waiting: (waiting.op == "read").argmax())
    workload = "synthetic:requests=3000,reads=50%,size=4KiB:70%+32KiB:30%"
    default, own, fair = (
        figures(flashlane.run(workload, small(kind, keys | it), mode="saturated").summary)
        for it in ({}, reads_first, {"scheduler.policy": "fair"})
    )
    assert default["gc"]["collections"] > 0 and own == default == fair


@pytest.mark.parametrize("depths", [(2, 30), (1, 8, 23)])
def test_fair_gives_the_slowdowns_of_queueing_theory(depths, tmp_path):
    """A tenant that can keep the die busy by itself is slowed by the inverse of its share of it.

    In order of arrival that share is its share of the queue. Equal slowdowns need equal shares.
    """
    workload = mix(tmp_path, *(("requests=1e6,reads=100%,size=16KiB", it) for it in depths))
    found = slowdowns(workload, one_die({"scheduler.policy": "oldest-first"}), "500ms")
    assert found == pytest.approx([sum(depths) / it for it in depths], rel=0.02)
    found = slowdowns(workload, one_die({"scheduler.policy": "fair"}), "500ms")
    assert found == pytest.approx([len(depths)] * len(depths), rel=0.03)


def test_fair_shares_a_die_between_a_reader_and_a_writer(tmp_path):
    reader, writer = "requests=1e6,reads=100%,size=16KiB", "requests=1e6,reads=0%,size=16KiB"
    drive = one_die({"scheduler.policy": "fair", "geometry.blocks_per_plane": 1024})
    found = slowdowns(mix(tmp_path, (reader, 8), (writer, 4)), drive, "2s")
    assert found == pytest.approx([2, 2], rel=0.05)


def test_flin_shields_a_light_tenant(tmp_path):
    assert len((EXAMPLES / "flin.py").read_text().splitlines()) < 60
    light, heavy = "requests=1e6,reads=100%,size=4KiB", "requests=1e6,reads=100%,size=64KiB"
    workload = mix(tmp_path, (light, 1), (heavy, 32))
    before, after = (
        slowdowns(workload, small("superblock", {"scheduler.policy": it}), "40ms")
        for it in ("read-first", "flin")
    )
    assert after[0] < before[0] / 5 and after[1] < 1.5


@pytest.mark.parametrize("drive", DRIVES)
def test_flin_runs_under_check(drive, neighbours):
    kind, keys = DRIVES[drive]
    keys = keys | {"scheduler.policy": "flin", "policy.flin.epoch_ms": 5}
    summary = flashlane.run(neighbours, small(kind, keys), check=True, duration="200ms").summary
    assert summary["policy"]["flin"]["out_of_turn"] > 0


@pytest.mark.parametrize(
    ("choose", "code", "words"),
    [
        (lambda _, waiting: 1 / 0, "policy-raised", "ZeroDivisionError"),
        (lambda _, waiting: len(waiting), "bad-policy-answer", "from 0 to 3"),
        (lambda _, waiting: None, "bad-policy-answer", "None"),
        (newest, "policy-stops-progress", "starves die 0.*read.*tenant 0.*50000 times"),
    ],
)
def test_a_failing_scheduler_is_named(choose, code, words, tmp_path):
    workload = mix(tmp_path, ("requests=60000,reads=100%,size=16KiB", 4))
    with pytest.raises(flashlane.SimulationError, match=f"my-scheduler.*{words}") as caught:
        flashlane.run(workload, one_die(scheduler(choose)))
    assert caught.value.code == code


def test_a_fork_has_a_scheduler_of_its_own():
    def choose(self, waiting):
        self.calls, self.kept = self.calls + 1, waiting
        return self.calls % len(waiting)

    keys = scheduler(choose, calls=0, statistics=lambda self: {"calls": self.calls})
    drive = flashlane.Simulation(one_die(keys))
    drive.submit("read", [it * PAGE for it in range(10)], PAGE)
    drive.advance(3 * READ + 1)
    other = drive.fork()
    assert drive.drain() == other.drain()
    assert other.summary()["policy"] == drive.summary()["policy"] == {"my-scheduler": {"calls": 9}}


@pytest.mark.slow
@pytest.mark.parametrize("where", ["processes", "cluster"])
def test_a_study_compares_schedulers(where, neighbours, tmp_path, request):
    options = {"cluster": request.getfixturevalue("dask")[0]} if where == "cluster" else {}
    study = {
        "workloads": [str(neighbours)],
        "seeds": [1],
        "set": ONE_DIE,
        "vary": {
            "scheduler.policy": ["fair", "most-slowed"],
            "policy.most-slowed.half_life": [4096, 8],
        },
    }
    table = flashlane.sweep(study, tmp_path / "out", jobs=2, report=False, **options)
    fair, _, same, forgetful = table["latency_us.read.mean"]
    assert fair == same != forgetful and table["run.key"].n_unique() == 3


def test_the_papers_orders_are_said_to_have_no_effect_on_a_modern_drive():
    for policy, warnings in ("fifo", 1), ("channel-order", 1), ("fair", 0):
        assert len(flashlane.device("nvme-tlc", {"scheduler.policy": policy}).warnings) == warnings
