"""Argument checks and safe reading and writing, for all three packages. None of it is public."""
