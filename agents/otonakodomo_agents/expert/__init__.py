"""`expert`: the strongest agent. docs/agents.md has its results.

It is `td` taken further: a value network of afterstates, learned by self-play from λ-returns
(Tesauro, "Temporal difference learning and TD-Gammon", 1995), under a search by short rollouts.
What is new is that its inputs say where each die could get to, and that a second, much smaller
network, the *ranker*, picks the few options that are worth evaluating. Read in this order:

- `reach` finds the goals that each die could reach with each top;
- `features` and `ranking` turn a position, and an option, into the numbers of some rows;
- `network` has the two networks, and `weights` stores them;
- `choice` picks an option without search, and `search` with it;
- `setup` and `facings` make the choices that the network cannot see;
- `plan` gives an option's steps one by one, `rollouts` measures positions, and `agent` offers both;
- `selfplay` writes down training games, `descent` has the gradients, and `learner` runs the two.
"""
