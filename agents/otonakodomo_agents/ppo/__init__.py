"""Self-play PPO in either encoding, for a shipped network or a user's own.

It follows Schulman et al., "Proximal Policy Optimization Algorithms" (2017), with the advantages
of Schulman et al., "High-Dimensional Continuous Control Using Generalized Advantage Estimation"
(2016). To read the algorithm, take these in order:

1. `learner`: the loop of rollout and update, and how it differs from the textbook.
2. `rollout`: playing the games.
3. `gae`: the advantages.
4. `loss`: what a minibatch minimises.

They are helped by `arena` (the games), `rolls` (the position before a roll), `pool` (past
policies), `networks` (making and loading one) and `tensors` (checkpoints). The network of
`ppo-flat` is in `flat_network`, and `agent` and `flat_agent` play what was learned.
"""
