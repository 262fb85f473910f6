"""Tuning, curves, metrics and summaries. Everything here returns data, never figures."""
