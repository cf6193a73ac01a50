"""The agents that learn nothing and search nothing."""
