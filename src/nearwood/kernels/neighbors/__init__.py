"""The neighbour index and its search."""
