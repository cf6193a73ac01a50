"""Matches and tournaments: who plays whom, playing it, and what the results show."""
