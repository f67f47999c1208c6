"""A study that names no seeds runs as many as it needs."""

import polars as pl
import pytest
from tests.study.test_study_sweep import SMALL, stored_runs, sweep, write_trace

import flashlane
from flashlane.study.analysis import Analysis
from flashlane.study.results import load_results

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

READS = {
    "workloads": ["synthetic:requests=5000,reads=100%,size=8KiB"],
    "modes": ["saturated"],
    "set": SMALL | {"host.queue_depth": 8},
}


def seeds_in(folder):
    return pl.read_parquet(folder / "results.parquet")["seed"].unique(maintain_order=True).to_list()


def test_strategies_tie_on_uniform_reads(tmp_path):
    table = sweep(READS | {"vary": {"allocation.strategy": ["CWDP", "D", "F"]}}, tmp_path)
    analysis = Analysis(load_results(tmp_path))
    assert analysis.overall["tied"].all() and analysis.caveats == []
    assert seeds_in(tmp_path) == [1, 2, 3, 4, 5] and table["seed"].to_list() == [1] * 3


def test_buffers_tie_on_sustained_uniform_writes(tmp_path):
    study = {
        "device": "nvme-tlc",
        "workloads": ["synthetic:reads=0%,size=4KiB"],
        "modes": ["saturated"],
        "seeds": [1, 2, 3],
        "vary": {"buffer.size": ["32MiB", "512MiB"]},
    }
    sweep(study, tmp_path)
    assert flashlane.ranking(tmp_path)["tied"].to_list() == [True, True]


def test_a_true_winner_is_named(tmp_path):
    sweep(READS | {"vary": {"timing.read": ["75us", "70us"]}}, tmp_path)
    analysis = Analysis(load_results(tmp_path))
    assert analysis.recommendation.startswith("timing.read=70us ranks first")
    assert analysis.caveats == []


def test_a_wide_tie_gets_more_seeds_and_a_second_sweep_finds_them_stored(tmp_path):
    study = {
        "workloads": ["synthetic:requests=30,reads=100%,size=8KiB,gap=20us"],
        "set": SMALL,
        "objectives": ["min latency_us.all.max"],
        "vary": {"geometry.channels": [3, 4, 5], "geometry.chips_per_channel": [3, 4]},
    }
    sweep(study, tmp_path)
    assert seeds_in(tmp_path) in ([*range(1, 11)], [*range(1, 21)])
    stored = {it: it.stat().st_ino for it in stored_runs(tmp_path)}
    sweep(study, tmp_path)
    assert {it: it.stat().st_ino for it in stored_runs(tmp_path)} == stored


@pytest.mark.parametrize(
    ("keys", "seeds"),
    [
        ({}, 1),
        ({"set": SMALL | {"geometry.bad_blocks": 0.01}}, 5),
        ({"workloads": READS["workloads"], "vary": {}}, 1),
        ({"workloads": READS["workloads"], "seeds": [1, 2]}, 2),
        ({"vary": {"gc.policy": ["greedy", "random"]}, "search": {"budget": 2}}, 5),
    ],
    ids=["nothing random", "a random drive", "one design", "named seeds", "a search"],
)
def test_seeds_are_added_only_where_they_matter(tmp_path, keys, seeds):
    study = {"workloads": [write_trace(tmp_path / "a.csv")], "set": SMALL}
    sweep(study | {"vary": {"timing.program": ["1ms", "2ms"]}} | keys, tmp_path / "out")
    assert len(seeds_in(tmp_path / "out")) == seeds
    # The search is one of GC, on a trace that is too short to give it a winner.
    unranked = flashlane.ranking(tmp_path / "out")["rank"].null_count()
    assert unranked == (2 if "search" in keys else 0)
