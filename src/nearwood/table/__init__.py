"""One typed table and its schema, and the ways in and out of it."""
