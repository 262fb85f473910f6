"""Nearest neighbours under a distance that is learned from the training rows."""
