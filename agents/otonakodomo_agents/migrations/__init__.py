"""What it takes to open the weights and runs that earlier releases stored.

`stored` turns their files into today's as they are read. `distilled` plays the weights of an
algorithm that can no longer be trained.
"""
