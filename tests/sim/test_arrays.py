"""Arrays in the command line, reports, tenants and studies."""

import json

import pytest

import flashlane
from browser import opened

RAID5 = {"array.drives": 4, "array.level": 5, "array.chunk": "8KiB"}
WORKLOAD = "synthetic:requests=3000,reads=50%,size=4KiB,gap=5ms"


def test_the_summary_and_the_timeline_show_every_drive(cli, tmp_path):
    settings = [f"--set={key}={value}" for key, value in RAID5.items()]
    lines = cli("run", WORKLOAD, "--device=toy", *settings, "--timeline=run.json").stdout.split(
        "\n"
    )
    assert "RAID 5 of 4 drives, with chunks of 8 KiB" in lines[2]
    # Each drive has 192 pages for 128, whatever the array makes of them.
    assert lines[1].endswith("1.57 MB for the host, 3.15 MB of flash, 50.0% over-provisioning")
    table = next(number for number, line in enumerate(lines) if line.startswith("Drives"))
    assert [line.split()[0] for line in lines[table + 1 : table + 6]] == [*"0123", "Stripe"]
    events = json.loads((tmp_path / "run.json").read_text())["traceEvents"]
    groups = {it["pid"]: it["args"]["name"] for it in events if it["name"] == "process_name"}
    busy = {groups[it["pid"]] for it in events if it["ph"] == "X"}
    assert busy == {f"Channel {number}" for number in range(8)}


def test_the_report_has_a_row_for_each_drive(browser, tmp_path):
    flashlane.run(WORKLOAD, flashlane.device("toy", RAID5), report=tmp_path / "run.html")
    with opened(browser, tmp_path / "run.html") as page:
        assert page.locator("table", has_text="Dies busy").locator("tbody tr").count() == 4


def test_a_tenant_pays_for_its_own_parity(tmp_path):
    mix = tmp_path / "mix.toml"
    mix.write_text(
        '[tenants.small]\nworkload = "synthetic:requests=500,reads=0%,size=8KiB"\nspan = "96MiB"\n'
        '[tenants.whole]\nworkload = "synthetic:requests=500,reads=0%,size=24KiB,align=24KiB"\n'
        'offset = "96MiB"\nspan = "96MiB"\n'
    )
    drive = flashlane.device("ssd-mlc", RAID5 | {"initial.state": "empty"})
    tenants = flashlane.run(mix, drive, check=True).summary["tenants"]
    wafs = [it["write_amplification"] for it in tenants.values()]
    assert wafs == pytest.approx([2, 4 / 3])


def test_a_study_counts_the_flash_and_the_dram_of_all_drives(tmp_path):
    study = {
        "device": "toy",
        "workloads": [WORKLOAD],
        "set": {"buffer.size": "16KiB", "array.drives": 3},
        "vary": {"array.level": [0, 1, 5]},
    }
    table = flashlane.sweep(study, tmp_path, jobs=1, report=False)
    table = table.sort("array.level")
    assert table["capacity_bytes"].to_list() == [drives * 128 * 4096 for drives in (3, 1, 2)]
    assert set(table["raw_flash_bytes"]) == {3 * 192 * 4096}
    # A drive's map has a byte for each of its 128 pages.
    assert set(table["dram_bytes"]) == {3 * (16384 + 128)}
