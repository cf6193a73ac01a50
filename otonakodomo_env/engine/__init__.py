"""The rules, written once as small Numba functions over fixed-size records.

Nothing here allocates, holds random numbers or checks its arguments. Callers validate first.
"""
