"""Exact nearest neighbours: the distance, the search, the vote and the models built on them."""
