"""Self-play PPO: the policy's inputs, its network, its agent and its learner."""
