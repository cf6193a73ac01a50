"""The name by which pickles of release 0.1 know a model's agent."""

from ..adapters.sb3 import SB3Agent

_SB3Agent = SB3Agent
