"""Tuning, curves, metrics, summaries and the comparison of models. Everything here returns data, never figures."""
