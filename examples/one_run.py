"""Simulates one workload, and finds its slowest requests."""

import flashlane

drive = flashlane.device("ssd-mlc", {"allocation.strategy": "D"})
result = flashlane.run("like:tavakkol2016/fin1", drive, limit=20_000, requests=True)
print(f"mean latency: {result.summary['latency_us']['all']['mean']:.0f} us")

assert result.requests is not None
print(result.requests.select("arrival_ns", "op", "size", "latency_ns").top_k(5, by="latency_ns"))
