"""Fitted classifiers, whose state is plain arrays."""
