"""What the text of a cell means: a gap, a number, a date or a category."""
