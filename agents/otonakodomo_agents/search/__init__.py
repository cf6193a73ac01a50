"""The agents that look further ahead than one option."""
