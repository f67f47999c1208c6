"""What runs report on the presets. The engine's own tests work such figures out by hand."""

import pytest

import flashlane

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")


def writes(count, device, keys=None, size="4KiB", **options):
    workload = f"synthetic:requests={count},reads=0%,size={size}"
    options = {"mode": "saturated"} | options
    return flashlane.run(workload, flashlane.device(device, keys), **options).summary


@pytest.mark.parametrize(
    ("preset", "buffers"),
    [("nvme-tlc", ["32MiB", "128MiB", "512MiB"]), ("pm9a3", ["24MiB"]), ("zns", ["32MiB"])],
)
def test_five_thousand_saturated_writes_give_the_figures_of_a_long_run(preset, buffers):
    long = writes(200_000, preset)
    for size in buffers:
        short = writes(5000, preset, {"buffer.size": size})
        for figure in ("iops", "write_amplification"):
            assert short[figure] == pytest.approx(long[figure], rel=0.1)


def test_a_larger_buffer_does_not_lower_the_amplification_of_uniform_writes():
    small, large = (writes(400_000, "nvme-tlc", {"buffer.size": it}) for it in ("32MiB", "512MiB"))
    expected = large["ageing"]["write_amplification"]
    assert large["write_amplification"] == pytest.approx(expected, rel=0.05)
    assert large["iops"] == pytest.approx(small["iops"], rel=0.02)
    assert large["buffer"]["backlog_pages"] == pytest.approx(512 * 256, abs=48)
    # Each of 32 dies programs 12 pages in 2 ms.
    assert large["flash"]["programs"] / large["duration_s"] < 32 * 12 / 2e-3


def test_the_default_state_does_not_follow_the_order_of_the_reads(tmp_path):
    job = tmp_path / "job.fio"
    job.write_text("[j]\nioengine=io_uring\nrw=randread\niodepth=32\nnumber_ios=20000\n")
    default, full = (
        flashlane.run(job, flashlane.device("nvme-tlc", keys)).summary
        for keys in ({}, {"initial.state": "full"})
    )
    assert default["iops"] == pytest.approx(full["iops"], rel=0.02)


@pytest.mark.parametrize("mode", ["timed", "saturated"])
@pytest.mark.parametrize("count", [1, 100])
def test_a_few_writes_on_an_aged_drive_have_no_amplification(count, mode, tmp_path):
    summary = writes(
        count, "nvme-tlc", mode=mode, report=tmp_path / "run.html" if count > 1 else None
    )
    assert summary["write_amplification"] is summary["write_amplification_bytes"] is None
    assert (summary["iops"] is None) == (mode == "saturated")


def test_a_zoned_drive_amplifies_nothing_however_much_is_left_in_its_buffer():
    summary = writes(500, "zns", mode="timed")
    assert summary["buffer"]["dirty_pages"] > 400
    assert summary["write_amplification"] == 1


def test_without_gc_no_time_is_spent_behind_it_and_the_controller_has_its_own(tmp_path):
    drive = flashlane.device("nvme-tlc", {"initial.state": "empty", "host.queue_depth": 32})
    workload = "synthetic:requests=2000,reads=0%,size=128KiB,addresses=sequential"
    result = flashlane.run(
        workload, drive, mode="saturated", requests=True, report=tmp_path / "run.html"
    )
    assert result.summary["flash"]["programs_by_cause"]["parity"] > 0
    assert result.requests["collection_ns"].sum() == 0
    host_queue_us, controller_us, *_ = result._profile["breakdowns"][0]["mean_us"]
    assert host_queue_us == 0
    assert 10 <= controller_us < 15  # Its latency, and short waits for its interval.


def test_weights_share_out_a_twins_controller(tmp_path):
    table = "[tenants.{}]\nworkload='synthetic:requests=1e6,reads=100%,size=4KiB'\n"
    table += "queue_depth=256\nweight={}\n"
    (tmp_path / "mix.toml").write_text(table.format("a", 5) + table.format("b", 1))
    heavy, light = (
        flashlane.run(tmp_path / "mix.toml", "pm9a3", duration="30ms").summary["tenants"].values()
    )
    assert heavy["iops"] / light["iops"] == pytest.approx(5, rel=0.02)
