"""Boards and positions as text, and the checks on what is read."""
