"""Gumbel search over any policy, for many positions at once. docs/search.md is the guide."""
