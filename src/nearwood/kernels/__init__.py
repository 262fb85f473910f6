"""Compiled loops over arrays. Importing any module here loads Numba, so callers import them on use."""
