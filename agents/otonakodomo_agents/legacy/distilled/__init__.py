"""A policy on features of its options, which imitates `td` and then learns by PPO."""
