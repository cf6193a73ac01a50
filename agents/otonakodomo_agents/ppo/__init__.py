"""Self-play PPO in either encoding, for a shipped network or a user's own."""
