"""Plays the games of a command: in this process, in others, or on Ray.

Each agent is read once, into an `Entrant`. A `Plan` says who plays whom on which dice, in chunks.
For each chunk a `Table` makes a fresh copy of each entrant, a `SeatedAgent`, to which a
`GuardedAgent` adds the time limit and the forfeits. A `Tally` adds up the chunks' reports.
"""
