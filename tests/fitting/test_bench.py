"""`flashlane bench`, and a fit to a datasheet alone."""

import json

import pytest

import flashlane

DATA_CENTRE = {
    "sequential_read_bytes_per_s": 6.5e9,
    "sequential_write_bytes_per_s": 2.7e9,
    "random_read_iops": 740_000,
    "random_write_iops": 130_000,
    "read_latency_us": 80,
}
CLIENT = {
    "sequential_read_bytes_per_s": 560e6,
    "sequential_write_bytes_per_s": 530e6,
    "random_read_iops": 98_000,
    "random_write_iops": 88_000,
}
# A program unit of nvme-tlc is 12 pages. With their 2 KiB more, they cross at 1,200 MB/s.
DIE_BYTES_PER_S = 12 * 16384 / (2e-3 + 12 * 18432 / 1200e6)


@pytest.fixture
def bench(cli):
    return lambda *options: json.loads(cli("bench", "--json", "--device", *options).stdout)


@pytest.mark.slow
def test_a_data_centre_drive_is_measured_in_its_steady_state(bench):
    found = bench("nvme-tlc")
    assert found["sequential_read_bytes_per_s"] == pytest.approx(7e9, rel=0.01)
    assert found["random_read_iops"] == pytest.approx(1e6, rel=0.01)
    # One die of the 32 takes parity, and GC moves nothing.
    assert found["sequential_write_bytes_per_s"] == pytest.approx(31 * DIE_BYTES_PER_S, rel=0.02)
    # A tenth of over-provisioning means a WAF of 5 to 6, and GC's reads take some time too.
    assert 5 < found["sequential_write_bytes_per_s"] / 4096 / found["random_write_iops"] < 7
    assert found["read_latency_us"] == pytest.approx(15 + 155 / 3 + 3.84 + 0.59, rel=0.01)
    assert found["write_latency_us"] == pytest.approx(10 + 0.59, rel=0.01)


@pytest.mark.slow
def test_a_client_drive_is_measured_within_its_cache(bench):
    found = bench("client-tlc")
    slc_bytes_per_s = 16 * 4 * 16384 / (200e-6 + 4 * 18432 / 1200e6)
    assert found["sequential_write_bytes_per_s"] == pytest.approx(slc_bytes_per_s, rel=0.03)
    assert found["random_write_iops"] == pytest.approx(1 / 2e-6, rel=0.01)
    assert found["read_latency_us"] == pytest.approx(15 + 25 + 3.84 + 0.59, rel=0.02)


@pytest.mark.slow
def test_a_zoned_drive_is_written_in_its_zones(cli):
    lines = cli("bench", "--device", "zns").stdout.splitlines()
    [line] = [it for it in lines if it.startswith("Sequential write")]
    assert float(line.split()[2].replace(",", "")) * 1e6 == pytest.approx(
        32 * DIE_BYTES_PER_S, rel=0.02
    )


@pytest.mark.slow
@pytest.mark.parametrize(("stated", "has_cache"), [(DATA_CENTRE, False), (CLIENT, True)])
def test_a_datasheet_alone_gives_a_drive(cli, bench, tmp_path, stated, has_cache):
    (tmp_path / "sheet").mkdir()
    facts = "".join(f"{name} = {value}\n" for name, value in stated.items())
    (tmp_path / "sheet/drive.toml").write_text(f"[known]\ncapacity_bytes = 500e9\n{facts}")
    assert "determines little" in cli("fit", "sheet", "--out", "twin.toml").stdout
    found = bench("twin.toml")
    assert {name: found[name] for name in stated} == pytest.approx(stated, rel=0.05)
    keys = flashlane.device(tmp_path / "twin.toml").to_dict()
    assert (keys["slc"]["dynamic"] > 0) == has_cache


def test_facts_without_a_figure_are_refused(tmp_path):
    (tmp_path / "drive.toml").write_text("[known]\ncapacity_bytes = 500e9\n")
    with pytest.raises(flashlane.InputError, match="random_read_iops"):
        flashlane.fit(tmp_path)
