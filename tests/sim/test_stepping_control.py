"""A stepped drive that runs to its next event or completion, and whose GC is steered."""

import numpy as np
import pytest

import flashlane
from drives import small

KINDS = ["page", "dftl", "superblock"]
AGED = {"initial.state": "aged", "gc.threshold": 0.12}


def scattered(drive, count, seed=1):
    size = 4096 if drive.device.name == "nvme-tlc" else 8192
    pages = np.random.default_rng(seed).integers(0, drive.device.capacity_bytes // size, count)
    return pages * size, size


def work(drive):
    flash = drive.summary()["flash"]
    return flash["programs_by_cause"]["collection"] + flash["erases"]


def free(drive):
    return drive.blocks()["free"].sum()


@pytest.mark.parametrize("kind", [*KINDS, "fast"])
def test_each_way_of_advancing_gives_the_same_completions(kind):
    drained = flashlane.Simulation(small(kind, {"host.queue_depth": 4}), check=True)
    assert (drained.next_event_ns, drained.advance_to_completion(), drained.now_ns) == (None, [], 0)
    ops = np.random.default_rng(2).choice(["read", "write"], 300)
    drained.submit(ops, *scattered(drained, 300), arrival_ns=np.arange(300) // 6 * 900_000)
    by_completion, by_event, expected = drained.fork(), drained.fork(), drained.drain()

    found = []
    while done := by_completion.advance_to_completion():
        assert {it.arrival_ns + it.latency_ns for it in done} == {by_completion.now_ns}
        found += done
    assert found == expected

    found = []
    while (time_ns := by_event.next_event_ns) is not None:
        done = by_event.advance(time_ns)
        assert all(it.arrival_ns + it.latency_ns == time_ns for it in done)
        found += done
    assert found == expected


@pytest.mark.parametrize("kind", KINDS)
def test_gc_that_is_started_frees_space_on_an_idle_drive_and_then_ends(kind):
    drive = flashlane.Simulation(small(kind, AGED), check=True)
    drive.drain()
    assert not drive.is_collecting
    before = work(drive), free(drive)
    drive.set_gc("now")
    assert drive.is_collecting
    drive.drain()
    assert not drive.is_collecting
    assert work(drive) > before[0] and free(drive) > before[1]


@pytest.mark.parametrize("kind", KINDS)
def test_deferred_gc_waits_while_it_can_and_then_makes_room(kind):
    deferred = flashlane.Simulation(small(kind, AGED | {"buffer.size": "512KiB"}), check=True)
    deferred.drain()
    usual, before = deferred.fork(), work(deferred)
    deferred.set_gc("defer")
    for drive in usual, deferred:
        drive.submit("write", *scattered(drive, 200))
        drive.drain()
    assert work(deferred) == before < work(usual)

    deferred.submit("write", *scattered(deferred, 10_000, seed=2))
    assert len(deferred.drain()) == 10_000
    assert work(deferred) > before
    low = free(deferred)
    deferred.set_gc("now")
    deferred.drain()
    assert free(deferred) > low


@pytest.mark.parametrize("kind", KINDS)
def test_any_order_of_modes_keeps_the_data(kind):
    drive, rng, done = (
        flashlane.Simulation(small(kind, AGED), check=True),
        np.random.default_rng(3),
        [],
    )
    for seed in range(60):
        drive.set_gc(rng.choice(["auto", "defer", "now"]))
        drive.submit(
            rng.choice(["read", "write", "trim"], 50, p=[0.3, 0.6, 0.1]),
            *scattered(drive, 50, seed),
        )
        done += drive.advance(drive.now_ns + int(rng.integers(0, 200_000_000)))
    assert len(done + drive.drain()) == 3000


def test_a_mode_that_cannot_be_obeyed_is_refused_and_the_drive_goes_on():
    drive = flashlane.Simulation(small("fast"))
    with pytest.raises(flashlane.InputError, match="auto, defer, now"):
        drive.set_gc("later")
    with pytest.raises(flashlane.InputError, match="`fast` has no GC"):
        drive.set_gc("defer")
    drive.set_gc("auto")
    drive.submit("write", 0, 8192)
    assert len(drive.advance_to_completion()) == 1


def test_each_tenant_of_a_stepped_drive_has_its_own_figures():
    drive = flashlane.Simulation(small("page"))
    assert drive.summary()["tenants"] is None
    drive.submit("write", 0, 8192)
    ids = drive.submit("read", np.arange(1, 5) * 8192, 8192, tenant=["db", 7, "db", "log"])
    other = drive.fork()
    other.submit("read", 0, 8192, tenant="late")
    latencies = {it.id: it.latency_ns for it in drive.drain()}
    tenants = drive.summary()["tenants"]
    counts = {name: it["requests"]["total"] for name, it in tenants.items()}
    assert counts == {"0": 1, "db": 2, "log": 1, "7": 1}
    mean_us = (latencies[ids[0]] + latencies[ids[2]]) / 2000
    assert tenants["db"]["latency_us"]["read"]["mean"] == pytest.approx(mean_us)
    other.drain()
    assert other.summary()["tenants"].keys() - tenants.keys() == {"late"}
    for tenant in -1, 1.5, 2**16:
        with pytest.raises(flashlane.InputError, match="tenant is a whole number"):
            drive.submit("read", 0, 8192, tenant=tenant)
