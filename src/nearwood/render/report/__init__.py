"""A comparison of models as one page, a few lines of text, or JSON."""
