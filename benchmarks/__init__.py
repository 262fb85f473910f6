"""Timings beside other tools, each pair taken in one run. See docs/performance.md."""
