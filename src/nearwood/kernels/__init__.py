"""Compiled loops over arrays. Importing most modules here loads Numba, so callers import them on use."""
