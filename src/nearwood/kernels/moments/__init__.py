"""Exact sums of columns."""
