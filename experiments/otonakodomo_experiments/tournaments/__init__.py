"""`match` and `tournament`, with their folder, their results and their report."""
