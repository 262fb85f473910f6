"""Comparing every model on one table, on rows that played no part in fitting or tuning them."""
