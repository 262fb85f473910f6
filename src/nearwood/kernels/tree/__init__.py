"""Growing a decision tree over sorted columns, and walking it."""
