"""The loops that learn a distance."""
