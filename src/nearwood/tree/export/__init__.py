"""A fitted tree as Python, SQL or text. Sibling branches that predict the same are merged."""
