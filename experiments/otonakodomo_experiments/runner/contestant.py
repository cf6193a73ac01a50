from .seated import SeatedAgent as Contestant  # noqa: F401
from .seated import trial_position  # noqa: F401
