"""`Rules`, and games under them: one at a time, in bulk, and as records."""
