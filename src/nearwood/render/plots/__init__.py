"""Plots in one style. Each `draw_*` takes Matplotlib axes, or makes its own, and returns them.

Nothing here imports pyplot or writes to `rcParams`: every choice of style is made on the artist that it concerns.
"""
