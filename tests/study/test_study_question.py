"""Objectives, constraints and varied workloads, from the study to its ranking."""

import pytest

import flashlane
from flashlane.study.spec import read_study

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

READS = "synthetic:requests=500,reads=100%,size=8KiB,gap=60us,span=16MiB"


def test_the_cheapest_drive_that_meets_a_bound(tmp_path):
    study = {
        "workloads": [READS],
        "objectives": ["min raw_flash_bytes"],
        "constraints": ["latency_us.read.p99 < 1ms", "capacity_bytes >= 1GB"],
        "set": {"geometry.blocks_per_plane": 64},
        "vary": {"geometry.channels": [8, 4, 2, 1], "geometry.chips_per_channel": [1, 2]},
    }
    table = flashlane.sweep(study, tmp_path, report=False)
    # Each chip has 8 planes of 64 blocks of 256 pages of 8 KiB.
    chips = table["geometry.channels"] * table["geometry.chips_per_channel"]
    assert (table["raw_flash_bytes"] == chips * 2**30).all()
    fit = table.filter(table["latency_us.read.p99"] < 1000, table["capacity_bytes"] >= 1e9)
    ranking = flashlane.ranking(tmp_path)
    assert 0 < fit.height < 8 and set(ranking.drop_nulls("rank")["design"]) == set(fit["design"])
    assert ranking["raw_flash_bytes"][0] == fit["raw_flash_bytes"].min()
    assert ranking["excluded"].drop_nulls().str.starts_with("it breaks ").all()


def test_a_result_comes_from_the_mode_that_measures_it_unless_one_is_named(tmp_path):
    names = {"iops": "saturated", "iops in timed": "timed", "latency_us.all.p99": "timed"}
    study = {"workloads": [READS], "modes": "all", "objectives": [f"min {it}" for it in names]}
    table = flashlane.sweep(study, tmp_path, report=False)
    for name, mode in names.items():
        expected = table.filter(mode=mode)[name.split()[0]].item()
        assert flashlane.ranking(tmp_path)[f"value.{name}"].item() == expected


def test_workload_settings_vary_the_workloads_and_not_the_designs(tmp_path):
    vary = {"workload": {"reads": ["0%", "100%"], "speed": [1, 2]}, "host.queue_depth": [1, 8]}
    study = {"workloads": [{"path": READS, "name": "w"}], "set": {"workload.size": "16KiB"}}
    table = flashlane.sweep(study | {"vary": vary}, tmp_path, report=False)
    assert (table.height, flashlane.ranking(tmp_path).height) == (8, 2)
    [row] = table.filter(workload="w, reads=0%, speed=2", design="queue_depth=8").to_dicts()
    assert (row["workload.name"], row["workload.reads"], row["workload.speed"]) == ("w", "0%", 2)
    alone = flashlane.run(
        "synthetic:requests=500,reads=0%,size=16KiB,gap=60us,span=16MiB",
        flashlane.device("ssd-mlc", {"host.queue_depth": 8}),
        speed=2,
    )
    assert row["latency_us.all.mean"] == alone.summary["latency_us"]["all"]["mean"]


@pytest.mark.parametrize(
    ("text", "line", "words"),
    [
        ("objectives = ['fast']", 2, 'write "min RESULT"'),
        ("objectives = []", 2, "is empty"),
        ("objectives = ['max iops', 'min iops']", 2, "more than once"),
        ("objectives = [\n'max iops',\n'min write_amp']", 4, "did you mean write_amplification?"),
        ("objectives = ['min latency_us.read']", 2, "latency_us.read.mean or latency_us.read.p50"),
        ("objectives = ['max iops in saturated']", 2, 'add "saturated" to modes'),
        ("constraints = ['iops = 3']", 2, "one of < <= > >="),
        ("constraints = ['iops > nan']", 2, "give a number"),
        ("constraints = ['latency_us.all.p99 < 1GB']", 2, "a time such as 1ms"),
        ("average = 'median'", 2, '"arithmetic" or "geometric"'),
        ("search = 200", 2, "budget = 200"),
        ("[search]\nbudget = 0", 3, "from 1 up"),
        ("[search]\nbudget = 9\ntrials = 2", 4, "budget, batch and seed"),
        ("plots = ['iops']", 2, "RESULT vs KEY"),
        ("plots = ['iops vs gc.policy']", 2, "neither a result nor a key"),
        ("[vary]\nworkload.reads = ['0%']", 3, "is no generator"),
        ("[vary]\nworkload.depth = [1]", 3, "use host.queue_depth"),
        ("[vary]\nspeed = [1, 2]", 3, "vary it as workload.speed"),
        ("[set]\nworkload.speed = [1, 2]", 3, "lists go under [vary]"),
        ("[variants.a]\nworkload.speed = 2", 3, "under [set] or [vary]"),
    ],
)
def test_a_mistake_is_named_before_any_run(tmp_path, text, line, words):
    (tmp_path / "a.csv").touch()
    (tmp_path / "study.toml").write_text(f"workloads = ['a.csv']\n{text}")
    with pytest.raises(flashlane.InputError) as refusal:
        read_study(tmp_path / "study.toml")
    assert f"study.toml, line {line}: " in str(refusal.value) and words in str(refusal.value)


def test_wear_is_compared_at_equal_host_writes(tmp_path):
    drive = {"geometry.channels": 1, "geometry.blocks_per_plane": 32, "geometry.pages_per_block": 8}
    study = {
        "workloads": ["synthetic:requests=1000,reads=0%,addresses=hot-cold"],
        "modes": ["saturated"],
        "seeds": [1],
        "steady_state": True,
        "set": drive,
        "vary": {"ftl.spare_factor": [0.15, 0.7]},
    }
    table = flashlane.sweep(study, tmp_path, report=False).sort("steady_state.rounds")
    short, long = table.to_dicts()
    assert long["steady_state.rounds"] > 1.2 * short["steady_state.rounds"]
    stopped = flashlane.run(
        study["workloads"][0],
        flashlane.device("ssd-mlc", drive | {"ftl.spare_factor": long["ftl.spare_factor"]}),
        mode="saturated",
        steady_state=True,
        max_drive_writes=short["steady_state.rounds"] * 1000 * 8192 / long["capacity_bytes"],
    ).summary["steady_state"]["erase_counts"]["std"]
    spreads = dict(flashlane.ranking(tmp_path).select("design", "erase_std").rows())
    assert spreads[short["design"]] == pytest.approx(short["steady_state.erase_counts.std"])
    assert spreads[long["design"]] == pytest.approx(stopped, rel=0.02)
    assert long["steady_state.erase_counts.std"] > 1.05 * stopped
