"""Sweeps channels against queue depth from a dict, and pivots the table. Writes results/."""

import flashlane

study = {
    "workloads": ["synthetic:requests=20000,reads=70%,size=8KiB,gap=1ms,span=8GiB"],
    "modes": ["saturated"],
    "seeds": [1],  # The table has a cell for each design, and needs no ranking.
    "vary": {"geometry.channels": [2, 4, 8], "host.queue_depth": [1, 8, 64]},
}
table = flashlane.sweep(study, out="results/queue-depth")
print(table.pivot("host.queue_depth", index="geometry.channels", values="iops"))
