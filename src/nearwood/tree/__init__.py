"""Exact decision trees: growing, pruning, choosing a depth and exporting."""
