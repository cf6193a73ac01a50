"""Plays users' weights of `distilled`, which release 0.1 called `ppo`.

It is a policy on features of its options. The inputs and the network must stay exactly as those
weights learned them.
"""
