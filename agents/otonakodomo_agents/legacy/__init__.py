"""What the experiments still import, until their own migrations have it."""
