"""Benchmarks of Flashlane. Start with `python -m benchmarks.peers --help`."""
