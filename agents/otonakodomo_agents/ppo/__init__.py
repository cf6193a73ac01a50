"""Self-play PPO on the observation planes, for the shipped network or a user's own."""
