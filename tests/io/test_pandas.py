"""Every frame that Flashlane returns goes to pandas as it is."""

import pandas as pd
import pytest

import flashlane

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning")

WORKLOAD = "synthetic:requests=200,span=1MiB"


def test_the_request_log_goes_to_pandas_and_back():
    result = flashlane.run(WORKLOAD, requests=True)
    log = result.requests.to_pandas()
    assert [*log.columns] == result.requests.columns
    assert (log.drop(columns="op").dtypes == "int64").all() and {*log["op"]} == {"read", "write"}
    assert flashlane.run(log).summary["latency_us"] == result.summary["latency_us"]


def test_the_tables_of_a_study_are_flat_and_their_figures_are_numbers(tmp_path):
    variants = {"page": {}, "superblock": {"device": "nvme-tlc"}}
    study = {"workloads": WORKLOAD, "variants": variants, "seeds": [1]}
    runs = flashlane.sweep(study, tmp_path, jobs=1, report=False).to_pandas()
    pd.testing.assert_frame_equal(runs, pd.read_parquet(tmp_path / "results.parquet"))
    for frame in (runs, flashlane.ranking(tmp_path).to_pandas()):
        assert [name for name, kind in frame.dtypes.items() if kind == "object"] == []
    assert {"streams", "zones", "ageing"}.isdisjoint(runs.columns)  # Those are groups of figures.
    assert runs.groupby("design")["latency_us.read.p99"].mean().notna().all()
