"""A host that reacts to its drive: it sends fewer writes whenever a read has been slow."""

import random

import polars as pl

import flashlane

PAGE, TICK_NS, TICKS = 8192, 1_000_000, 3000


def serve(drive, slow_read_ns):
    """Reads a page each millisecond, and keeps a window of writes in flight."""
    rng, pages = random.Random(1), drive.device.capacity_bytes // PAGE
    window, writing = 1.0, 0
    for _ in range(TICKS):
        drive.submit("read", rng.randrange(pages) * PAGE, PAGE)
        while writing + 1 <= window:
            drive.submit("write", rng.randrange(pages) * PAGE, PAGE)
            writing += 1
        window = min(window + 0.1, 32)
        for done in drive.advance(drive.now_ns + TICK_NS):
            if done.op == "write":
                writing -= 1
            elif done.latency_ns > slow_read_ns:
                window /= 2
    drive.drain()
    return drive.summary()


small = {"geometry.blocks_per_plane": 64, "geometry.pages_per_block": 32, "initial.state": "aged"}
aged = flashlane.Simulation(flashlane.device("ssd-mlc", small))
rows = []
for host, slow_read_ns in [("heedless", float("inf")), ("careful", 2_000_000)]:
    summary = serve(aged.fork(), slow_read_ns)
    mean_us, writes = summary["latency_us"]["read"]["mean"], summary["requests"]["writes"]
    rows.append({"host": host, "mean read (us)": mean_us, "writes": writes})
print(pl.DataFrame(rows))
