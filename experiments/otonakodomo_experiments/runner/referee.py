from .guarded import GuardedAgent as Referee  # noqa: F401
