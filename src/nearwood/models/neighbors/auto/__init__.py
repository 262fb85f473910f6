"""Nearest neighbours under a distance that is learned from the training rows."""

from nearwood.models.neighbors.auto.model import AutoModel

__all__ = ["AutoModel"]
