"""A drive of its own for each workload, and studies whose workloads cannot name a winner."""

import numpy as np
import polars as pl
import pytest

import flashlane
from flashlane.study.analysis import Analysis
from flashlane.study.results import load_results

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

# One block on every plane is 768 KiB, so the least capacity for a workload is 12 MiB.
MINIATURE = {
    "geometry.channels": 2,
    "geometry.chips_per_channel": 1,
    "geometry.dies_per_chip": 1,
    "geometry.pages_per_block": 6,
    "ftl.superblock.parity": False,
    "buffer.size": "2MiB",
}
FOLLOWING = MINIATURE | {"ftl.capacity": "workload"}
MIB = 2**20


def skewed_trace(requests=4000):
    """Writes of 4 KiB to about 2 MiB of pages, which lie all over 400 MiB."""
    pages = np.random.default_rng(1).zipf(1.2, requests) % 512 * 200
    columns = {"arrival_ns": np.arange(requests) * 10**6, "offset": pages * 4096}
    return pl.DataFrame(columns).with_columns(op=pl.lit("write"), size=4096)


def analysed(folder, **study):
    usual = {"device": "nvme-tlc", "seeds": [1, 2], "objectives": "min write_amplification"}
    flashlane.sweep(usual | study, folder, jobs=1, report=False)
    return Analysis(load_results(folder))


def test_each_workload_of_a_study_gets_its_own_drive_and_the_results_of_a_run(tmp_path):
    workloads = [f"synthetic:requests=3000,span={span}" for span in ("1MiB", "40MiB", "900MiB")]
    study = {"device": "nvme-tlc", "workloads": workloads, "set": FOLLOWING, "seeds": [1]}
    study["vary"] = {"gc.placement": ["separate", "sepbit"]}
    table = flashlane.sweep(study, tmp_path, jobs=1, report=False)
    assert table["capacity_bytes"].to_list() == [it * MIB for it in (12, 12, 40, 40, 900, 900)]
    assert table["requests.wrapped"].sum() == 0
    drive = flashlane.device("nvme-tlc", FOLLOWING | {"gc.placement": "sepbit"})
    summary = flashlane.run(workloads[1], drive).summary
    assert summary["device"]["ftl"]["capacity"] == "40MiB"
    assert summary["latency_us"]["all"]["mean"] == table["latency_us.all.mean"][3]
    again = flashlane.run(workloads[1], flashlane.device("nvme-tlc", summary["device"])).summary
    assert again["latency_us"] == summary["latency_us"]


def test_a_short_trace_names_no_winner_until_it_is_sized_as_advised(tmp_path):
    study = {"workloads": skewed_trace(), "vary": {"gc.policy": ["greedy", "random"]}}
    short = analysed(tmp_path, set=MINIATURE, **study)
    assert short.overall["rank"].count() == 0 and not short.overall["optimal"].any()
    assert short.recommendation.startswith("There is no winner")
    for advice in ['"ftl.capacity" = "workload"', "fast_forward = true", 'layout = "tiled"']:
        assert advice in short.recommendation
    sized = analysed(tmp_path, set=FOLLOWING, fast_forward=True, layout="tiled", **study)
    assert sized.overall.select("gc.policy", "rank").row(0) == ("greedy", 0)
    # 64 blocks on every plane are 50 MB.
    [few] = [it for it in sized.caveats if it.code == "few-blocks"]
    assert '"ftl.capacity" = "1GB"' in few


def test_a_workload_that_is_too_small_is_left_out_and_uniform_writes_need_no_length(tmp_path):
    uniform = {"path": "synthetic:requests=4000,reads=0%,size=4KiB", "name": "uniform"}
    workloads = [uniform, {"path": skewed_trace(), "name": "short"}]
    variants = {"a": {"gc.policy": "greedy"}, "b": {"gc.policy": "random"}}
    found = analysed(tmp_path, set=MINIATURE, workloads=workloads, variants=variants)
    runs = load_results(tmp_path).table.filter(workload="uniform", design="a")
    best = found.overall.row(0, named=True)
    assert (best["design"], best["rank"]) == ("a", 0)
    assert best["value.write_amplification"] == pytest.approx(runs["write_amplification"].mean())
    assert [it.code for it in found.caveats if "on short" in it] == ["workload-too-small"]
    assert "few-blocks" not in [it.code for it in found.caveats]


def test_a_study_of_more_than_gc_keeps_its_ranking_with_a_caveat(tmp_path):
    vary = {"gc.placement": ["separate", "sepbit"], "ftl.superblock.parity": [False, True]}
    keys = MINIATURE | {"ftl.spare_factor": 0.6}
    found = analysed(tmp_path, set=keys, workloads=skewed_trace(), vary=vary)
    assert found.overall["ftl.superblock.parity"][0] is False
    assert "workload-too-small" in [it.code for it in found.caveats]


def test_latencies_of_arrivals_that_outran_every_design_decide_nothing(tmp_path):
    study = {"device": "ssd-mlc", "workloads": "synthetic:requests=3000,gap=5us"}
    study["vary"] = {"geometry.channels": [2, 4]}
    timed = analysed(tmp_path, **study | {"objectives": "min latency_us.all.p99"})
    assert timed.overall["rank"].count() == 0
    assert timed.recommendation.startswith("There is no winner: arrivals outran")
    bounded = {"objectives": "min raw_flash_bytes", "constraints": "latency_us.all.p99 < 10s"}
    assert analysed(tmp_path, **study | bounded).overall["rank"].count() == 0

    flashlane.sweep(study | {"modes": "all", "seeds": [1, 2, 3, 4]}, tmp_path, jobs=1, report=False)
    both = Analysis(load_results(tmp_path))
    assert both.overall["design"][0] == "channels=4" and "response" not in both.recommendation
    assert "latency-left-out" in [it.code for it in both.caveats]
