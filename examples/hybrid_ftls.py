"""Compares BAST, FAST, KAST and VBP-FAST on vbp2014, as He et al. (2014) did.

Give it trace files. Without any, it runs a synthetic substitute for Financial1.
"""

import sys

import polars as pl

import flashlane

study = {
    "device": "vbp2014",
    "workloads": sys.argv[1:] or ["like:hu2013/fin1,requests=10000"],
    "set": {"initial.state": "reads"},  # As in the paper.
    "seeds": [1],
    "vary": {
        "ftl.kind": ["bast", "fast", "kast", "vbp-fast"],
        "ftl.concurrent_merges": [1, 16],
    },
}
results = flashlane.sweep(study, out="results/hybrid-ftls")

latency = pl.col("latency_us.all.mean")
is_papers_design = (pl.col("ftl.kind") == "vbp-fast") & (pl.col("ftl.concurrent_merges") == 1)
table = results.select(
    "workload",
    ftl="ftl.kind",
    merges_at_once="ftl.concurrent_merges",
    mean_us=latency.round().cast(int),
    over_vbp_fast=(latency / latency.filter(is_papers_design).first().over("workload")).round(2),
    full_merges="merges.full",
    outran="arrivals.outran_drive",
)
with pl.Config(tbl_rows=-1, tbl_width_chars=120):
    print(table.sort("workload", "merges_at_once", "ftl"))
