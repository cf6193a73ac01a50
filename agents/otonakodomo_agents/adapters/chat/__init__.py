"""Agents that are language models.

`agent` is the agent, `conversation` is what is said about one choice, and `server` is the client
for servers with OpenAI's interface.
"""

from .agent import UNCOUNTED, ChatAgent, from_chat, from_server
from .conversation import Exchange, Memory, Transcript

__all__ = [
    "UNCOUNTED",
    "ChatAgent",
    "Exchange",
    "Memory",
    "Transcript",
    "from_chat",
    "from_server",
]
