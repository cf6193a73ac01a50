from .plan import Agents, Entrant, by_name, entrants_from  # noqa: F401
