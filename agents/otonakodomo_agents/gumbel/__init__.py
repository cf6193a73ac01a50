"""Gumbel search over any policy, for many positions at once. docs/search.md is the guide."""

from .search import MAX_SIMULATIONS, Searched, gumbel_search, sample_by_search

__all__ = ["MAX_SIMULATIONS", "Searched", "gumbel_search", "sample_by_search"]
