"""Games, their moves and their results on disk."""
