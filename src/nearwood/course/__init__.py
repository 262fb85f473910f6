"""The four commands of the CS760 assignment. They run with NumPy alone."""
