"""What a run of a fio job reports. The right values are fio's, or are worked out by hand."""

import pytest

import flashlane


@pytest.fixture
def run(tmp_path):
    def run(words, device="ssd-mlc", overrides=None, **options):
        (tmp_path / "job.fio").write_text("\n".join(words.split()))
        drive = flashlane.device(device, overrides)
        return flashlane.run(tmp_path / "job.fio", drive, **options).summary

    return run


def small(state):
    shape = {"channels": 2, "chips_per_channel": 1, "dies_per_chip": 1, "pages_per_block": 64}
    keys = {f"geometry.{key}": value for key, value in (shape | {"blocks_per_plane": 128}).items()}
    return keys | {"initial.state": state}


def test_the_default_engine_keeps_one_request_outstanding(run):
    job = "[a] size=4m rw=randread iodepth=32"
    for options, depth in [("", 1), ("ioengine=libaio", 32)]:
        summary = run(f"{job} {options}", overrides=small("full"))
        # Little's law.
        outstanding = summary["iops"] * summary["latency_us"]["all"]["mean"] / 1e6
        assert outstanding == pytest.approx(depth, rel=0.05)


def test_passes_in_one_order_leave_gc_nothing_to_move(run):
    job = "[a] rw=randwrite bs=8k size=220m loops=4"
    for options in ["", "randrepeat=0 random_generator=lfsr"]:
        assert run(f"{job} {options}", overrides=small("empty"))["write_amplification"] < 1.005
    assert run(f"{job} randrepeat=0", overrides=small("empty"))["write_amplification"] > 3


@pytest.mark.parametrize("state", ["empty", "reads"])
def test_a_reader_of_zones_reads_flash(run, state):
    jobs = "[global] ioengine=io_uring zonemode=zbd time_based runtime=20ms [w] rw=write bs=128k"
    summary = run(f"{jobs} [r] rw=randread", "zns", {"initial.state": state}, alone=True)
    assert summary["tenants"]["r"]["slowdown"] is None
    # Sensing a page takes tens of microseconds, and an unwritten one is answered in a few.
    assert summary["tenants"]["r"]["latency_us"]["read"]["mean"] > 30


def test_a_replayed_log_that_folds_onto_itself_is_refused(run, tmp_path):
    drive_bytes = flashlane.device("ssd-mlc", small("full")).capacity_bytes
    rows = [f"{n} disk write {n * drive_bytes} {4 << 20}\n" for n in range(4)]
    (tmp_path / "log").write_text("fio version 3 iolog\n" + "".join(rows))
    with pytest.raises(flashlane.InputError, match="other data of its own"):
        run("[a] read_iolog=log", overrides=small("full"))
