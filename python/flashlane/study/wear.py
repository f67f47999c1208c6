"""Wear at equal host writes. Drives settle after different amounts, and wear grows with them.

Each drive's spread is taken at the amount that the first drive to settle needed. That figure is the
column `steady_state.erase_std_at_equal_writes`.
"""

import numpy as np
import polars as pl

from flashlane.study.store import Store

EQUAL_WEAR = "steady_state.erase_std_at_equal_writes"


def with_equal_wear(table: pl.DataFrame, store: Store) -> pl.DataFrame:
    """Adds each run's spread of erases when the first design to settle on its workload stopped."""
    if "steady_state.drive_writes" not in table.columns:
        return table
    written_bytes = pl.col("steady_state.drive_writes") * pl.col("capacity_bytes")
    least = pl.coalesce(written_bytes.filter("steady_state.converged").min(), written_bytes.min())
    shares = table.select("run.key", share=least.over("workload", "mode", "seed") / written_bytes)
    spreads: list[float | None] = []
    for key, share in shares.iter_rows():
        if share is None or not share <= 1 or not (record := store.load(key)):
            spreads.append(None)
            continue
        steady = record["summary"]["steady_state"]
        curve = steady.get("wear_curve", {})
        writes = [0, *curve.get("drive_writes", []), steady["drive_writes"]]
        stds = [0, *curve.get("erase_std", []), steady["erase_counts"]["std"]]
        spreads.append(float(np.interp(share * steady["drive_writes"], writes, stds)))
    place = table.get_column_index("steady_state.drive_writes") + 1
    return table.clone().insert_column(place, pl.Series(EQUAL_WEAR, spreads, pl.Float64))
