"""The afterstate value network: its inputs, its play, its learner and the search over it."""
