"""`expert`: a value network that sees where dice can get to, a move ranker, and a search."""
