"""Builds a workload as a data frame, and compares strategies on it. Writes results/."""

import polars as pl

import flashlane

# Writes with a stride of 128 pages, which a static strategy sends all to one plane.
requests = pl.select(step=pl.int_range(5_000)).select(
    arrival_ns=pl.col("step") * 2_000_000,
    op=pl.lit("write"),
    offset=pl.col("step") * 128 * 8192,
    size=pl.lit(8192),
)
study = {
    "workloads": [{"path": requests, "name": "strided"}],
    "modes": ["timed", "saturated"],
    "vary": {"allocation.strategy": ["CWDP", "CD", "D", "F"]},
}
table = flashlane.sweep(study, out="results/strided")
saturated = table.filter(mode="saturated")
print(saturated.select("allocation.strategy", "iops", "fairness.program_std"))
print(flashlane.ranking("results/strided").select("design", "iops", "response_time", "rank"))
