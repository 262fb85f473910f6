"""The kernels that learn a distance: kriging, piecewise-linear lookups, and their gradients."""
