"""Measurements of one agent."""
